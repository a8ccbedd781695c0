"""`matchwarden names`."""

from collections.abc import Iterator

import click
from msgspec.structs import asdict

from stream_app.chatlogs.lines import STANDARD_INPUT, read_lines
from stream_app.chatlogs.raw import DEFAULT_ENCODING, UNDECODED, BadRow
from stream_app.cli.options.declaring import option
from stream_app.cli.options.model import model_options
from stream_app.cli.terminal import Progress
from stream_app.contract.errors import UserError
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.moderation.names import check_name, judge_names
from stream_app.text.escaping import json_lines

_BATCH = 512


@click.command("names")
@click.argument("names", nargs=-1)
@option("--game", help="Judge by this game's rules.")
@model_options
def command(names: tuple[str, ...], game: str | None, moderator: ModeratorSettings) -> None:
    """Judge players' and guilds' names, and write one line of JSON for each.

    With no NAMES, each line of standard input is a name. One that cannot be judged is reported on
    standard error, and makes the exit status 1.
    """
    loaded, waiting = load_moderator(moderator), list[str]()

    def flush() -> None:
        judged = zip(waiting, judge_names(loaded, waiting, game), strict=True)
        click.echo(json_lines({"name": name, **asdict(each)} for name, each in judged), nl=False)
        progress.advance(len(waiting))
        waiting.clear()

    piped = read_lines(STANDARD_INPUT, DEFAULT_ENCODING, flush)
    filled = ((number, line.strip()) for number, line in piped if line.strip())
    with Progress("names judged") as progress:
        for name in progress.good_rows(_checked(enumerate(names, 1) if names else filled)):
            waiting.append(name)
            if len(waiting) == _BATCH:
                flush()
        flush()
    progress.fail_on_bad_rows()


def _checked(names: Iterator[tuple[int, str]]) -> Iterator[str | BadRow]:
    for number, name in names:
        try:
            check_name(name)
        except UserError as error:
            yield BadRow(number, str(error))
        else:
            yield BadRow(number, "It is not UTF-8 text.") if UNDECODED.search(name) else name
