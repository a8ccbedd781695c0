"""Offences that take several lines: an insult sent in pieces, and a taunt that is repeated.

Only the sender's own lines are read here, and nothing else moves a category. So no line of
another player can ever make a bystander or a victim guilty.
"""

from collections.abc import Mapping
from typing import NamedTuple

from stream_app.domain.context import Utterance
from stream_app.inference.conversation.encoding import Words
from stream_app.inference.conversation.layout import OFFENCES
from stream_app.inference.conversation.reader import Reading

_LIKELY = 0.5
_NEGLIGIBLE = 0.1
# So that a piece which takes a run from 0.98 to 0.99 is not charged with half of it.
_LASTING_DOUBT = 0.05
_TAUNT_MEMORY_MS = 5 * 60_000
_PIECE_GAP_MS = 20_000
_PIECE_WORDS = 6
_JOINED_WORDS = 14
# Words this common stand alone: "go" and then "ok" is no slur.
_COMMON_RANK = 600


class Pieces(NamedTuple):
    """A run of short lines as one line, with and without the judged one."""

    before: Words
    whole: Words


def repeated_taunt(utterance: Utterance, readings: Mapping[str, Reading]) -> float:
    """How surely this line is a taunt, and not the sender's first of the last few minutes."""
    event = utterance.event
    if (taunting := readings[event.text].taunting) < _NEGLIGIBLE:
        return 0
    since = event.sent_at - _TAUNT_MEMORY_MS
    earlier = [
        readings[line.text].taunting
        for line in utterance.context
        if line.player_id == event.player_id and line.sent_at >= since
    ]
    return min(taunting, max(earlier, default=0))


def pieces_of(
    utterance: Utterance, readings: Mapping[str, Reading], vocabulary: Mapping[str, int]
) -> Pieces | None:
    """The sender's run of short lines that ends in this one, if it could hide an offence.

    A run starts after the sender's last offence, so that no offence is charged twice.
    """
    event = utterance.event
    judged = readings[event.text]
    if not _is_piece(judged):
        return None
    run, length, later = [judged.words], len(judged.words), event.sent_at
    for line in reversed(utterance.context):
        if line.player_id != event.player_id:
            continue
        reading = readings[line.text]
        length += len(reading.words)
        if later - line.sent_at > _PIECE_GAP_MS or length > _JOINED_WORDS or not _is_piece(reading):
            break
        run.insert(0, reading.words)
        later = line.sent_at
    if len(run) == 1:
        return None
    return Pieces(joined(run[:-1], vocabulary), joined(run, vocabulary))


def completed(before: Reading, whole: Reading) -> dict[str, float]:
    """The offences of a run, as far as its last piece removed the doubt about them."""
    share = (whole.offence - before.offence) / (1 - before.offence + _LASTING_DOUBT)
    if share < _NEGLIGIBLE:
        return {}
    return {name: min(whole.score.categories[name], round(share, 5)) for name in OFFENCES}


def joined(run: list[Words], vocabulary: Mapping[str, int]) -> Words:
    """The lines as one, with a word that was cut between lines made whole."""
    words = list(run[0])
    # Nothing but ends of lines stands between the words from here on.
    first = len(words) - 1
    for head, *rest in run[1:]:
        words.append(head)
        for start in range(first, len(words) - 1):
            parts = words[start:]
            if (whole := "".join(parts)) in vocabulary and not _ordinary(parts, vocabulary):
                words[start:] = [whole]
                break
        if rest:
            words += rest
            first = len(words) - 1
    return tuple(words)


def _ordinary(parts: list[str], vocabulary: Mapping[str, int]) -> bool:
    return all(len(part) > 1 and 0 < vocabulary.get(part, 0) <= _COMMON_RANK for part in parts)


def _is_piece(reading: Reading) -> bool:
    return 0 < len(reading.words) <= _PIECE_WORDS and reading.offence < _LIKELY
