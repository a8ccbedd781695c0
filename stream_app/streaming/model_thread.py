"""Running the moderator off the event loop, and telling a bad line from a broken model."""

import asyncio
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait

from stream_app.domain.context import Utterance
from stream_app.domain.errors import UserError
from stream_app.domain.events import Event
from stream_app.domain.verdicts import Verdict

JudgeFunction = Callable[[Sequence[Utterance], int], list[Verdict]]

_ATTEMPTS = 3
# The model gives up the interpreter lock at every array call, and a busy loop makes it queue for
# the lock each time. So the loop stands aside for about as long as a small batch needs alone.
_SMALL_BATCH = 128
_HEAD_START_SECONDS = 0.01


class LinesFailedError(Exception):
    """These lines fail on their own while a known-good one passes."""

    def __init__(self, reasons: dict[int, str]) -> None:
        super().__init__(f"{len(reasons)} lines failed")
        self.reasons = reasons


class ModelThread:
    def __init__(self, judge: JudgeFunction) -> None:
        self._judge = judge
        self._thread = ThreadPoolExecutor(1, "judge")

    async def judge(self, utterances: Sequence[Utterance], now: int) -> list[Verdict]:
        """Raises `LinesFailedError` for bad lines, and `UserError` for a broken model."""
        verdicts = self._thread.submit(self._judge_all, utterances, now)
        if len(utterances) <= _SMALL_BATCH:
            wait([verdicts], _HEAD_START_SECONDS)
        return verdicts.result() if verdicts.done() else await asyncio.wrap_future(verdicts)

    def _judge_all(self, utterances: Sequence[Utterance], now: int) -> list[Verdict]:
        try:
            return self._judge(utterances, now) if utterances else []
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
        word = "".join("bcdfghjklm"[int(digit)] for digit in str(time.monotonic_ns()))
        event = Event(message_id="-", match_id="-", player_id="-", text=f"hi {word}", sent_at=now)
        try:
            self._judge([Utterance(event, ())], now)
        except Exception as error:
            raise UserError(f"the model fails on a harmless line: {error!r}") from error
