"""Running the moderator without holding up the loop, and telling a bad line from a broken model."""

import asyncio
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from math import inf
from time import monotonic, monotonic_ns

from stream_app.contract.errors import UserError
from stream_app.contract.events import Event
from stream_app.contract.utterances import Utterance
from stream_app.contract.verdicts import Verdict

JudgeFunction = Callable[[Sequence[Utterance], int], list[Verdict]]

_ATTEMPTS = 3
# Waking another thread for a small batch, and sharing the interpreter with it, delays its
# verdicts by a quarter. So what should take less than this runs on the event loop.
_INLINE_SECONDS = 0.04
# More text than this, with its contexts, can be slow whatever the last batch was.
_INLINE_TEXT = 32_000


class LinesFailedError(Exception):
    """These lines fail on their own while a known-good one passes."""

    def __init__(self, reasons: dict[int, str]) -> None:
        super().__init__(f"{len(reasons)} lines failed")
        self.reasons = reasons


class ModelRunner:
    def __init__(self, judge: JudgeFunction) -> None:
        self._judge = judge
        self._thread = ThreadPoolExecutor(1, "judge")
        self._threaded: Future[list[Verdict]] | None = None
        self._seconds_a_line = inf

    async def judge(self, utterances: Sequence[Utterance], now: int) -> list[Verdict]:
        """Raises `LinesFailedError` for bad lines, and `UserError` for a broken model."""
        if self._is_quick(utterances) and (self._threaded is None or self._threaded.done()):
            return self._timed(utterances, now)
        self._threaded = self._thread.submit(self._timed, utterances, now)
        return await asyncio.wrap_future(self._threaded)

    def _is_quick(self, utterances: Sequence[Utterance]) -> bool:
        if len(utterances) * self._seconds_a_line > _INLINE_SECONDS:
            return False
        earlier = sum(len(line.text) for _, context in utterances for line in context)
        return earlier + sum(len(event.text) for event, _ in utterances) < _INLINE_TEXT

    def _timed(self, utterances: Sequence[Utterance], now: int) -> list[Verdict]:
        started = monotonic()
        verdicts = self._judge_all(utterances, now)
        self._seconds_a_line = (monotonic() - started) / len(utterances)
        return verdicts

    def _judge_all(self, utterances: Sequence[Utterance], now: int) -> list[Verdict]:
        try:
            return self._judge(utterances, now)
        except UserError:
            raise
        except Exception:
            results = [self._judge_one(utterance, now) for utterance in utterances]
        failed = {i: reason for i, reason in enumerate(results) if isinstance(reason, str)}
        if not failed:
            return [verdict for verdict in results if not isinstance(verdict, str)]
        # A bad line also fails the lines that have it as context. Those are not to blame.
        alone = {
            index: reason
            for index, reason in failed.items()
            if isinstance(self._judge_one(Utterance(utterances[index].event, ()), now), str)
        }
        raise LinesFailedError(alone or failed)

    def _judge_one(self, utterance: Utterance, now: int) -> Verdict | str:
        """The verdict, or the reason why there is none."""
        for _ in range(_ATTEMPTS):
            try:
                return self._judge([utterance], now)[0]
            except Exception as error:
                reason = f"Judging failed: {error!r}"
                self._prove_model(now)
        return reason

    def _prove_model(self, now: int) -> None:
        # New words each time, or a cache could answer for a model that no longer runs.
        word = "".join("bcdfghjklm"[int(digit)] for digit in str(monotonic_ns()))
        event = Event(message_id="-", match_id="-", player_id="-", text=f"hi {word}", sent_at=now)
        try:
            self._judge([Utterance(event, ())], now)
        except Exception as error:
            raise UserError(f"the model fails on a harmless line: {error!r}") from error
