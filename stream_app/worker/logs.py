"""A worker's log: one JSON object a line, on standard error, with no chat in it."""

import json
import logging
import traceback
from collections import Counter
from datetime import UTC, datetime

from aiokafka.errors import KafkaError

from stream_app.contract.errors import UserError

_QUIET_SECONDS = 10


def _without_chat(argument: object) -> object:
    """An exception's text can quote its input."""
    harmless = isinstance(argument, KafkaError | OSError | UserError)
    return (
        type(argument).__name__
        if isinstance(argument, BaseException) and not harmless
        else argument
    )


class _Quiet(logging.Filter):
    """While a broker is down, aiokafka says so hundreds of times a second."""

    def __init__(self) -> None:
        super().__init__()
        self._said_at: dict[tuple[str, int], float] = {}
        self._unsaid = Counter[tuple[str, int]]()

    def filter(self, record: logging.LogRecord) -> bool:
        place = record.name, record.lineno
        if record.name.startswith("aiokafka"):
            if 0 <= record.created - self._said_at.get(place, 0) < _QUIET_SECONDS:
                self._unsaid[place] += 1
                return False
            self._said_at[place], record.repeats = record.created, self._unsaid.pop(place, 0)
        return True


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        if isinstance(record.args, tuple):
            record.args = tuple(map(_without_chat, record.args))
        line: dict[str, object] = {
            "time": time,
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
        }
        if repeats := getattr(record, "repeats", 0):
            line["repeats"] = repeats
        if record.exc_info and (error := record.exc_info[1]):
            line["error"] = type(error).__name__
            line["traceback"] = "".join(traceback.format_tb(error.__traceback__))
        return json.dumps(line)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Json())
    handler.addFilter(_Quiet())
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    logging.getLogger("stream_app").setLevel(logging.INFO)
    # Faust names the loggers of our subclasses after our modules, and narrates their every step.
    logging.getLogger("stream_app.kafka.faust").setLevel(logging.WARNING)
