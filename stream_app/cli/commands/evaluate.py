"""`matchwarden evaluate`."""

from pathlib import Path

import click
from rich import box
from rich.console import Console
from rich.table import Table

from stream_app.chatlogs.chatlog import LogOptions
from stream_app.chatlogs.labelled import read_labelled
from stream_app.cli.options.declaring import option
from stream_app.cli.options.log import LOG_FILE, log_options
from stream_app.cli.options.model import model_options
from stream_app.cli.terminal import Progress
from stream_app.clock import now_ms
from stream_app.contract.errors import UserError
from stream_app.contract.verdicts import Verdict
from stream_app.evaluation.page import page
from stream_app.evaluation.report import Report, Said, build_report
from stream_app.evaluation.tables import caption, mistakes, summary, tables
from stream_app.moderation.loading import ModeratorSettings, load_moderator
from stream_app.text.escaping import json_lines, printable

_BATCH = 1024
_CONTEXT_LINES = 3
_OUTPUT = click.Path(dir_okay=False, writable=True, allow_dash=True, path_type=Path)
_STDOUT = Path("-")


@click.command("evaluate")
@click.argument("file", type=LOG_FILE)
@option(
    "--precision",
    type=click.FloatRange(0, 1, min_open=True),
    default=0.9,
    help="Find the thresholds that give this precision.",
)
@option("--errors", type=click.IntRange(min=0), default=5, help="Worst errors to show, each way.")
@option("--json", "json_path", type=_OUTPUT, help="Write the report as JSON; - prints it instead.")
@option("--html", "html_path", type=_OUTPUT, help="Write the report as a page with plots.")
@log_options
@model_options
def command(
    file: Path,
    precision: float,
    errors: int,
    json_path: Path | None,
    html_path: Path | None,
    log_options: LogOptions,
    moderator: ModeratorSettings,
) -> None:
    """Measure a model and a policy on FILE, a chat log with a `label` column: 1 toxic, 0 clean.

    A row with an empty label is context only. Columns `category` and `context_dependent` break
    the figures down. A column `present_filter`, with 1 where your own filter flagged the line,
    sets that filter beside this model.
    """
    outputs = [path for path in (json_path, html_path) if path]
    _check_outputs(outputs, file)
    loaded = load_moderator(moderator)
    examples, bad_rows = read_labelled(file, log_options, loaded.policy)
    verdicts: list[Verdict] = []
    with Progress("lines judged") as progress:
        list(progress.good_rows(bad_rows))
        for start in range(0, len(examples), _BATCH):
            batch = [example.utterance for example in examples[start : start + _BATCH]]
            verdicts += loaded.judge(batch, now_ms())
            progress.advance(len(batch))
    report = build_report(
        examples, verdicts, precision=precision, errors=errors, bad_rows=len(bad_rows)
    )
    if _STDOUT not in outputs:
        _show(report)
    if json_path:
        _write(json_path, json_lines([report]))
    if html_path:
        _write(html_path, page(report).encode())
    progress.fail_on_bad_rows()


def _check_outputs(outputs: list[Path], file: Path) -> None:
    if len({path.resolve() for path in outputs}) < len(outputs):
        raise UserError("--json and --html name the same file.")
    for path in outputs:
        if not path.parent.is_dir():
            raise UserError(f"Cannot write {path}: there is no folder {path.parent}.")
        if path.exists() and file.exists() and path.samefile(file):
            raise UserError(f"Writing the report to {path} would replace the log.")


def _write(path: Path, content: bytes) -> None:
    try:
        with click.open_file(path, "wb") as output:
            output.write(content)
    except OSError as error:
        raise UserError(f"Cannot write {path}: {error.strerror}.") from None


def _show(report: Report) -> None:
    # Chat and ids must stay text.
    console = Console(markup=False, emoji=False, highlight=False)
    if not console.is_terminal:
        console.width = 120
    for line in summary(report):
        console.print(printable(line))
    for title, header, rows, note in tables(report):
        console.print(f"\n{title}", style="bold")
        table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for row in rows:
            table.add_row(*map(printable, row))
        console.print(table)
        if note:
            console.print(note, style="dim")
    for title, found in mistakes(report).items():
        console.print(f"\n{title}", style="bold")
        for mistake in found:
            console.print(f"\n{printable(caption(mistake))}")
            for said in mistake["context"][-_CONTEXT_LINES:]:
                console.print(f"    {_said(said)}", style="dim")
            console.print(f"  > {_said(mistake)}")


def _said(line: Said) -> str:
    text = line["text"]
    return printable(f"{line['player_id']}: {text[:300]}{'...' if len(text) > 300 else ''}")
