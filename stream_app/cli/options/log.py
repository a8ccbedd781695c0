"""The options of every command that reads a chat log."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, get_args

import click

from stream_app.chatlogs.chatlog import LogOptions
from stream_app.chatlogs.columns import Column, parse_column
from stream_app.chatlogs.delimited import Quoting
from stream_app.chatlogs.raw import DEFAULT_ENCODING
from stream_app.chatlogs.times import MAX_CLOCK_MS, DateOrder, TimeReader
from stream_app.cli.options.declaring import option, options
from stream_app.clock import now_ms
from stream_app.contract.errors import UserError

LOG_FILE = click.Path(exists=True, dir_okay=False, allow_dash=True, path_type=Path)


def _columns(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    try:
        return tuple(map(parse_column, texts))
    except UserError as error:
        raise click.BadParameter(str(error)) from None


COLUMN_OPTION = option(
    "--column",
    multiple=True,
    callback=_columns,
    metavar="FIELD=SOURCE",
    help="Fill a field from a header (text=msg), a template (player_id={match}:{slot}; "
    "{row} counts the rows), a fixed value (game:=dota2) or translated values "
    "(team=slot[0..4=radiant,*=dire]). Repeat it for each field.",
)


def log_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command one argument, `log_options: LogOptions`."""

    @options(
        COLUMN_OPTION,
        option(
            "--start",
            metavar="TIME",
            help="When match clocks read zero, and the time of rows that have none: a date or now.",
        ),
        option("--sort", is_flag=True, help="Put the rows in time order first."),
        option(
            "--date-order",
            type=click.Choice(["dmy", "mdy"]),
            help="How to read a date such as 03/04/2026.",
        ),
        option("--encoding", default="utf-8", help="The log's encoding, such as cp1251 or utf-16."),
        option(
            "--quoting",
            type=click.Choice(get_args(Quoting)),
            default="csv",
            help="none: a quote is only a character. backslash: escapes, as MySQL writes them.",
        ),
    )
    @wraps(command)
    def with_log_options(
        *,
        column: tuple[Column, ...],
        start: str | None,
        sort: bool,
        date_order: DateOrder | None,
        encoding: str,
        quoting: Quoting,
        **others: Any,
    ) -> Any:
        start_ms = None if start is None else _start(start, date_order)
        settings = LogOptions(column, start_ms, sort, date_order, encoding_of(encoding), quoting)
        return command(log_options=settings, **others)

    return with_log_options


def _start(text: str, date_order: DateOrder | None) -> int:
    if text.lower() == "now":
        return now_ms()
    try:
        if (start := TimeReader(date_order).read(text)) > MAX_CLOCK_MS:
            return start
    except UserError:
        pass
    raise click.BadParameter(
        "should be now, or a time such as 2026-03-04T18:00Z", None, None, "--start"
    )


def encoding_of(name: str) -> str:
    try:
        # However it is spelled, UTF-8 may start with a byte-order mark.
        return DEFAULT_ENCODING if "é".encode(name, "replace") == "é".encode() else name
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding", param_hint="--encoding") from None
