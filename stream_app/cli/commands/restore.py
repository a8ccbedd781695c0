"""`matchwarden restore`."""

import asyncio
from pathlib import Path

import click

from stream_app.cli.options.declaring import option
from stream_app.cli.options.kafka import kafka_options, topic_options
from stream_app.kafka.faust.client import repair_client
from stream_app.kafka.settings import KafkaSettings, WorkerSettings
from stream_app.worker.backups import restore


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@option("--resume", is_flag=True, help="Go on in the same chat topic from where the backup was.")
@topic_options
@kafka_options
def command(
    file: Path, resume: bool, partitions: int | None, replication: int | None, kafka: KafkaSettings
) -> None:
    """Make a new deployment, with any number of partitions, from the backup FILE.

    Start its workers afterwards.
    """
    repair_client()
    settings = WorkerSettings(Path(), partitions, replication)
    size = asyncio.run(restore(kafka, settings, file, resume=resume))
    click.echo(f"Restored {kafka.prefix}, with {size} partitions. Start its workers, and erase")
    click.echo("again every player who was erased after the backup was made.")
