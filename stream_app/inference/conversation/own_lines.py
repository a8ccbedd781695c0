"""What takes several lines: an insult sent in pieces, a repeated taunt, and signs of grooming.

Only the sender's `own` earlier lines are read here, newest first, so that another player's abuse
never makes a bystander or a victim guilty.
"""

from collections.abc import Mapping, Sequence
from string import ascii_lowercase
from typing import NamedTuple

from stream_app.contract.events import Event
from stream_app.contract.utterances import Line, Utterance
from stream_app.inference.conversation.encoding import Words
from stream_app.inference.conversation.layout import ABUSE
from stream_app.inference.conversation.reader import Reading
from stream_app.text.lexicon import BEGINNINGS, NAME_CALLING, category_of

_LIKELY = 0.5
_NEGLIGIBLE = 0.15
# Under every shipped threshold, so the sentence would pass if it were sent as one line.
_HARMLESS = 0.33
# So that a piece which takes a run from 0.98 to 0.99 is not charged with half of it.
_LASTING_DOUBT = 0.05
_FAINT_SIGN = 0.07
_TAUNT_MEMORY_MS = 2 * 60_000
_PIECE_GAP_MS = 20_000
# Reading a run costs as much as several lines, and many lines are plainly whole.
_POSSIBLE_PIECE = 0.005
_EXCUSED_WORDS = 3
_JOINED_WORDS = 16
# Words this common stand alone: "go" and then "ok" is no slur.
_COMMON_RANK = 600
_DANGLING = frozenset(["a", "an", "the", "of", "to", "in", "is", "are", "and", "so", "your", "ur"])
_LONE_LETTERS = frozenset(ascii_lowercase) - {"u"}
_LINKS = _DANGLING | {"i", "am", "im", "m", "was", "я", "такой", "такая"}


class Pieces(NamedTuple):
    """A run of short lines as one line, with and without the judged one."""

    before: Words
    whole: Words


def unfinished(words: Words) -> bool:
    """Such as "you are a waste of". The piece that ends it is the one to charge."""
    if words[-1] not in _DANGLING or any(map(category_of, words)):
        return False
    return words[-1] == "of" or NAME_CALLING.isdisjoint(words)


def own_lines(utterance: Utterance, judged: Reading) -> Sequence[Line]:
    """The sender's earlier lines, as far back as one could bear on the judged line."""
    event, context = utterance
    own = [line for line in context[::-1] if line.player_id == event.player_id]
    if judged.taunting >= _NEGLIGIBLE or judged.score.categories.get("grooming", 0) >= _FAINT_SIGN:
        return own
    return _in_quick_succession(event, own)


def _in_quick_succession(event: Event, own: Sequence[Line]) -> Sequence[Line]:
    """Those since the sender's last pause, which no run of pieces spans."""
    later = event.sent_at
    for count, line in enumerate(own):
        if later - line.sent_at > _PIECE_GAP_MS:
            return own[:count]
        later = line.sent_at
    return own


def repeated_taunt(event: Event, own: Sequence[Line], readings: Mapping[str, Reading]) -> float:
    """How surely this line is a taunt, and not the sender's first of the last two minutes."""
    if (taunting := readings[event.text].taunting) < _NEGLIGIBLE:
        return 0
    since = event.sent_at - _TAUNT_MEMORY_MS
    earlier = [readings[line.text].taunting for line in own if line.sent_at >= since]
    return min(taunting, max(earlier, default=0))


def grooming(event: Event, own: Sequence[Line], readings: Mapping[str, Reading]) -> float:
    """The signs of the sender's distinct lines add up, on a line that is a sign itself."""
    if readings[event.text].score.categories.get("grooming", 0) < _FAINT_SIGN:
        return 0
    lines = [readings[text] for text in (event.text, *(line.text for line in own))]
    signs = {line.words: line.score.categories["grooming"] for line in lines}
    return round(min(1, sum(sign for sign in signs.values() if sign >= _FAINT_SIGN)), 5)


def pieces_of(
    event: Event,
    own: Sequence[Line],
    readings: Mapping[str, Reading],
    vocabulary: Mapping[str, int],
) -> Pieces | None:
    """The sender's run of short lines that ends in this one, if there is one.

    A run starts after the sender's last offence, so that no offence is charged twice.
    """
    words = readings[event.text].words
    run, length = [words], len(words)
    for line in _in_quick_succession(event, own):
        reading = readings[line.text]
        length += len(reading.words)
        if length > _JOINED_WORDS or not _is_piece(reading, words):
            break
        run.insert(0, reading.words)
    if len(run) == 1 or not words:
        return None
    before = joined(run[:-1], vocabulary)
    ends_sentence = len(words) <= _EXCUSED_WORDS and _LINKS & set(before[-2:])
    # A line that is an offence by itself can only be excused, as the end of a sentence.
    if readings[event.text].offence >= _LIKELY and not ends_sentence:
        return None
    return Pieces(before, joined(run, vocabulary))


def may_matter(judged: Reading, whole: Reading) -> bool:
    """False where `in_pieces` gives nothing, whatever came before the judged line."""
    return (judged.offence >= _LIKELY) != (whole.offence >= _HARMLESS)


def in_pieces(judged: Reading, before: Reading, whole: Reading) -> dict[str, float]:
    """The categories that change once the judged line is read as the end of its run."""
    alone, together = judged.score.categories, whole.score.categories
    if judged.offence >= _LIKELY:
        # "i am so" and then "stupid" insults nobody. Nothing graver is ever excused.
        return {"insult": together["insult"]} if whole.offence < _HARMLESS else {}
    earlier, now = (0 if _cut_short(run.words) else _offence(run) for run in (before, whole))
    # The last piece is charged as far as it removed the doubt about the run.
    share = (now - earlier) / (1 - earlier + _LASTING_DOUBT)
    if min(share, whole.offence) < _HARMLESS:
        return {}
    return {name: max(alone[name], min(together[name], round(share, 5))) for name in ABUSE}


def joined(run: list[Words], vocabulary: Mapping[str, int]) -> Words:
    """The lines as one, with a word that was cut between lines made whole."""
    words: list[str] = []
    # Nothing but ends of lines stands between the words from here on.
    first = 0
    for head, *rest in run:
        words.append(head)
        for start in range(first, len(words) - 1):
            parts = words[start:]
            whole = "".join(parts)
            if (whole in vocabulary or category_of(whole)) and not _ordinary(parts, vocabulary):
                words[start:] = [whole]
                break
        if rest:
            words += rest
            # "you are a" and then "piece" is not "apiece".
            first = len(words) - (rest[-1] not in _LINKS)
    return tuple(words)


def _offence(reading: Reading) -> float:
    return 0 if unfinished(reading.words) else reading.offence


def _cut_short(words: Words) -> bool:
    """The model would guess at the rest, and the piece that brings it would be charged again."""
    is_cut = words[-1] in BEGINNINGS or words[-1] in _LONE_LETTERS
    return is_cut and not any(map(category_of, words))


def _ordinary(parts: list[str], vocabulary: Mapping[str, int]) -> bool:
    return all(len(part) > 1 and 0 < vocabulary.get(part, 0) <= _COMMON_RANK for part in parts)


def _is_piece(reading: Reading, judged: Words) -> bool:
    words = reading.words
    if not words or _offence(reading) >= _LIKELY:
        return False
    # A letter or two can be a line of their own, yet any word can be cut into such.
    letters = len(words) == len(judged) == 1 and len(words[0]) <= 2 and words[0].isalpha()
    return letters or reading.piece >= _POSSIBLE_PIECE
