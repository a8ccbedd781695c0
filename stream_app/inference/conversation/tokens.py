"""From words to the tokens that the encoder reads. Training and serving share it."""

from collections.abc import Callable, Sequence

import regex
from tokenizers import Tokenizer

from stream_app.inference.conversation.encoding import SELF, Turn, Words
from stream_app.text.normalising import UNSPACED

# The ids of the two sender tokens: the judged line's sender, and anybody else.
SENDER, ANOTHER = 0, 1
# Hides a token in pretraining, and stands for text that has none. Real tokens come after these.
MASK, UNKNOWN = 2, 3
# The most tokens of earlier lines that are read.
_CONTEXT_TOKENS = 32
_NO_SPACE = regex.compile(
    rf" (?=[.,!?:;'’)=])|(?<=\w ['’]|[(=]) |(?<={UNSPACED}) | (?={UNSPACED})", regex.V1
)


def tokens_of(
    ids: Callable[[Words], list[int]], words: Words, before: Sequence[Turn] = ()
) -> list[int]:
    """Earlier lines, cut from the left, then the judged one. Each opens with its sender token."""
    tokens: list[int] = []
    for sender, earlier in reversed(before):
        if (room := _CONTEXT_TOKENS - len(tokens) - 1) > 0:
            tokens[:0] = [SENDER if sender == SELF else ANOTHER, *ids(earlier)[-room:]]
    return [*tokens, SENDER, *ids(words)]


def as_text(words: Words) -> str:
    """The words with spaces where people put them, as the encoder saw them in pretraining."""
    return str(_NO_SPACE.sub("", " ".join(words)))


def ids_of(tokenizer: Tokenizer, words: Words) -> list[int]:
    ids: list[int] = tokenizer.encode(as_text(words), add_special_tokens=False).ids
    return ids
