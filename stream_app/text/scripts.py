"""Whether a line is in a script that a model learned."""

from collections.abc import Sequence

import regex

from stream_app.text.normalising import normalise

_LETTER = regex.compile(r"[\p{L}--\p{Script=Common}]", regex.V1)


class Scripts:
    def __init__(self, names: Sequence[str]) -> None:
        self._latin = "Latin" in names
        learned = "".join(rf"\p{{Script={name}}}" for name in [*names, "Common"])
        self._foreign = regex.compile(rf"[\p{{L}}--[{learned}]]", regex.V1)

    def learned_share(self, text: str) -> float:
        """The share of a line's letters that the model can read. 1 for a line with none."""
        if (self._latin and text.isascii()) or not self._foreign.search(text):
            return 1
        letters = "".join(_LETTER.findall(normalise(text)))
        return 1 - len(self._foreign.findall(letters)) / len(letters) if letters else 1
