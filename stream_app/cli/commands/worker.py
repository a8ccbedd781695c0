"""`matchwarden worker`"""

from pathlib import Path
from typing import Any, Literal

import click

from stream_app.chatlogs.columns import Column
from stream_app.cli.options.declaring import option
from stream_app.cli.options.kafka import kafka_options, topic_options
from stream_app.cli.options.log import COLUMN_OPTION
from stream_app.cli.options.model import model_options
from stream_app.cli.options.web import web_options
from stream_app.contract.roles import ROLES, RoleName
from stream_app.judging.admit import Records
from stream_app.kafka.registry import Registry
from stream_app.kafka.settings import KafkaSettings, WorkerSettings
from stream_app.moderation.loading import ModeratorSettings
from stream_app.web.settings import WebSettings
from stream_app.worker.records import StudioRecords
from stream_app.worker.run import run_worker

_POSITIVE = click.FloatRange(min=0, min_open=True)


@click.command()
@kafka_options
@web_options
@option(
    "--role",
    type=click.Choice(["all", *ROLES]),
    default="all",
    help="Judging publishes verdicts, and the ledger counts them. Each is a process.",
)
@option(
    "--data-dir",
    type=click.Path(file_okay=False, path_type=Path),
    show_default="matchwarden-data/worker-PORT",
    help="This worker's copy of its tables. Kafka can rebuild it.",
)
@option(
    "--read-from",
    type=click.Choice(["start", "now"]),
    default=WorkerSettings.read_from,
    help="Where a new deployment begins to read the chat topic.",
)
@topic_options
@option(
    "--standbys",
    type=click.IntRange(min=0),
    default=WorkerSettings.standbys,
    help="Other workers that keep a copy of each partition, to take over without recovering it.",
)
@option(
    "--context-hours",
    type=_POSITIVE,
    default=WorkerSettings.context_hours,
    help="How long a repeated message is kept out of its match's context.",
)
@option(
    "--moderate-timeout",
    type=_POSITIVE,
    default=WorkerSettings.moderate_timeout,
    help="Seconds after which POST /v1/moderate answers 503.",
)
@option(
    "--stall-timeout",
    type=_POSITIVE,
    default=WorkerSettings.stall_timeout,
    help="Seconds without progress after which the worker exits.",
)
@COLUMN_OPTION
@option("--schema-registry", metavar="URL", help="For Avro or Protobuf in Confluent's framing.")
@option("--schema-registry-login", metavar="USER:PASSWORD", help="Prefer the variable.")
@model_options
def command(
    kafka: KafkaSettings,
    web: WebSettings,
    moderator: ModeratorSettings,
    role: RoleName | Literal["all"],
    data_dir: Path | None,
    column: tuple[Column, ...],
    schema_registry: str | None,
    schema_registry_login: str | None,
    **deployment: Any,
) -> None:
    """Run the service. Start more, with the same brokers and prefix, for more capacity."""
    data_dir = data_dir or Path("matchwarden-data", f"worker-{web.port}")
    settings = WorkerSettings(data_dir.absolute(), **deployment)
    registry = Registry(schema_registry, schema_registry_login) if schema_registry else None
    records = StudioRecords(column, registry) if column or registry else Records()
    run_worker(ROLES if role == "all" else [role], kafka, settings, web, moderator, records)
