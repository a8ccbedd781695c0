"""`matchwarden backup`."""

import asyncio
from pathlib import Path

import click

from stream_app.cli.options.kafka import kafka_options
from stream_app.kafka.faust.client import repair_client
from stream_app.kafka.settings import KafkaSettings
from stream_app.worker.backups import back_up


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@kafka_options
def command(file: Path, kafka: KafkaSettings) -> None:
    """Copy a deployment's counts, cases, sanctions, erasures and policies from Kafka to FILE.

    The workers can go on meanwhile. FILE holds chat, and no later erasure reaches it.
    """
    repair_client()
    rows = asyncio.run(back_up(kafka, file))
    click.echo(f"Wrote {rows:,} rows to {file}.")
