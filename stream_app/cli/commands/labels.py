"""`matchwarden labels`."""

import sys
from collections.abc import Iterator

import click
import msgspec

from stream_app.cli.options.client import client_options
from stream_app.contract.cases import Case
from stream_app.ledger.labels import labelled_log
from stream_app.text.escaping import json_lines
from stream_app.web.client import Client
from stream_app.web.inputs import MAX_CASES


@click.command()
@client_options
def command(client: Client) -> None:
    """Write moderators' corrections as JSON Lines that `train` and `evaluate` read.

    A corrected line has the label 1 (toxic) or 0. The lines of its context have none.
    """
    cases = [*_cases(client, "confirmed"), *_cases(client, "overturned")]
    labels = lines = 0
    for row in labelled_log(cases):
        sys.stdout.buffer.write(json_lines([row]))
        labels += row["label"] is not None
        lines += 1
    sys.stdout.flush()
    click.echo(f"Labelled lines: {labels:,}. Lines of context: {lines - labels:,}.", err=True)
    if textless := len(cases) - labels:
        click.echo(
            f"Corrections left out, since no text is stored for unflagged lines: {textless:,}.",
            err=True,
        )


def _cases(client: Client, state: str) -> Iterator[Case]:
    before = None
    while True:
        page = client.ask("GET", "/v1/verdicts", state=state, before=before, limit=MAX_CASES)
        yield from msgspec.convert(page["cases"], list[Case])
        if not (before := page["next"]):
            return
