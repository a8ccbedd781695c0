"""Every kind of personal data in a line."""

import re

from stream_app.text.caching import cached_if_short
from stream_app.text.personal.accounts import PASSWORD, PROVIDER, accounts
from stream_app.text.personal.addresses import street_addresses
from stream_app.text.personal.numbers import SPELT_DIGIT, private_numbers
from stream_app.text.terms import Span

# Most lines have none of these, and so cost one search.
_HINT = re.compile(
    rf"[\d@＠]|密码|パスワード|\b(?:dot|com|live|address|{PASSWORD}|{PROVIDER}|{SPELT_DIGIT})\b"
)
_ACCOUNT = re.compile(rf"[@＠]|\bat\b|arroba|собака|\bip\b|{PASSWORD}")


# A line is asked about for its context, and again for its verdict.
@cached_if_short(8192, 100)
def may_be_personal(text: str) -> bool:
    return _HINT.search(text.lower()) is not None


@cached_if_short(4096, 400)
def personal_spans(text: str) -> tuple[Span, ...]:
    """In order. They may overlap."""
    # The one letter whose lower case is longer would move every place after it.
    lower = text.replace("İ", "i").lower()
    spans = list(private_numbers(lower))
    spans += street_addresses(lower)
    if _ACCOUNT.search(lower):
        spans += accounts(lower)
    return tuple(sorted(spans))
