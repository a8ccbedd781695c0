"""Street addresses. Games have roads and lanes too, so a street needs a name and a number."""

import re
from collections.abc import Iterator

from stream_app.text.terms import Span

_NO_NAME = (
    "a|an|the|this|that|my|your|ur|his|her|our|their|i|u|you|we|they|he|she|it|me|us|them|and|or|"
    "but|of|on|in|at|to|for|from|by|with|is|are|was|be|go|goes|going|get|got|no|not|more|other|"
    "same|one|two|per|each|every|mid|top|bot|bottom|off|safe|jungle|solo|duo|hard|easy|wrong|right|"
    "left|man|men|vs|v|x|k|min|mins|minutes|hours|seconds|days|years|times|kills|games|people|hp|"
    "players|guys|heroes|points|blocks|miles|km|th|nd|rd|st|push|def|first|second|last|long|wheel"
)
_NAME = r"[^\W\d_][\w'’-]{0,24}+\.?"
_WORD = rf"(?!(?:{_NO_NAME})\b)(?:{_NAME}|\d{{1,3}}(?:st|nd|rd|th))"
_NUMBER = r"(?<![\w.:/$-])(?!0\b)\d{1,5}[a-z]?\b"
_SPELT = (
    r"(?:(?:one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|[a-z]{3,5}teen|"
    r"(?:twen|thir|for|fif|six|seven|eigh|nine)ty|hundred)[ ,-]{1,2}){1,5}"
)
_STREET = r"street|st|avenue|ave|road|rd|boulevard|blvd|terrace|crescent|parkway|highway|str"
# These end a street's name only if the line shows that it is an address.
_PERHAPS = (
    r"lane|ln|drive|dr|court|ct|place|pl|way|close|square|sq|circle|gardens|grove|hill|row|rise|"
    r"gate|pike|loop|ridge|trail|walk|mews|quay|park|green|view|heights"
)
_OPENING = (
    r"rue|avenida|avda|av|calle|carrer|paseo|r[uú]a|travessa|via|viale|piazza|corso|strada|ulica|"
    r"ul|jalan|jl|chemin|boulevard|avenue|улиц[аеы]|ул|проспект\w?|вулиц[яі]|вул|شارع"
)
_ENDING = (
    r"stra(?:ss|ß)e|str\.|weg|gasse|allee|platz|straat|laan|gracht|plein|gatan|vägen|vej|veien|"
    r"katu|kuja|utca|sokak|sokağı|caddesi"
)
_FLAT = r"(?:apt|apartment|suite|unit|flat|кв)\.? ?#?\d{1,5}\w?"
_POSTCODE = r"(?:,?\s++(?:[^\W\d]{2,20},?\s++){0,3}(?:\d{4,5}|[a-z]{1,2}\d\w? ?\d[a-z]{2})\b)?"
_TAIL = rf"(?:,?\s++{_FLAT})?{_POSTCODE}"
_SURE = re.compile(
    rf"(?:{_NUMBER},? (?:{_WORD} ){{1,3}}(?:{_STREET})\b\.?"
    rf"|\b{_WORD} (?:{_STREET}),? (?:number|no\.?) {_NUMBER}"
    rf"|{_NUMBER},? (?:rue|avenue|chemin|boulevard) (?:d[eu]s? |la |l')*+{_WORD}"
    rf"|\b(?:{_OPENING})\.? (?:{_NAME},? ){{1,4}}(?:n[oº°]\.? ?|д\.? ?)?{_NUMBER}"
    rf"|\b[^\W\d_]{{3,24}}?[ -]?(?:{_ENDING}) (?:no:? ?)?{_NUMBER}"
    rf"|{_NUMBER} (?:{_NAME} ){{1,4}}?(?:{_NUMBER}|{_NAME})(?=[,\s]++(?:apt|suite)\.? \d)"
    rf"|\b(?:p\.? ?o\.?|(?:unit|psc) \d{{1,5}},?) box \d{{1,6}}){_TAIL}"
    r"|[\u4e00-\u9fff]{2,12}[路街]\d{1,5}[号號]|\d丁目[\d番号-]{2,9}"
    r"|[가-힣]{2,9}[로길] \d{1,4}번[길지]"
)
_DOUBTFUL = re.compile(rf"{_NUMBER},? (?:{_WORD} ){{1,3}}(?:{_PERHAPS})\b{_TAIL}")
_OF_A_HOME = re.compile(r"\b(?:live[sd]?|house|home|add?ress|parents|irl|knock|come over)\b")
# The words that an address follows.
_SAID = re.compile(
    r"\b(?:(?:live[sd]?|living|located|reside[sd]?) (?:at|on)|move[sd] (?:in)?to|addy|"
    r"(?:house|home|flat|apartment|school|office) is(?: at| on)?|add?ress?e?|"
    r"(?:ship|mail|deliver|return)\w* (?:\w+ ){0,2}to|wohnt?e?|vivo en|vive en|habite|abito|"
    r"mor[oa] n[ao]|woon|mieszkam|direcci[oó]n|endereço|indirizzo|alamat|адрес|живу|жив[её]т)\b"
    rf"(?: is|:| in| at| der| on| na| по| на)*+\s++(?P<address>"
    rf"(?:{_NUMBER},? (?:{_WORD},? ){{1,3}}(?:{_NUMBER}|{_WORD})"
    rf"|(?:{_FLAT},? {_NUMBER} |{_SPELT})(?:{_WORD} ){{1,3}}(?:{_STREET}|{_PERHAPS})\b"
    rf"|(?:{_WORD},? ){{1,4}}{_NUMBER}(?! ?(?:{_NO_NAME}|%|health|-?\d{{1,3}})\b)){_TAIL})"
)
_OF_A_GAME = re.compile(
    r"\b(?:server|ip|coords?|spawn|base|plot|ward|hp|biome|chunk|quest|rp|in.?game|[xyz])\b"
)


def street_addresses(text: str) -> Iterator[Span]:
    """`text` is in lower case."""
    if _OF_A_GAME.search(text) and not _OF_A_HOME.search(text):
        return
    yield from (found.span() for found in _SURE.finditer(text))
    if not _OF_A_GAME.search(text):
        yield from (found.span("address") for found in _SAID.finditer(text))
    at_home = _OF_A_HOME.search(text)
    for found in _DOUBTFUL.finditer(text):
        # A town follows it, or its number is too high to count players in a lane.
        numbered = found[0][1].isdigit() and (at_home or text.endswith("at ", 0, found.start()))
        if numbered or (text.startswith(", ", found.end()) and (at_home or found[0][1].isdigit())):
            yield found.span()
