"""Running the moderator on the event loop, and telling a bad line from a broken model.

A thread would delay a small batch's verdicts by a quarter, through its hand-overs of the
interpreter. So the model runs on the loop, in slices that leave room for heartbeats and requests.
Only a large batch's second opinions come from a thread, while the loop judges the other lines.
"""

import asyncio
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import asynccontextmanager, suppress
from itertools import accumulate, compress, takewhile
from time import monotonic, monotonic_ns

from stream_app.contract.errors import UserError
from stream_app.contract.events import Event
from stream_app.contract.scores import Preview
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Verdict
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.rate import is_too_fast

# A line of more code points waits in the slow lane, since it costs as much as a whole batch.
LONG_TEXT = 1000

_TURN_TEXT = 3 * LONG_TEXT
_ATTEMPTS = 3
_SLICE_SECONDS = 0.2
# Before any slice has been timed. A large model on a CPU takes about a second for these.
_FIRST_LINES = 128
# Whatever the last slice was, more could outlast the group's session if the encoder read it all.
_SLICE_BYTES = 10_000
# Long enough for the loop to carry a request through its several turns.
_REST_SECONDS = 0.001
# In a smaller batch, judging twice costs more than working beside the encoder saves.
_PREVIEWED_LINES = 200

_beside = ThreadPoolExecutor(1)


class LinesFailedError(Exception):
    """These lines fail on their own while a known-good one passes."""

    def __init__(self, reasons: dict[int, str]) -> None:
        super().__init__(f"{len(reasons)} lines failed")
        self.reasons = reasons


async def judge_in_slices(
    moderator: Moderator, utterances: Sequence[Utterance], now: int
) -> list[Verdict]:
    """Raises `LinesFailedError` for bad lines, and `UserError` for a broken model."""
    if len(utterances) < _PREVIEWED_LINES or not (preview := moderator.preview()):
        return await _in_slices(moderator, utterances, now)
    verdicts: dict[int, Verdict] = {}

    async def judge(places: list[int]) -> None:
        try:
            judged = await _in_slices(moderator, [utterances[at] for at in places], now)
        except LinesFailedError as failure:
            raise LinesFailedError({places[n]: why for n, why in failure.reasons.items()}) from None
        verdicts.update(zip(places, judged, strict=True))

    doubts = await _doubts(preview, utterances)
    settled = asyncio.get_running_loop().run_in_executor(_beside, _settle, preview)
    await judge([at for at in range(len(utterances)) if at not in doubts])
    await settled
    await judge(sorted(doubts))
    return [verdicts[at] for at in range(len(utterances))]


async def _doubts(preview: Preview, utterances: Sequence[Utterance]) -> set[int]:
    """The places of the lines that wait for the encoder."""
    # A line that is refused unread must cost nothing.
    places = [at for at, each in enumerate(utterances) if not is_too_fast(each)]
    lines, doubts = [utterances[at] for at in places], list[bool]()
    # Judging meets a failure again, and finds the line to blame.
    with suppress(Exception):
        while rest := lines[len(doubts) :]:
            doubts += preview.doubts(_within_text(rest))
            await asyncio.sleep(_REST_SECONDS)
    return set(compress(places, doubts))


def _settle(preview: Preview) -> None:
    with suppress(Exception):
        preview.settle()


async def _in_slices(
    moderator: Moderator, utterances: Sequence[Utterance], now: int
) -> list[Verdict]:
    verdicts: list[Verdict] = []
    lines = _FIRST_LINES
    while (start := len(verdicts)) < len(utterances):
        if start:
            await asyncio.sleep(_REST_SECONDS)
        part, began = _within_text(utterances[start : start + lines]), monotonic()
        try:
            verdicts += moderator.judge(part, now)
        except UserError:
            raise
        except Exception:
            verdicts += await _judge_apart(moderator, part, start, now)
        lines = int(len(part) * _SLICE_SECONDS / max(monotonic() - began, 1e-3)) + 1
    return verdicts


class SlowLane:
    """Costly work takes turns here, in half of the loop's time, so ordinary lines pass it."""

    def __init__(self) -> None:
        self._turn = asyncio.Lock()
        self._rested_at = 0.0

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._turn:
            await asyncio.sleep(self._rested_at - monotonic())
            began = monotonic()
            try:
                yield
            finally:
                self._rested_at = 2 * monotonic() - began

    async def judge(
        self, moderator: Moderator, utterances: Sequence[Utterance], now: int
    ) -> list[Verdict]:
        """A request's lines. They wait for turns only if they are costly together."""
        if sum(map(_cost, utterances)) <= LONG_TEXT:
            return await judge_in_slices(moderator, utterances, now)
        verdicts: list[Verdict] = []
        while rest := utterances[len(verdicts) :]:
            count = sum(1 for _ in takewhile(_TURN_TEXT.__ge__, accumulate(map(_cost, rest))))
            async with self.turn():
                verdicts += await judge_in_slices(moderator, rest[: count or 1], now)
        return verdicts


def _cost(utterance: Utterance) -> int:
    """In code points. The model reads a context's lines too."""
    return len(utterance.event.text) + sum(len(line.text) + 1 for line in utterance.context) + 1


def _within_text(utterances: Sequence[Utterance]) -> Sequence[Utterance]:
    text = 0
    for count, (event, _) in enumerate(utterances, 1):
        text += len(event.text.encode("utf-8", "replace"))
        if text >= _SLICE_BYTES:
            return utterances[:count]
    return utterances


async def _judge_apart(
    moderator: Moderator, utterances: Sequence[Utterance], start: int, now: int
) -> list[Verdict]:
    results = [await _judge_one(moderator, utterance, now) for utterance in utterances]
    failed = {index: reason for index, reason in enumerate(results) if isinstance(reason, str)}
    if not failed:
        return [verdict for verdict in results if not isinstance(verdict, str)]
    # A bad line also fails the lines that have it as context. Those are not to blame.
    alone = {
        index: reason
        for index, reason in failed.items()
        if isinstance(await _judge_one(moderator, Utterance(utterances[index].event, ()), now), str)
    }
    raise LinesFailedError({start + index: reason for index, reason in (alone or failed).items()})


async def _judge_one(moderator: Moderator, utterance: Utterance, now: int) -> Verdict | str:
    """The verdict, or the reason why there is none."""
    for _ in range(_ATTEMPTS):
        await asyncio.sleep(0)
        try:
            return moderator.judge([utterance], now)[0]
        except Exception as error:
            reason = f"Judging failed: {error!r}"
            _prove_model(moderator, now)
    return reason


def _prove_model(moderator: Moderator, now: int) -> None:
    # New words each time, or a cache could answer for a model that no longer runs.
    word = "".join("bcdfghjklm"[int(digit)] for digit in str(monotonic_ns()))
    event = Event(message_id="-", match_id="-", player_id="-", text=f"hi {word}", sent_at=now)
    try:
        moderator.judge([Utterance(event, ())], now)
    except Exception as error:
        raise UserError(f"the model fails on a harmless line: {error!r}") from error
