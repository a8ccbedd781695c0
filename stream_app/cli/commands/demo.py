"""`matchwarden demo`."""

import asyncio
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack, aclosing, suppress
from dataclasses import asdict, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import click
import msgspec
from yarl import URL

from stream_app.chatlogs.chatlog import LogOptions, read_log
from stream_app.chatlogs.lines import name_of
from stream_app.cli.demo_feed import Feed, show_sanction
from stream_app.cli.options.declaring import option
from stream_app.cli.options.log import LOG_FILE, log_options
from stream_app.cli.options.model import model_options
from stream_app.cli.propensity_output import write_players
from stream_app.cli.propensity_sources import FromWorker
from stream_app.cli.terminal import Progress
from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.events import fingerprint
from stream_app.contract.propensity import HOUR_MS, MIN_MESSAGES, counted_at, window
from stream_app.contract.sanctions import Sanction
from stream_app.contract.verdicts import Verdict
from stream_app.kafka.clients import follow_verdicts
from stream_app.kafka.settings import KafkaSettings
from stream_app.local.child import Child, ignore_signals, interrupt_on_signals
from stream_app.local.service import SAMPLE, LocalService
from stream_app.moderation.loading import ModeratorSettings
from stream_app.text.escaping import json_line
from stream_app.web.client import Client

_SAMPLE_SPEED = 80
_TOP = 6
_QUICKLY_JUDGED = 500
_SANCTIONS = 3
_PATIENCE_SECONDS = 120


@click.command("demo")
@click.argument("file", type=LOG_FILE, required=False)
@option("--stay", is_flag=True, help="Keep the console up afterwards, until Ctrl-C.")
@option("--port", type=click.IntRange(1, 65535), show_default="a free one", help="The console's.")
@option(
    "--speed",
    type=click.FloatRange(min=0.001),
    metavar="FACTOR",
    help=f"Keep the log's pace, this many times as fast. By default, {_SAMPLE_SPEED} for the "
    "sample and no waiting for a FILE.",
)
@log_options
@model_options
def command(
    file: Path | None,
    stay: bool,
    port: int | None,
    speed: float | None,
    log_options: LogOptions,
    moderator: ModeratorSettings,
) -> None:
    """Watch chat go through a local Kafka and a worker, and become verdicts and propensities.

    It replays a bundled sample, or the log FILE with its times moved to now. Nothing is kept.
    """
    if file is None:
        file, log_options, speed = SAMPLE, LogOptions(), speed or _SAMPLE_SPEED
    interrupt_on_signals()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="matchwarden-demo-")))
        service = stack.enter_context(LocalService(folder, port))
        stack.callback(ignore_signals)  # A second Ctrl-C must not cut the cleaning short.
        events = folder / "events.jsonl"
        reading = _copy_events(file, log_options, events)
        click.echo("Starting Apache Kafka...")
        service.broker.start()
        click.echo(f"Starting a worker on {service.broker.address}...")
        service.start_worker(list(_arguments(moderator)))
        click.echo(f"Replaying {reading.done:,} lines. The console is at {service.url}/")
        pace = [f"--speed={speed}"] if speed else []
        replay = service.run("replay", str(events), "--now", *pace)
        hours = asyncio.run(_watch(service, replay, reading.done))
        _show_propensities(service, hours)
        if stay:
            _stay(service)
        else:
            click.echo("\nTo keep the console up, add --stay (make demo ARGS=--stay).")
    reading.fail_on_bad_rows()


def _copy_events(file: Path, options: LogOptions, copy: Path) -> Progress:
    """Read the log before anything starts, so that a mistake in it costs no wait."""
    rows = read_log(file, replace(options, start=options.start or now_ms()))
    with Progress("lines read") as progress, copy.open("wb") as events:
        for row in progress.good_rows(rows):
            events.write(json_line(row.event))
            progress.advance(1)
    if not progress.done:
        raise UserError(f"{name_of(file)} holds no chat to replay")
    return progress


def _arguments(moderator: ModeratorSettings) -> Iterator[str]:
    for name, value in asdict(moderator).items():
        if value:
            yield f"--{name}" if value is True else f"--{name}={value}"


async def _watch(service: LocalService, replay: Child, lines: int) -> Counter[int]:
    """Show a verdict for each line, unless the service fails first."""
    feed = Feed()
    showing = asyncio.create_task(_follow(service.broker.address, feed, lines))
    judged, since = 0, time.monotonic()
    while not showing.done():
        service.check()
        if replay.running or feed.actions.total() > judged:
            judged, since = feed.actions.total(), time.monotonic()
        elif time.monotonic() > since + _PATIENCE_SECONDS:
            raise UserError(f"the worker judged only {judged:,} of {lines:,} lines")
        await asyncio.wait([showing], timeout=0.2)
    return showing.result()


async def _follow(brokers: str, feed: Feed, lines: int) -> Counter[int]:
    """Returns how many messages the worker should count in each hour."""
    hours: dict[bytes, int] = {}
    with Progress(f"of {lines:,} lines judged") as progress:
        async with aclosing(follow_verdicts(KafkaSettings(brokers))) as records:
            async for verdict in records:
                if not isinstance(verdict, Verdict):
                    continue  # Someone is already correcting verdicts in the console.
                feed.show(verdict)
                ids = (verdict.game, verdict.match_id, verdict.player_id, verdict.message_id)
                hour = counted_at(verdict.sent_at, verdict.judged_at) // HOUR_MS
                hours.setdefault(fingerprint(*ids), hour)
                if lines > _QUICKLY_JUDGED:
                    progress.advance(1)
                if feed.actions.total() == lines:
                    break
    feed.show_totals()
    return Counter(hours.values())


def _show_propensities(service: LocalService, hours: Counter[int]) -> None:
    until = now_ms()
    worker = FromWorker(Client(URL(service.url), None, _PATIENCE_SECONDS), until)
    expected = sum(hours[hour] for hour in window(until))
    deadline = time.monotonic() + _PATIENCE_SECONDS
    while True:
        summary = worker.summary(0, MIN_MESSAGES)
        if (counted := summary["messages"] + summary["unassessed"]) >= expected:
            break
        if time.monotonic() > deadline:
            raise UserError(f"the worker has counted only {counted:,} of {expected:,} messages")
        time.sleep(0.2)
    title = f"Highest propensities this week, of players with {MIN_MESSAGES} or more messages"
    if not (players := worker.ranking(0, MIN_MESSAGES, _TOP, None)["players"]):
        title = f"Highest propensities this week (a real ranking waits for {MIN_MESSAGES} messages)"
        players = worker.ranking(0, 1, _TOP, None)["players"]
    asked = (worker.client.ask("GET", "/v1/sanctions", player_id=p["player_id"]) for p in players)
    latest = [answer["sanctions"][0]["sanction"] for answer in asked if answer["sanctions"]]
    for sanction in latest[:_SANCTIONS]:
        show_sanction(msgspec.convert(sanction, Sanction))
    click.echo("\n" * bool(latest), nl=False)
    write_players(title, players, "table")


def _stay(service: LocalService) -> None:
    with suppress(KeyboardInterrupt):
        click.echo(
            f"\nThe console is at {service.url}/ and Kafka at {service.broker.address}. "
            "Ctrl-C ends the demo."
        )
        while True:
            service.check()
            time.sleep(0.2)
