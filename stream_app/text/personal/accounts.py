"""E-mail addresses, passwords, and a person's IP address."""

import re
from collections.abc import Iterator

from stream_app.text.terms import Span

_PROVIDERS = "gmail googlemail hotmail outlook yahoo icloud protonmail proton aol gmx yandex naver"
PROVIDER = "|".join(" ?".join(name) for name in _PROVIDERS.split())
_DOT = r"(?: ?[\[({](?:dot|\.)[\])}] ?|[ -](?:dot|period|punto|ponto|punkt|точка)[ -])"
_ANY_DOT = rf"(?:{_DOT}| ?\. ?)"
_NAME = (
    r"(?<![\w.+-])(?:(?:\w ){2,30}\w\b|[\w.+-]{1,64}+(?: \d{1,4})?)"
    rf"(?:(?:{_DOT}| underscore )\w{{1,30}}+){{0,3}}"
)
_BRACKETED = r" ?[\[({]at[\])}] ?"
_ENDING = r"(?:c ?o ?m|n ?e ?t|o ?r ?g|edu|example|co|ru|de|fr|uk|io|br|es|nl|pl|jp|kr|ca|au)\b"
_HOST = r"(?:(?:\w ){2,30}\w\b|[a-z0-9]{2,40}+(?:-(?!dot)[a-z0-9]{1,20}+)?)"
_EMAIL = re.compile(
    rf"{_NAME}(?:@(?:[a-z0-9-]{{1,63}}+\.){{1,4}}[a-z]{{2,24}}\b"
    rf"|(?: ?[@＠] ?|{_BRACKETED}| (?:at|arroba|собака) )(?:{PROVIDER})\b"
    rf"(?:{_ANY_DOT}{_ENDING}| com\b){{0,2}}"
    rf"|(?: @ | ?＠ ?|@|{_BRACKETED}){_HOST}(?:{_ANY_DOT}{_ENDING}){{1,2}}"
    rf"| at {_HOST}(?:{_DOT}{_ENDING}){{1,2}})"
    rf"|(?<![\w.-])[\w.]{{1,64}}+-at-{_HOST}{_DOT}{_ENDING}"
)
# Whoever "looks at gmail" or "is at example dot com" names no mailbox.
_NO_MAILBOX = re.compile(r"(?:look\w*|is|it|me|us|out|work\w*|up|are|account|mail|email) at ")
PASSWORD = (
    r"pass?(?:word|wd|code|wort)|pass|pwd?|pin|contraseña|senha|mot de passe|mdp|wachtwoord|hasło|"
    r"şifre\w*|пароль|비밀번호|비번|密码|パスワード"
)
_PASSWORD = re.compile(
    rf"(?P<before>(?:\S{{1,24}}+ ){{0,3}}?)(?<![a-z])(?P<word>{PASSWORD})(?![a-z])"
    r"(?P<link>(?: (?:for|to|on) (?:\w+ ){0,2}?\w+)?"
    r"(?: ?[:=：是は-]|['’]s| (?:is|was|es|é|ist|est|è|just|literally))++)?"
    r" ?(?P<secret>(?:\w ){4,40}\w\b|[^\s,]{4,64}+)(?P<more> \w)?"
)
_SHARED = re.compile(r"lobby|room|server|serv|match|game|party|world|door|chest|custom|лобби|sala")
_OWN = re.compile(r"\b(?:my|his|her|mi|minha|mein|mon|mijn|мой|login|user(?:name)?|account|acc)\b")
_NO_SECRET = re.compile(
    r"(?:wrong|incorrect|right|correct|secret|private|safe|secure|weak|strong|long|short|hard|easy|"
    r"gone|lost|stolen|hacked|leaked|changed|reset|expired|saved|required|needed|invalid|broken|"
    r"different|mine|what|\*+)[.!?]*"
)
_IP = re.compile(r"\b(?:your|ur|his|her|their|my) (?:home )?ip\D{1,16}(\d{1,3}(?:\.\d{1,3}){3})\b")


def accounts(text: str) -> Iterator[Span]:
    """`text` is in lower case."""
    yield from (found.span() for found in _EMAIL.finditer(text) if not _NO_MAILBOX.match(found[0]))
    yield from (found.span(1) for found in _IP.finditer(text))
    yield from (found.span("secret") for found in _PASSWORD.finditer(text) if _is_password(found))


def _is_password(found: re.Match[str]) -> bool:
    around, secret = found["before"] + (found["link"] or ""), found["secret"].rstrip(".!?")
    if _SHARED.search(around) or _NO_SECRET.fullmatch(secret):
        return False
    coded, own = any(map(str.isdigit, secret)), bool(_OWN.search(around))
    if found["word"] in ("pass", "pin", "pw"):
        # These are also a season's pass, a pass of the ball, and a lobby's password.
        return (own or ":" in around) and coded and not re.search("battle|season", around)
    if not found["link"]:
        return coded and not secret.isdigit()
    return coded or (own and not found["more"])
