"""`matchwarden moderate`."""

import sys
from pathlib import Path

import click

from stream_app.cli.log_options import LOG_FILE, log_options
from stream_app.cli.model_options import model_options
from stream_app.cli.terminal import Progress
from stream_app.clock import now_ms
from stream_app.domain.context import Utterance
from stream_app.domain.escaping import json_lines
from stream_app.inference.moderator import ModeratorSettings, load_moderator
from stream_app.offline.batches import Batches
from stream_app.offline.chatlog import LogOptions, read_log
from stream_app.offline.lines import name_of
from stream_app.offline.moderation import utterances

_BATCH = 2048


@click.command("moderate")
@click.argument("file", type=LOG_FILE)
@log_options
@model_options
def command(file: Path, log_options: LogOptions, moderator: ModeratorSettings) -> None:
    """Judge a chat log without a broker, and write one verdict a line as JSON.

    FILE is CSV or JSON Lines, gzipped or not, or - for standard input. A row that cannot be read
    is reported on standard error, and makes the exit status 1.
    """
    judge = load_moderator(moderator).judge

    def answer(batch: list[Utterance]) -> None:
        sys.stdout.buffer.write(json_lines(judge(batch, now_ms())))
        sys.stdout.buffer.flush()
        progress.advance(len(batch))

    with Progress("lines judged") as progress:
        batches = Batches(_BATCH, answer)
        rows = progress.good_rows(read_log(file, log_options, on_idle=batches.flush))
        batches.consume(utterances(row.event for row in rows))
    progress.fail_on_bad_rows()
    if not progress.done:
        progress.note(f"{name_of(file)} holds no chat")
