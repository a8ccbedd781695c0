"""Offensive words, in English and Russian. The lists are model-written.

They say which word of a line to hide and which reading of a disguise is meant. Whether a line is
offensive is the model's call. Entries are whole words: `a{b,c}` is `ab` and `ac`, and a final `~`
adds the plural in English and the endings of nouns and adjectives in Russian.
"""

import re
from collections.abc import Iterator
from itertools import product

_PROFANITY = """
fuck{,s,ed,ing,in,en,ign,ery,up} f{ck,uk,uc,uq,cuk,vck,uxk,ukc,ack,ak,k}{,ing,in,ed} fkn fckn fking
phuck{,ing} motherfuck{ing,in} clusterfuck shit{,s,e,ty,tier,tiest,ting,ted,show} sht
{bull,horse}shit ass{,es} arse piss{,ed,ing} bollocks goddamn{,it,ed} bitch{ing,in,y} stfu gtfo
bl{ya,ja,ia}{,t,d,dj} pi{z,s}d{a,ec,ets,ez} nah{ui,uy,uj,oi} nax{ui,uy,uj} xy{i,u} huy ebat ebal
бля{,ть,т,дь,д,ха} блеат{,ь} жоп~ г{о,а}вн~ дерьм~ дерьмов~ {на,по,ни}хер{,а} хер{,а,ня,ню,ни,ней}
сра{ть,л,ли} {на,по,обо,про,за}сра{ть,л,ла,ли,лся,лись} сран~ пзд{,ц} ппц
"""
_INSULTS = """
idiot{,s,ic,a,as,o,e,en} id{oit,ot,iiot}~ moron{,s,ic} imbecil{,e,es} debile~ urod{,y} huesos~ wuss
noob{est,team} cretin~ stupid{,s,o,est} stoopid dumb{,o,er,est,ass,asses,fuck,fucks,shit} dummy
loser~ looser~ n{oo,ew,u}b{,s,z,ie,ies,ish} nab~ scrub~ retard{,s,ed,o} {fuck,lib}tard~ tard~
autist~ mong~ mongoloid~ spastic~ spaz degenerate~ incel~ cuck~ {ass,arse,a}hole~
ass{hat,wipe,clown,face}~ {jack,fat,smart}ass bastard~ bitch{,es} b{ia,io,}tch cunt~ twat~ wanker~
tosser~ prick~ bellend~ knobhead~ douche{,s,bag,bags} scum{,bag,bags} jerk~
{dick,shit,fuck,pin,bone,meat,air,block}head~ {dip,dog}shit~ shit{ter,bag,face,stain,lord}~
f{uc,u,c,}ker~ fuck{face,wit,boy,wad}~ m{other,otha,utha,ada}f{uck,uk,ak}{er,a}~ mofo~ cocksucker~
{dim,nit,half}wit~ numbskull~ brain{dead,less,let} buffoon~ dunce~ simpleton~ lowlife~ sucker~
whore~ slut~ skank~ hoe~ puss{y,ies} pathetic worthless incompetent weirdo~ dork~ fatso
{s,c}{u,y}{k,ch}{a,i} debil{,y,i} dolb{a,o}{e,yo}b~ mudak{,i} ueb{ok,an} eblan~ daun~ mraz gandon~
put{a,o}~ mierda pendej{o,a}~ estupid{o,a}~ kurwa arschloch hurensohn connard~ bobo tanga
быдл{о,а} дурочк~ тварин~ дэбил~ уеп{ок,ки} обосс{ан,анн}~ никчемн~ говнар~ идиот~ идиотк~ идиотск~
дебил~ дебилк~ дебильн~ дибил~ даун~ кретин~ имбецил~ аутист~ дегенерат~ дур{а,ы,е,у,ой,ень} дурак~
дурач{ок,ки,ье} придур{ок,ка,ку,ком,ки,ков} туп{ой,ая,ое,ые,ого,ых,ому,ым,ую} тупиц~ тупорыл~ урод~
уродин~ ублюд{ок,ка,ку,ком,ки,ков} мраз{ь,и,ей,ью,ота} твар{ь,и,ей,ью} сук{а,и,е,у,ой,ам,ами} сучк~
сучар~ муда{к,ка,ку,ком,ки,ков,кам} мудил~ г{а,о}ндон~ чмо{,шник,шники} лох{,а,и,у,ом,ов} лошар~
нуб~ нубас~ нубяр~ шлюх~ шалав~ шмар~ бляд{и,ина,ей} падл~ гнид~ сволоч~ скотин~ ничтожеств~ убог~
конч{ен,енн}~ отброс~ выблядок г{о,а}вноед~ говнюк~ засран{ец,цы,ца} долб{о,а}еб~ далб{о,а}еб~
уеб{ок,ка,ки,ков,ку,ище,ища} уебан~ еблан~ хуесос~ хуйло мудозвон~ залуп~ бездар{ь,и,ей,я} безмозгл~
недоум{ок,ки,ка} днищ~ ушлеп{ок,ки} чучел~ критин~
"""
# Ordinary words too. They are hidden only where nothing plainer explains an offence.
_NAME_CALLING = """
fu joke hopeless mongrel~ goof~ troll~ weakling~ snowflake~ trash garbage rubbish useless clown~
dog~ pig~ rat~ monkey~ ape~ donkey~ cow~ animal~ cancer bot~ fool~ freak~ creep~ coward~ tool ugly
fat disgusting filth{,y} vermin suck{,s,ed} crap{,py} feeder~ virgin~ nerd~ failure disgrace
autistic maggot~ parasite~ muppet~ peasant~ potato waste gay~ dense
шакал~ рак~ ракал~ дно мусор~ олен{ь,и,я,ей} коз{ел,ла,лы,лов} баран~ осел осл{ы,а,ов}
свин{ья,ьи,ей} петух~ крыс~ собак~ пес псин~ овощ~ клоун~ обезьян~ животн{ое,ые} жирн~ криворук~
школот~ помойк~
"""
_SLURS = """
nigg{er,a,ah,uh,r}~ nigguh n{ig,igg}let~ fag{,s,got,gots,git,gots,got,ot,ots,gy} dyke~ trann{y,ies}
shemale~ kike~ spic{,s} wetback~ beaner~ chink~ gook~ paki~ {rag,towel}head~ coon~ sandnigger~
pid{o,a}r{,as,asy,y} pid{r,oras}
пид{о,а}р~ пид{о,а}рас~ пидр~ пидрил~ педик~ гомик~ нигер~ ниггер~ жид{,ы,а,ов,ам,яра} чурк~ чурок
хач{,и,а,ей,ик,ики} хох{ол,лы,ла,лов,лам,лу} москал~ кацап~ черножоп~ узкоглаз~ пиндос~ русн{я,и,ю}
"""
_SEXUAL = """
dick~ cock~ tit{s,ties} boob{s,ies} blowjob~ handjob~ dildo~ jizz cum{,shot,ming} nudes horny
rap{e,ed,ing,ist,ists} sosi
{,от,по}сос{и,ите} отсос{,ал,ешь} минет~ сиськ~ сисек дроч{и,ить,ер,ишь} трах{ать,ал,ну,нуть,ни}
"""
_INCITEMENT = "kys"

# Russian obscenity builds words freely from a few roots.
_RUSSIAN_OBSCENITY = re.compile(
    r"(?:на|по|ни|о|а|до|за|не|от|при|рас|ис)?ху[йеяию][а-я]*"
    r"|хули|[а-я]*п[ие]зд[а-я]*"
    r"|(?:за|на|по|про|у|вы|до|пере|при|недо|(?:от|раз|под|об|в|с|из)[ъь])?еб"
    r"(?:[аеиоулныть][а-я]*)?"
    r"|бляд[а-я]+"
)
_NOT_OBSCENE = frozenset(["ебей", "ебее", "ебург", "ебурге", "ебурга"])

# Found in misspelled and glued swearing. Other roots are found in names too.
SWEAR_ROOT = re.compile("fuck|f[cx]k|fu[ck]+i?[nm]|bitch|бляд|пизд")

# Harmless words that stand around abuse, and words whose double letter a stretch would swallow.
_COMMON = """
a i u r y ur ya an am are is was be been the this that these those you your youre yours yourself
yourselves urself self me my we us our he him his she her they them their it its all and or but not
no so such what who why how of to in on at off up out for from with like just go get got do dont
will gonna going should would can cant must need want hope wish have has ever never very really too
now kill{,s,ed,ing} die{,s} dead death hang shoot stab murder burn gas hurt beat find live house
home neck hate{,s,d} love bad worst awful terrible shut quit leave delete uninstall report piece son
total absolute complete little big real life mom mum mother sister family kid~ team player~ game
play brain wom{a,e}n m{a,e}n girl~ people black~ white~ jew~ muslim~ asian~ trans lesbian~
immigrant~ disabled ez easy gg wp ggwp glhf gl hf lol wtf omg good cool well nice hello hi sorry
please pls thanks help see feed food look soon free speed miss pull roll heal mid top push win lose
luck fun job yes ok okay
я ты вы он она мы они тебя тебе вас твоя твой твою мать мама мамка мамку все и а в на не ну иди убью
убей убейся сдохни умри себя какой такой полный просто изи привет спасибо удачи
"""

_ENDINGS_EN = ("", "s", "z")
_ENDINGS_RU = (
    *("", "а", "я", "у", "ю", "е", "ы", "и", "о", "ь", "ом", "ем", "ой", "ей", "ов", "ам", "ям"),
    *("ах", "ами", "ями", "ый", "ий", "ая", "ое", "ые", "ие", "ую", "ого", "ому", "ым", "ых", "их"),
)


def _expand(entries: str) -> Iterator[str]:
    for entry in entries.split():
        parts = [part.split(",") for part in re.split("[{}]", entry.removesuffix("~"))]
        if entry.endswith("~"):
            parts.append(list(_ENDINGS_EN if entry.isascii() else _ENDINGS_RU))
        yield from map("".join, product(*parts))


_CATEGORIES = {
    word: category
    for category, entries in [
        ("profanity", _PROFANITY),
        ("insult", _INSULTS),
        ("hate", _SLURS),
        ("sexual", _SEXUAL),
        ("self_harm_incitement", _INCITEMENT),
    ]
    for word in _expand(entries)
}
NAME_CALLING = frozenset(_expand(_NAME_CALLING))
_KNOWN = dict.fromkeys([*_CATEGORIES, *_expand(_NAME_CALLING), *_expand(_COMMON)])
# Such as "mor" and "retar", which are no word yet and hold none.
BEGINNINGS = frozenset(
    start
    for start in {word[:end] for word in _CATEGORIES for end in (3, 4, 5)}
    if start not in _KNOWN and start[:3] not in _CATEGORIES and start[:4] not in _CATEGORIES
)
LONGEST_WORD = 24
# One a line, the likeliest reading of a starred word first.
KNOWN_WORDS = "\n".join(_KNOWN)


def category_of(word: str) -> str | None:
    """The category of a normalised word that has no common harmless sense."""
    if word.isascii():
        return _CATEGORIES.get(word)
    word = word.replace("ё", "е")
    if category := _CATEGORIES.get(word):
        return category
    obscene = len(word) <= LONGEST_WORD and _RUSSIAN_OBSCENITY.fullmatch(word)
    return "profanity" if obscene and word not in _NOT_OBSCENE else None


def is_known(word: str) -> bool:
    """Whether a word is on any list, the harmless one included."""
    return word in _KNOWN or category_of(word) is not None
