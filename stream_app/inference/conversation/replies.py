"""A reply that is cruel only for what it answers, such as "good" after news of a death.

This is the one way in which another player's line moves a category. It could be used to set a
trap, so only the very next line is a reply, and the encoder must be sure.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from stream_app.contract.utterances import Utterance
from stream_app.inference.conversation.encoding import OTHER, words_of
from stream_app.inference.conversation.layout import ABUSE, ALL_HEADS
from stream_app.inference.conversation.reader import Reading, probabilities
from stream_app.inference.conversation.second_opinion import SecondOpinion

_GAP_MS = 30_000
_LONGEST = 16
_LIKELY = 0.5
# Any lower, and kind replies to sad news are counted too.
_SURE = 0.95
_ABUSE = [ALL_HEADS.index(name) for name in ABUSE]


def cruel_replies(
    utterances: Sequence[Utterance],
    readings: Sequence[Reading],
    openings: NDArray[np.float64],
    opinion: SecondOpinion,
) -> Iterator[tuple[int, dict[str, float]]]:
    """The categories that rise, by the index of the utterance.

    `openings` say whether the line before each could make a plain reply to it cruel.
    """
    replies = {}
    for index in np.flatnonzero(openings >= _LIKELY).tolist():
        (event, context), reply = utterances[index], readings[index]
        line = context[-1]
        prompt = line.player_id != event.player_id and event.sent_at - line.sent_at <= _GAP_MS
        if prompt and reply.offence < _LIKELY and 0 < len(reply.words) <= _LONGEST:
            replies[index] = (OTHER, words_of(line.text)[-2 * _LONGEST :]), reply.words
    if not replies:
        return
    scores = probabilities(opinion.after(list(replies.values()))[:, _ABUSE]).tolist()
    for index, row in zip(replies, scores, strict=True):
        if risen := {name: each for name, each in zip(ABUSE, row, strict=True) if each >= _SURE}:
            yield index, risen
