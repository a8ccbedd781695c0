"""Kafka's clock, which all workers share. Expiry and erasure go by it, since they are for good."""

import logging
from time import monotonic

from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.propensity import HOUR_MS
from stream_app.kafka.faust.producer import Producer

log = logging.getLogger(__name__)

# The key of a record that only asks for the time.
TIME_QUESTION = b""

_LOG_APPEND_TIME = 1
_NOTABLE_MS = 60_000


class BrokerClock:
    """Kafka stamps each record of the topic with its own time, and says so to the producer."""

    def __init__(self, producer: Producer, topic: str) -> None:
        self._producer, self._topic = producer, topic
        # How far this machine's clock was ahead of Kafka's, and of its own monotonic one.
        self._ahead_of_kafka = 0
        self._ahead_of_monotonic: float | None = None

    async def ask(self) -> int:
        """Kafka's time. It is this machine's if the topic was made without `LogAppendTime`."""
        asked_at = now_ms()
        stored = await self._producer.deliver_one((self._topic, 0), TIME_QUESTION, b"")
        time: int = stored.timestamp if stored.timestamp_type == _LOG_APPEND_TIME else now_ms()
        # The answer may have been long on its way.
        self._ahead_of_kafka = min(max(time, asked_at), now_ms()) - time
        return time

    async def check(self) -> int:
        """The earlier of both clocks. Kafka is asked once, and again when this machine's jumps."""
        ahead, before = now_ms() - 1000 * monotonic(), self._ahead_of_monotonic
        if before is None or abs(ahead - before) > _NOTABLE_MS:
            await self.ask()
            self._ahead_of_monotonic, skew = ahead, abs(self._ahead_of_kafka)
            side = "ahead of" if self._ahead_of_kafka > 0 else "behind"
            fault = f"this machine's clock is {skew // 60_000:,} minutes {side} Kafka's"
            if skew > HOUR_MS:
                raise UserError(f"{fault}: set whichever is wrong")
            if skew > _NOTABLE_MS:
                log.warning("Set the clocks: %s.", fault)
        return now_ms() - max(0, self._ahead_of_kafka)
