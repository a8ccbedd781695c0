"""Whether a model learned a line's script and its language."""

from collections.abc import Sequence

import regex

from stream_app.text.normalising import normalise

UNKNOWN_SCRIPT, UNKNOWN_LANGUAGE = "unknown_script", "unknown_language"

_LETTER = regex.compile(r"[\p{L}--\p{Script=Common}]", regex.V1)
# This many words that the model can read are judged, whatever stands around them.
_READABLE = regex.compile(r"(?:\b[\p{Latin}\p{Cyrillic}']+\b[ ,.!?]*+){3}", regex.V1)


class Coverage:
    def __init__(self, scripts: Sequence[str], languages: Sequence[str] = ()) -> None:
        self._latin = "Latin" in scripts
        learned = "".join(rf"\p{{Script={name}}}" for name in [*scripts, "Common"])
        self._foreign = regex.compile(rf"[\p{{L}}--[{learned}]]", regex.V1)
        self._languages = {None, *languages}

    def covers(self, language: str | None) -> bool:
        return language in self._languages

    def gap(self, text: str, language: str | None) -> str | None:
        """Why the model cannot judge this line, if it cannot."""
        if (self._latin and text.isascii()) or not self._foreign.search(text):
            return None if self.covers(language) else UNKNOWN_LANGUAGE
        plain = normalise(text)
        letters = "".join(_LETTER.findall(plain))
        if 2 * len(self._foreign.findall(letters)) <= len(letters):
            return None
        return None if _READABLE.search(self._foreign.sub("-", plain)) else UNKNOWN_SCRIPT
