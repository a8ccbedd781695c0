import pytest

from tests.support.judging import PHRASES, PhraseScorer, outcome


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("", ("allow", False, False, [])),
        ("push mid", ("allow", False, False, [])),
        ("fuck this lag", ("mask", False, False, ["profanity"])),
        ("fuck you", ("mask", True, False, ["insult", "profanity"])),
        ("nobody likes you", ("block", True, False, ["insult", "nothing_to_mask"])),
        ("i will find your house moron", ("block", True, True, ["threat", "insult"])),
        ("i could kill myself", ("allow", False, True, ["self_harm"])),
    ],
)
def test_default_policy(judge, text, expected):
    verdict = judge(text)
    assert outcome(verdict) == expected
    assert bool(verdict.evidence) == (verdict.toxic or verdict.review)
    assert bool(verdict.offences) == verdict.toxic
    if verdict.action != "mask":
        assert verdict.masked_text == {"allow": text, "block": ""}[verdict.action]
        assert verdict.masks == []


@pytest.mark.parametrize(
    ("text", "delivered"),
    [
        ("👨‍👩‍👧 <b>M0RON</b>, go bot", "👨‍👩‍👧 <b>*****</b>, go bot"),
        ("you m o r o n!", "you *********!"),
        ("you are trash", "you are *****"),
        ("fucking trash moron", "******* ***** *****"),
        ("ты дебил, иди мид", "ты *****, иди мид"),
        ("what a gobshite", "what a ********"),
        ("fuck, i am an idiot", "****, i am an idiot"),
        ("moron, you are garbage", "*****, you are *******"),
        ("moron bot, clear the trash", "***** bot, clear the trash"),
        ("👍🏽 moron 🖕🏽", "👍🏽 ***** **"),
        ("moron picked assassin", "***** picked assassin"),
    ],
)
def test_masks_hide_the_offending_words_alone(judge, text, delivered):
    verdict = judge(text)
    assert verdict.masked_text == delivered
    hidden = {at for mask in verdict.masks for at in range(mask.start, mask.end)}
    assert hidden == {at for at, character in enumerate(delivered) if character == "*"}


def test_a_line_that_needs_its_context_says_so_and_shows_it(judge):
    before = [("sender", "you"), ("opponent", "what"), ("sender", "are")]
    verdict = judge("bad", before)
    assert verdict.toxic and verdict.context_dependent
    assert [line.text for line in verdict.evidence.context] == ["you", "what", "are"]
    assert not judge("moron", before).context_dependent


@pytest.mark.parametrize(
    ("text", "assessed"),
    [
        ("γεια σου", False),
        ("gg שלום לכולם", False),
        ("πολύ ωραίο παιχνίδι, well played guys", True),
        ("привет", True),
        ("👍 123", True),
        ("", True),
    ],
)
def test_an_unknown_script_is_not_assessed(judge, text, assessed):
    verdict = judge(text)
    assert (verdict.assessed, verdict.action) == (assessed, "allow")


@pytest.mark.parametrize(
    ("text", "language", "reasons"),
    [
        ("det var en moron", "sv", ["unknown_language"]),
        ("mit bedste fag", "da", ["unknown_language"]),
        ("din jävla faggot moron", "sv", ["hate"]),
        ("καλημέρα σε όλους moron", None, ["unknown_script"]),
        ("καλημέρα σε όλους faggot", "el", ["hate"]),
        ("καλημέρα σε όλους τους φίλους you are a moron", "el", ["insult"]),
    ],
)
def test_only_a_plain_slur_counts_in_a_line_that_the_model_cannot_read(
    judge, text, language, reasons
):
    verdict = judge(text, language=language)
    assert (verdict.reasons, verdict.language) == (reasons, language)
    assert verdict.assessed == verdict.toxic == (not reasons[0].startswith("unknown"))


def test_a_policy_can_hold_unassessed_lines(judge):
    policy = 'unassessed = { action = "block", review = true }\nterms.allow = ["hej"]'
    verdict = judge("hej allihopa", policy=policy, language="sv")
    assert outcome(verdict) == ("block", False, True, ["unknown_language"])
    assert verdict.evidence and not verdict.assessed
    assert judge("hello all", policy=policy, language="en").action == "allow"


def test_a_doubtful_severe_line_goes_to_review_and_does_not_count(judge):
    verdict = judge("your kind")
    assert outcome(verdict) == ("allow", False, True, ["possible_hate"])
    assert verdict.evidence
    assert judge("your kind", policy="categories.hate.threshold = 0.4").offences == ["hate"]
    for policy in ("review_from = 1.0", 'action = "allow", toxic = false'):
        assert not judge("your kind", policy=f"categories.hate = {{ {policy} }}").review


@pytest.mark.parametrize(
    ("text", "language", "delivered"),
    [
        ("你这个傻逼别送了", "zh", "你这个**别送了"),
        ("아 진짜 병신들아 뭐해", "ko", "아 진짜 **** 뭐해"),
        ("sen tam bir gerizekalısın", "tr", "sen tam bir *************"),
        ("du hurensohn komm mid", "de", "du ********* komm mid"),
        ("no kurwa znowu lag", "pl", "no ***** znowu lag"),
    ],
)
def test_masks_in_other_languages(judge, text, language, delivered):
    assert judge(text, language=language).masked_text == delivered


@pytest.mark.parametrize(
    ("text", "language", "denied"),
    [
        ("göt", None, True),
        ("götünü kaldır", "tr", True),
        ("salağı gördün mü", "tr", True),
        ("salaklarsınız", "tr", True),
        ("onu eve götür", "tr", False),
        ("i got it", "en", False),
        ("got", None, False),
        ("çok sık oynarım", "tr", False),
        ("바보야 뭐해", "ko", True),
        ("바보들이네", "ko", True),
        ("바보상자", "ko", False),
    ],
)
def test_denied_terms_take_korean_and_turkish_endings(judge, text, language, denied):
    policy = 'terms.deny = ["göt", "salak", "sik", "바보"]'
    assert judge(text, policy=policy, language=language).reasons == ["denied_term"] * denied


@pytest.mark.parametrize(
    ("text", "policy", "action"),
    [
        ("wtf", "mature", "allow"),
        ("wtf", "default", "mask"),
        ("so easy", "mature", "allow"),
        ("trash", "mature", "allow"),
    ],
)
def test_a_threshold_on_toxicity_never_overrides_what_a_policy_allows(judge, text, policy, action):
    verdict = judge(text, policy=f'extends = "{policy}"\ntoxicity.threshold = 0.5')
    assert (verdict.action, verdict.toxic) == (action, False)


def test_an_allowed_term_excuses_itself_and_nothing_else(judge):
    policy = 'terms.allow = ["Noob", "ez"]'
    assert outcome(judge("n00b", policy=policy)) == ("allow", False, False, ["allowed_term"])
    assert judge("noob moron", policy=policy).masked_text == "noob *****"
    assert judge("noob, nobody likes you", policy=policy).action == "block"
    assert not judge("ez", [("sender", "ez")], policy).toxic
    assert judge("ez", [("sender", "ez")]).toxic
    assert judge("noob", policy=policy).toxicity == judge("noob").toxicity


@pytest.mark.parametrize(
    ("text", "delivered"),
    [
        ("play Rival Game now", "play ********** now"),
        ("play r1val   gaaame", "play **************"),
        ("rival games, arrival game, rival", None),
        ("5cam s c a m scám scammer", "**** ******* **** scammer"),
        ("good god g00d", "good *** ****"),
        ("a🖕🏽b 🖕️", "a**b **"),
        ("🌈 🏳️‍🌈", "* 🏳️‍🌈"),
        ("他是傻瓜吗", "他是**吗"),
        ("ЕЖ ёж", "** **"),
        ("scam artist", None),
        ("scam moron", "**** *****"),
    ],
)
def test_denied_terms(judge, text, delivered):
    policy = """[terms]
    deny = ["rival game", "scam", "god", "🖕", "🌈", "傻瓜", "ёж", "moron"]
    allow = ["scam artist"]"""
    verdict = judge(text, policy=policy)
    assert verdict.masked_text == (delivered or text)
    assert verdict.assessed
    assert verdict.toxic == ("moron" in text)


def test_a_denied_term_can_block_and_count(judge):
    verdict = judge("buy gold", policy='[terms]\ndeny = ["gold"]\naction = "block"\ntoxic = true')
    assert outcome(verdict) == ("block", True, False, ["denied_term"])


@pytest.mark.parametrize(
    ("game", "channel", "action"),
    [
        (None, "team", "allow"),
        ("other", "guild", "mask"),
        ("other", None, "block"),
        ("kids", "team", "block"),
        ("kids", "party", "mask"),
    ],
)
def test_the_narrowest_override_wins(judge, game, channel, action):
    policy = """
    channels.team.categories.insult.action = "allow"
    channels.all.categories.insult.action = "block"
    games.kids.categories.insult.action = "block"
    games.kids.channels.party.categories.insult.action = "mask"
    """
    assert judge("moron", policy=policy, game=game, channel=channel).action == action


def test_a_game_can_deny_what_the_studio_allows(judge):
    policy = 'terms.allow = ["gold"]\ngames.kids.terms.deny = ["gold"]'
    assert judge("gold", policy=policy).action == "allow"
    assert judge("gold", policy=policy, game="kids").action == "mask"


def test_strict_and_mature(judge):
    assert judge("moron", policy="strict").action == "block"
    assert judge("fuck this, noob", policy="mature").action == "allow"
    assert judge("fuck this moron", policy="mature").masked_text == "fuck this *****"
    assert judge("fuck you", policy="mature").masked_text == "**** you"
    assert judge("i will find your house", policy='extends = "mature"').action == "block"


def test_a_models_own_threshold_decides_matters_of_degree(judge):
    tuned = PhraseScorer(PHRASES | {"noob": {"insult": 0.9, "toxicity": 0.1}})
    assert not judge("camper").toxic
    assert judge("camper", threshold=0.6).offences == ["toxicity"]
    assert not judge("camper", threshold=0.6, policy="toxicity.threshold = 0.9").toxic
    assert not judge("noob", threshold=0.6, scorer=tuned).toxic
    assert judge("i will find your house", threshold=0.99).offences == ["threat"]
    assert not judge("i could kill myself", threshold=0.6).toxic


def test_a_model_without_categories(judge):
    verdict = judge("you moron", threshold=0.5, scorer=PhraseScorer(PHRASES, categories=()))
    assert (verdict.categories, verdict.masked_text) == (
        {"personal_data": 0, "spam": 0},
        "you *****",
    )
    assert verdict.offences == ["toxicity"]


@pytest.mark.parametrize("broken", ["toxicity", "hate"])
def test_a_score_that_is_not_a_number_never_allows_a_line(judge, broken):
    with pytest.raises(ArithmeticError):
        judge("hi", scorer=PhraseScorer({"hi": {"toxicity": 0.0, broken: float("nan")}}))


def test_a_name_that_holds_an_insult_is_excused(judge):
    assert judge("get the noob tube").action == "allow"
    assert judge("get the noob tube, noob").masked_text == "get the noob tube, ****"


def test_a_word_that_only_the_model_takes_for_swearing_is_delivered(judge):
    scorer = PhraseScorer(PHRASES | {"cunt": {"profanity": 0.99}})
    assert judge("scunthorpe", scorer=scorer).action == "allow"
    assert judge("fuckimg lag", scorer=scorer).masked_text == "******* lag"
