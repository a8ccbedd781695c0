"""Phone, card, bank and identity numbers, also when they are spaced out or spelt in words."""

import re
import unicodedata
from collections.abc import Iterator
from importlib import import_module

from stream_app.text.terms import Span

_SPELT = (
    "zero one two three four five six seven eight nine",
    "cero uno dos tres cuatro cinco seis siete ocho nueve",
    "zero um dois três quatro cinco seis sete oito nove",
    "null eins zwei drei vier fünf sechs sieben acht neun",
    "zéro un deux trois quatre cinq six sept huit neuf",
    "zero uno due tre quattro cinque sei sette otto nove",
    "ноль один два три четыре пять шесть семь восемь девять",
)
_DIGITS = {word: str(digit) for words in _SPELT for digit, word in enumerate(words.split())}
_DIGITS |= {"oh": "0", "o": "0"}
_TIMES = {"double": 2, "triple": 3}
SPELT_DIGIT = "|".join(word for word in _DIGITS if len(word) > 2)
_PART = rf"\d++|(?<![^\W\d])(?:{'|'.join([*_DIGITS, *_TIMES])})(?![^\W\d])"
_GAP = r"(?:[\s().,_*/\u200b\ufe0f\u20e3-]{0,3}+| (?:dash|dot|then) |(?<=\d{3})x)"
_RUN = re.compile(rf"(?:\+ ?|\()?(?:{_PART})(?:{_GAP}(?:{_PART}))*+")
_PARTS = re.compile(_PART)

# What stands before a number says more of it than its digits do.
_PHONE = (
    r"phone|mobile|cell|tel|fax|call(?:ing)?|ring|dial|te?xt|sms|whats ?app|wa|wpp|zap|viber|"
    r"telegram|signal|imessage|facetime|(?:reach|message|msg|contact) (?:me|him|her|us)|"
    r"(?:my|his|her|their|ur|your|s) (?:new |real )?(?:numb\w*|num|no|digits|#)|"
    r"n[uú]mero|numéro|nummer|numer|numaram|nomor|tel[eé]\w+|handy\w*|celular|cellulare|"
    r"ll[aá]mame|appelle|ruf|liga|номер|телефон\w*|\w*звони\w*|ватсап|رقمي?|전화\w*|번호\w*"
)
_SECRET = (
    r"card|cc|visa|mastercard|amex|iban|(?:bank|routing|checking|savings) \w+|sort code|ssn|"
    r"account (?:number|no)|social(?: security)?|passport|licen[cs]e|national (?:id|insurance)|"
    r"tax id|my sin|cpf|dni|pesel|bsn|aadhaa?r|kimlik|tarjeta|cartão|kreditkarte|карт[аыу]|"
    r"паспорт\w*|снилс"
)
_OF_A_GAME = (
    r"match|game|replay|id|uid|seed|score\w*|record|points?|gold|coins?|credits|gp|silver|price|"
    r"costs?|pay|code|room|lobby|server|ip|port|xp|exp|damage|dmg|hp|co-?ord\w*|coords?|xyz|pos|"
    r"tp|order|ticket|level|rank|version|build|patch|steam|friend|island|map|stats|kda|pi"
)
_CUE = re.compile(
    rf"\b(?:(?P<phone>{_PHONE})|(?P<secret>{_SECRET})|(?P<game>{_OF_A_GAME}))(?!\w)"
    r"|(?P<unspaced>电话|電話|手机|手機|身份证|เบอร์)"
)
_UNIT = re.compile(r" ?(?:points|gold|coins|credits|gp|silver|xp|damage|dmg|hp|k|m)\b")
_CUE_REACH = 48
# Before a number that is part of a link, a price or a name, or that is negative.
_JOINED = re.compile(r"[/=$€£@]|[a-z_]$|^-$")

_AMERICAN = re.compile(r"(?:1[ .-])?(?:\(\d{3}\) ?|[2-9]\d\d[ .-])\d{3}[ .-]\d{4}")
_SOCIAL_SECURITY = re.compile(r"\d{3}-\d\d-\d{4}")
_NO_NUMBER = re.compile(
    r"[1-9]\d{0,2}([,. ])\d{3}(?:\1\d{3})*|\d{1,3}(?:\.\d{1,3}){3}|\d+[.,]\d+"
    r"|(?:\d{4}([./-])\d\d?\2\d\d?|\d\d?([./-])\d\d?\3\d{2,4})(?: \d\d?)?"
)
_COUNTING = "012345678910111213141516 161514131211109876543210"
# Not in one piece, as a match's id is, nor in the even groups of coordinates and prices.
_AS_DIALLED = re.compile(
    r"(?:\d\W{1,3})+\d|(?=.*\d{4}).*[-(].*|.*\d{3} \d\d \d\d|\d{2,5} \d{4,5} ?\d{4}"
)
# Where a number is dialled with no 0 before it.
_REGIONS = ("US", "RU", "BR", "CN", "IN", "MX")
# The modules of `stdnum` that check each shape.
_CHECKED = {
    "iban": r"[a-z]{2}\d\d(?: ?[a-z0-9]{4}){2,7}?(?: ?\d{4}){0,5}(?: ?\d{1,3})?",
    "br.cpf": r"\d{3}\.\d{3}\.\d{3}-\d\d",
    "es.dni": r"\d{8}-?[a-z]",
    "it.codicefiscale": r"[a-z]{6}\d\d[a-z]\d\d[a-z]\d{3}[a-z]",
    "kr.rrn": r"\d{6}-\d{7}",
    "cn.ric": r"\d{17}[\dx]",
}
_SHAPES = {name: re.compile(rf"(?a)\b{shape}\b") for name, shape in _CHECKED.items()}
_FEWEST = 6
# A check is slow, so a line's further numbers are hidden without one.
_MOST_CHECKED = 50


def private_numbers(text: str) -> Iterator[Span]:
    """`text` is in lower case."""
    runs = [(run, _digits(run[0])) for run in _RUN.finditer(text)]
    if sum(len(digits) for _, digits in runs) < _FEWEST:
        return
    for name, shape in _SHAPES.items():
        for found in shape.finditer(text):
            if _has_checksum(name, found[0]):
                yield found.span()
    long = [(run, digits) for run, digits in runs if len(digits) >= _FEWEST]
    for at, (run, digits) in enumerate(long):
        if at >= _MOST_CHECKED or _is_private(run[0], digits, _cue(text, run)):
            yield run.span()


def _has_checksum(name: str, number: str) -> bool:
    try:
        return bool(import_module(f"stdnum.{name}").is_valid(number))
    # A Chinese id with a good checksum, and a birthplace that stdnum knows only in part.
    except KeyError:
        return True


def _digits(run: str) -> str:
    digits, times = [], 1
    for part in _PARTS.findall(run):
        if part not in _TIMES:
            plain = _DIGITS.get(part) or "".join(str(unicodedata.decimal(each)) for each in part)
            digits.append(plain[0] * (times - 1) + plain)
        times = _TIMES.get(part, 1)
    return "".join(digits)


def _cue(text: str, run: re.Match[str]) -> str | None:
    """The kind of the nearest word that says what the number is."""
    before = text[max(0, run.start() - _CUE_REACH) : run.start()]
    word = re.split(r"\s", before)[-1]
    cues = [cue.lastgroup for cue in _CUE.finditer(before)]
    if _UNIT.match(text, run.end()):
        return "game"
    if "secret" in cues[-2:] and "/" not in word:
        return "secret"
    if _JOINED.search(word) and not _CUE.match(word):
        return "game"
    if cues or run[0].startswith("+"):
        return cues[-1] if cues else None
    after = _CUE.search(text, run.end(), run.end() + _CUE_REACH // 2)
    return after.lastgroup if after else None


def _is_private(written: str, digits: str, cue: str | None) -> bool:
    # Only here, since their tables would slow every start.
    import phonenumbers
    from stdnum import luhn

    size = len(digits)
    if cue == "secret":
        return size <= 34 and not (_NO_NUMBER.fullmatch(written) and size < 9)
    if cue == "game" or digits in _COUNTING or len(set(digits)) < 3 - (size > 13):
        return False
    if _AMERICAN.fullmatch(written) or _SOCIAL_SECURITY.fullmatch(written):
        return True
    if size in (15, 16) and digits[0] in "23456" and luhn.is_valid(digits):
        return True
    if not 7 <= size <= 15:
        return False
    if written.startswith("+") and size > 9:
        return bool(phonenumbers.is_possible_number_string(f"+{digits}", "US"))
    if cue:
        return size > 8 or not _NO_NUMBER.fullmatch(written)
    if _NO_NUMBER.fullmatch(written) or not 10 <= size <= 12 or re.search(r" -|, ", written):
        return False
    if digits[0] == "0" or not any(map(str.isdigit, written)):
        return True
    numbers = (phonenumbers.parse(digits, region) for region in _REGIONS)
    return bool(_AS_DIALLED.fullmatch(written)) and any(map(phonenumbers.is_valid_number, numbers))
