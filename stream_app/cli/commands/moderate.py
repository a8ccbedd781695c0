"""`matchwarden moderate`."""

import sys
from dataclasses import replace
from pathlib import Path

import click

from stream_app.chatlogs.batches import Batches
from stream_app.chatlogs.chatlog import LogOptions, read_log
from stream_app.chatlogs.jobs import start_jobs
from stream_app.chatlogs.lines import name_of
from stream_app.cli.options.declaring import option
from stream_app.cli.options.log import LOG_FILE, log_options
from stream_app.cli.options.model import model_options
from stream_app.cli.terminal import Progress
from stream_app.contract.errors import UserError
from stream_app.cores import MOST_CORES, cores
from stream_app.garbage import collect_rarely
from stream_app.moderation.loading import ModeratorSettings, load_moderator

# The encoder runs once for each length of line in a batch, so a larger one costs less a line.
_BATCH_A_JOB = 4096
# A smaller file is judged sooner than more jobs would start and end.
_BRIEF_BYTES = 16 * 1024


@click.command("moderate")
@click.argument("file", type=LOG_FILE)
@log_options
@model_options
@option(
    "--jobs",
    type=click.IntRange(1, 64),
    show_default=f"one a core, up to {MOST_CORES}",
    help="Processes that share the log's matches.",
)
def command(
    file: Path, log_options: LogOptions, moderator: ModeratorSettings, jobs: int | None
) -> None:
    """Judge a chat log without a broker, and write one verdict a line as JSON.

    FILE is CSV, JSON, Parquet or a spreadsheet, or - for standard input. A row that cannot be
    read is reported on standard error, and makes the exit status 1.
    """
    # Its jobs already take a core each.
    moderator = replace(moderator, threads=moderator.threads or 1)
    brief = not jobs and file.is_file() and file.stat().st_size < _BRIEF_BYTES
    jobs = 1 if brief else _jobs(jobs, moderator)
    loaded = load_moderator(moderator, brief=brief)
    collect_rarely()

    def write(verdicts: list[bytes]) -> None:
        _write_out(b"".join(verdicts))
        progress.advance(len(verdicts))

    with Progress("lines judged") as progress, start_jobs(loaded, jobs, write) as running:
        batches = Batches(jobs * _BATCH_A_JOB, running.submit, running.drain)
        rows = progress.good_rows(read_log(file, log_options, on_idle=batches.flush))
        batches.consume(row.event for row in rows)
    progress.fail_on_bad_rows()
    if not progress.done:
        progress.note(f"{name_of(file)} holds no chat")


def _write_out(verdicts: bytes) -> None:
    try:
        # Not sys.stdout.buffer, which with PYTHONUNBUFFERED may write only a part.
        with open(sys.stdout.fileno(), "wb", closefd=False) as output:
            output.write(verdicts)
    except BrokenPipeError:
        raise  # click ends quietly.
    except OSError as error:
        raise UserError(f"cannot write the verdicts: {error.strerror}") from None


def _jobs(asked: int | None, moderator: ModeratorSettings) -> int:
    if not moderator.can_fork:
        if asked not in (None, 1):
            raise click.UsageError("--jobs needs --threads 1 and --backend onnx.")
        return 1
    return asked or cores()
