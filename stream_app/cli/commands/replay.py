"""`matchwarden replay`."""

import asyncio
import logging
from collections.abc import Callable, Iterator
from contextlib import AsyncExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path

import click
from aiokafka.errors import KafkaError

from stream_app.chatlogs.batches import Batches
from stream_app.chatlogs.chatlog import LogOptions, read_log
from stream_app.chatlogs.replay import moved_to_now, paced
from stream_app.cli.options.declaring import option
from stream_app.cli.options.kafka import kafka_options
from stream_app.cli.options.log import LOG_FILE, log_options
from stream_app.cli.terminal import Progress
from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.events import Event
from stream_app.contract.propensity import HOUR_MS, window
from stream_app.kafka.clients import chat_publisher
from stream_app.kafka.settings import KafkaSettings

_BATCH = 2048
_CLOSE_SECONDS = 2


@click.command("replay")
@click.argument("file", type=LOG_FILE)
@option("--now", is_flag=True, help="Move the log's times so that it ends now. Needs no --start.")
@option(
    "--speed",
    type=click.FloatRange(min=0.001),
    metavar="FACTOR",
    help="Keep the log's pace: 1 is real time, 10 is ten times as fast. By default, no waiting.",
)
@option(
    "--publish-timeout",
    "timeout",
    type=click.FloatRange(min=0, min_open=True),
    default=60,
    help="Seconds to wait for Kafka to take a batch.",
)
@log_options
@kafka_options
def command(
    file: Path,
    now: bool,
    speed: float | None,
    timeout: float,
    log_options: LogOptions,
    kafka: KafkaSettings,
) -> None:
    """Publish a chat log to the chat topic. A message that is replayed again counts once.

    FILE is any log that `moderate` reads, or - for standard input. A row that cannot be read
    is reported on standard error, and makes the exit status 1.
    """
    if now:
        log_options = replace(log_options, start=log_options.start or now_ms())
    outside_week = 0

    def send(events: list[Event]) -> None:
        nonlocal outside_week
        publish(events)
        week = window(now_ms())
        outside_week += sum(event.sent_at // HOUR_MS not in week for event in events)
        progress.advance(len(events))

    with Progress("events published") as progress, _publishing(kafka, timeout) as publish:
        batches = Batches(_BATCH, send)
        rows = progress.good_rows(read_log(file, log_options, on_idle=batches.flush))
        events: Iterator[Event] = (row.event for row in rows)
        if now:
            events = moved_to_now(events, speed)
        batches.consume(events if speed is None else paced(events, speed, batches.flush))
    progress.note(f"Published {progress.done:,} events to {kafka.chat}.")
    if outside_week and not now:
        progress.note(
            f"{outside_week:,} of them are stamped outside the last 7 days, so the current "
            "propensities leave them out: see `matchwarden propensity --until`."
        )
    progress.fail_on_bad_rows()


@contextmanager
def _publishing(kafka: KafkaSettings, timeout: float) -> Iterator[Callable[[list[Event]], None]]:
    """A publisher that blocks, since reading a pipe does."""
    # They would log each retry and each connection left open. The failure is reported below.
    for library in ("aiokafka", "asyncio"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            publish = runner.run(stack.enter_async_context(chat_publisher(kafka))).publish
            # An idempotent producer retries for ever.
            yield lambda events: runner.run(asyncio.wait_for(publish(events), timeout))
        except (KafkaError, TimeoutError) as error:
            cause = str(error) or f"no answer for {timeout:g} s"
            raise UserError(
                f"Kafka at {kafka.brokers} stopped taking the log ({cause}). "
                "Replay all of it again: what did arrive counts once."
            ) from None
        finally:
            with suppress(TimeoutError):
                runner.run(asyncio.wait_for(stack.aclose(), _CLOSE_SECONDS))
