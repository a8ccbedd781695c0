"""`matchwarden compare`."""

import asyncio
import sys
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import click

from stream_app.chatlogs.chatlog import LogOptions, read_log
from stream_app.chatlogs.contexts import contexts
from stream_app.cli.options.declaring import option
from stream_app.cli.options.kafka import kafka_options
from stream_app.cli.options.log import LOG_FILE, log_options
from stream_app.cli.options.model import model_options
from stream_app.cli.tables import Column, figures, show_table
from stream_app.cli.terminal import Progress
from stream_app.clock import now_ms
from stream_app.contract.events import Event
from stream_app.evaluation.comparison import Comparison
from stream_app.kafka.faust.client import repair_client
from stream_app.kafka.recent import published_policy, recent_chat
from stream_app.kafka.settings import KafkaSettings
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.moderation.moderator import Moderator
from stream_app.moderation.policies import load_policy, parse_policy
from stream_app.text.escaping import json_line

_BATCH = 4096
_SHOWN, _SHOWN_TEXT = 30, 120


@click.command()
@click.argument("file", type=LOG_FILE, required=False)
@option("--candidate-policy", metavar="NAME|FILE", help="The policy to try.")
@option(
    "--candidate-model", type=click.Path(path_type=Path), metavar="DIR", help="The model to try."
)
@option(
    "--recent",
    type=click.IntRange(1, 1_000_000),
    metavar="LINES",
    help="In place of a FILE, a deployment's last lines, against its published policy.",
)
@option(
    "--format",
    "form",
    type=click.Choice(["table", "jsonl"]),
    default="table",
    help="jsonl writes every line that differs, and no counts.",
)
@log_options
@model_options
@kafka_options
def command(
    file: Path | None,
    candidate_policy: str | None,
    candidate_model: Path | None,
    recent: int | None,
    form: str,
    log_options: LogOptions,
    moderator: ModeratorSettings,
    kafka: KafkaSettings,
) -> None:
    """Show what a candidate policy or model would change, beside --policy and --model.

    It judges the chat log FILE, or the --recent chat on Kafka, with both. Nothing is stored.
    """
    if (file is None) == (recent is None) or not (candidate_policy or candidate_model):
        raise click.UsageError(
            "Give a FILE or --recent LINES, and --candidate-policy or --candidate-model."
        )
    now = load_moderator(moderator)
    candidate = (
        load_moderator(replace(moderator, model=candidate_model)) if candidate_model else now
    )
    comparison, shown = Comparison(), list[dict[str, Any]]()
    with Progress("lines judged") as progress:
        events: Iterable[Event]
        if file:
            events = (row.event for row in progress.good_rows(read_log(file, log_options)))
        else:
            repair_client()
            events = asyncio.run(recent_chat(kafka, recent or 0))
            if toml := asyncio.run(published_policy(kafka)):
                now, candidate = (
                    replace(
                        each, policy=parse_policy(toml, "published", each.policy.model_threshold)
                    )
                    for each in (now, candidate)
                )
        if candidate_policy:
            policy = load_policy(candidate_policy, candidate.policy.model_threshold)
            candidate = replace(candidate, policy=policy)
        for change in _changes(iter(events), now, candidate, comparison, progress):
            if form == "jsonl":
                sys.stdout.buffer.write(json_line(change))
            elif len(shown) < _SHOWN:
                shown.append(change)
    sys.stdout.flush()
    if form == "table":
        names = (f"{each.model} with {each.policy.version}" for each in (now, candidate))
        _show("Now: {}. Candidate: {}.".format(*names), comparison, shown)
    progress.fail_on_bad_rows()


def _changes(
    events: Iterator[Event],
    now: Moderator,
    candidate: Moderator,
    comparison: Comparison,
    progress: Progress,
) -> Iterator[dict[str, Any]]:
    # A policy says who reads a channel, so each has contexts of its own.
    with contexts(now.policy) as now_read, contexts(candidate.policy) as candidate_read:
        while batch := list(islice(events, _BATCH)):
            before = now.judge(list(map(now_read, batch)), now_ms())
            after = candidate.judge(list(map(candidate_read, batch)), now_ms())
            yield from filter(None, map(comparison.add, batch, before, after))
            progress.advance(len(batch))


def _show(title: str, comparison: Comparison, changes: list[dict[str, Any]]) -> None:
    rows = [(name, *(f"{count:,}" for count in counts)) for name, *counts in comparison.rows()]
    show_table(title, [Column("lines"), *figures("now", "candidate", "gained", "lost")], rows)
    click.echo()
    differing = f"{comparison.changed:,} of {comparison.lines:,} lines would differ"
    if not changes:
        return click.echo(f"{differing}.")
    if comparison.changed > len(changes):
        differing += f". These are the first {len(changes)}, and --format jsonl writes them all"
    lines = [
        (_said(each["now"]), _said(each["candidate"]), each["text"][:_SHOWN_TEXT])
        for each in changes
    ]
    columns = [Column(name, overflow="fold") for name in ("now", "candidate", "line")]
    return show_table(f"{differing}.", columns, lines)


def _said(outcome: dict[str, Any]) -> str:
    notes = [*outcome["reasons"], *["counted"] * outcome["toxic"], *["review"] * outcome["review"]]
    return f"{outcome['action']} ({', '.join(notes)})" if notes else str(outcome["action"])
