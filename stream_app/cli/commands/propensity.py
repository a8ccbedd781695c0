"""`matchwarden propensity`."""

import os
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import click

from stream_app.chatlogs.times import MAX_CLOCK_MS, DateOrder, TimeReader
from stream_app.chatlogs.verdict_file import read_verdicts
from stream_app.cli import propensity_output as output
from stream_app.cli.options.client import client_options, player_id
from stream_app.cli.options.declaring import option
from stream_app.cli.options.log import LOG_FILE, encoding_of
from stream_app.cli.propensity_sources import FromFile, FromWorker
from stream_app.cli.terminal import Progress
from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.propensity import DAY_MS, HOUR_MS, KEPT_WEEKS, MIN_MESSAGES, window
from stream_app.contract.scores import OFFENCES
from stream_app.ledger.rankings import least_messages
from stream_app.ledger.recount import Recount
from stream_app.web.client import Client
from stream_app.web.inputs import MAX_RANKED

_TOP = 20
_FILE_ENDINGS = (".jsonl", ".json", ".ndjson", ".csv", ".tsv", ".txt", ".gz", ".xlsx")


@dataclass(frozen=True)
class _Question:
    player: str | None
    weeks_ago: int
    trend: bool
    top: int | None
    category: str | None
    histogram: bool
    categories: bool
    daily: bool
    min_messages: int | None
    form: str

    def __post_init__(self) -> None:
        kinds = (
            self.player,
            self.top or self.category,
            self.histogram,
            self.categories,
            self.daily,
        )
        if sum(map(bool, kinds)) > 1:
            raise click.UsageError(
                "Ask for one of: PLAYER, a ranking (--top, --category), --histogram, "
                "--categories, --daily."
            )
        if self.form == "parquet" and sys.stdout.isatty():
            raise click.UsageError("Parquet is no text. Send it to a file: > players.parquet")
        if self.trend and not self.player:
            raise click.UsageError("--trend needs a PLAYER.")


@click.command()
@click.argument("player", required=False, callback=player_id)
@option("--file", type=LOG_FILE, help="Count a file of verdicts (- for a pipe), with no worker.")
@option(
    "--until",
    metavar="TIME",
    help="When the week ends: a time, a date (at its end, UTC), now, or a file's latest.",
)
@option("--weeks-ago", type=click.IntRange(0, 1000), default=0, help="Go back whole weeks.")
@option("--trend", is_flag=True, help=f"PLAYER's last {KEPT_WEEKS} weeks.")
@option("--top", type=click.IntRange(1, MAX_RANKED), help=f"How many to rank.  [default: {_TOP}]")
@option("--category", type=click.Choice(OFFENCES), help="Rank by these offences alone.")
@option("--histogram", is_flag=True, help="Count players by propensity.")
@option("--categories", is_flag=True, help="Count toxic messages by category.")
@option("--daily", is_flag=True, help="Count each day's messages, by game and category.")
@option("--game", help="Count one game alone. An empty name is for messages that name none.")
@option(
    "--min-messages",
    type=click.IntRange(0),
    help=f"Leave out quieter players.  [default: {MIN_MESSAGES}; 1 if severe; 0 in an export]",
)
@option(
    "--format",
    "form",
    type=click.Choice(["table", "jsonl", "csv", "parquet"], case_sensitive=False),
    default="table",
    help="With nothing else asked for, all but table export every player.",
)
@option("--encoding", default="utf-8", help="The file's encoding.")
@option("--date-order", type=click.Choice(["dmy", "mdy"]), help="How to read 03/04/2026.")
@client_options
def command(
    client: Client,
    file: Path | None,
    until: str | None,
    game: str | None,
    encoding: str,
    date_order: DateOrder | None,
    **asked: Any,
) -> None:
    """Show PLAYER's week, or rank, summarise or export all players."""
    question = _Question(**asked)
    if question.daily and (until or question.weeks_ago):
        raise click.UsageError("--daily shows every day, and takes no --until or --weeks-ago.")
    latest = until is not None and until.lower() == "latest"
    end = None if until is None or latest else _time(until, date_order)
    if file is None:
        if latest:
            raise click.UsageError("--until latest needs --file.")
        _refuse_file_as_player(question.player)
        _answer(FromWorker(client, end, game), question)
        return
    with Progress("records") as progress:
        records = progress.good_rows(read_verdicts(file, encoding_of(encoding), date_order))
        recount = Recount(_counted(records, progress), game)
    if latest or question.daily:
        end = max(recount.times(), default=None)
    _answer(FromFile(recount, end or _default_end(recount), now_ms()), question)
    progress.fail_on_bad_rows()


def _answer(source: FromWorker | FromFile, question: _Question) -> None:
    form, weeks_ago = question.form, question.weeks_ago
    least = least_messages(question.min_messages, question.category)
    if question.player:
        ages = range(KEPT_WEEKS if question.trend else 1)
        weeks = [source.player(question.player, weeks_ago + age) for age in reversed(ages)]
        title = question.player if question.trend else output.week(weeks[0]["until"])
        output.write_players(title, weeks, form, by_week=question.trend)
    elif question.daily:
        output.write_days(source.days(), form)
    elif question.histogram:
        output.write_histogram(source.summary(weeks_ago, least), least, form)
    elif question.categories:
        output.write_categories(source.summary(weeks_ago, least), form)
    elif form == "table" or question.top or question.category:
        ranking = source.ranking(weeks_ago, least, question.top or _TOP, question.category)
        title = f"Ranked by the lower bound of the {question.category or 'toxic'} share, "
        output.write_players(title + output.week(ranking["until"]), ranking["players"], form)
        unlisted = ranking["total"] - len(ranking["players"])
        if unlisted and (form == "table" or not question.top):
            click.echo(f"{unlisted:,} more are not shown: see --top.", err=True)
        if not ranking["players"]:
            who = f"Nobody with {question.category} offences" if question.category else "Nobody"
            remedy = " Try --min-messages 1." if least > 1 else ""
            click.echo(f"{who} has {max(least, 1)} or more messages that week.{remedy}", err=True)
    else:
        output.export_players(source.everyone(weeks_ago, question.min_messages or 0), form)


def _time(text: str, date_order: DateOrder | None) -> int:
    if text.lower() == "now":
        return now_ms()
    try:
        time = TimeReader(date_order).read(text)
    except UserError as error:
        raise click.BadParameter(str(error).replace("sent_at ", ""), param_hint="--until") from None
    if time <= MAX_CLOCK_MS:
        raise click.BadParameter("should be a date or a time", param_hint="--until")
    bare_date = time % DAY_MS == 0 and ":" not in text and not text.isdigit()
    return time + DAY_MS - 1 if bare_date else time


def _refuse_file_as_player(player: str | None) -> None:
    """A worker would answer with zeros, which could pass for the file's counts."""
    if player and player.lower().endswith(_FILE_ENDINGS) and os.access(player, os.F_OK):
        raise click.UsageError(
            f"{player!r} is a file here. Count it with --file. "
            "If it is a player's id, run this in another directory."
        )


def _counted(records: Iterable[dict[str, Any]], progress: Progress) -> Iterator[dict[str, Any]]:
    for record in records:
        progress.advance(1)
        yield record


def _default_end(recount: Recount) -> int:
    """Now, unless the file has nothing in this week. What the week leaves out is said."""
    now = now_ms()
    hours = window(now)
    within = Counter(time // HOUR_MS in hours for time in recount.times())
    if not within[False]:
        return now
    first, last = min(recount.times()), max(recount.times())
    span = f"The file runs from {output.moment(first)} to {output.moment(last)} UTC."
    if within[True]:
        left_out = (
            f"{within[False]:,} of its {within.total():,} messages are outside the last 7 days"
        )
        click.echo(f"{span} {left_out}: see --until.", err=True)
        return now
    click.echo(f"{span} It has nothing in the last 7 days, so weeks end where it ends.", err=True)
    return last
