"""`matchwarden broker`."""

import time
from contextlib import suppress
from pathlib import Path

import click

from stream_app.cli.options.declaring import option
from stream_app.contract.errors import UserError
from stream_app.local.broker import Broker
from stream_app.local.child import interrupt_on_signals


@click.command("broker")
@option("--port", type=click.IntRange(1, 65535), default=9092, help="The port for clients.")
@option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    default="matchwarden-data/broker",
    help="Where topics are kept between runs. Each broker needs its own.",
)
def command(port: int, data_dir: Path) -> None:
    """Run a single-node Apache Kafka on loopback, until Ctrl-C."""
    interrupt_on_signals()
    with suppress(KeyboardInterrupt), Broker(data_dir, port) as broker:
        click.echo(f"Kafka is ready on {broker.address}. Ctrl-C stops it.")
        while broker.running:
            time.sleep(0.2)
        raise UserError(f"Kafka stopped unexpectedly (see {broker.log})")
