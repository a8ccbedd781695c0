"""The options of every command that talks to Kafka."""

from collections.abc import Callable
from dataclasses import fields
from functools import wraps
from pathlib import Path
from typing import Any

import click

from stream_app.cli.options.declaring import option, options
from stream_app.kafka.settings import DEFAULT_PARTITIONS, KafkaSettings

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_MECHANISMS = click.Choice(
    ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"], case_sensitive=False
)

_declare = options(
    option("--brokers", default=KafkaSettings.brokers, help="HOST:PORT, separated by commas."),
    option("--prefix", default=KafkaSettings.prefix, help="Names our topics and consumer group."),
    option("--chat-topic", show_default="PREFIX.chat", help="The topic that carries chat."),
    option("--tls", is_flag=True, help="Connect with TLS. The TLS files imply it."),
    option("--tls-ca", type=_FILE, help="PEM certificates to trust, in place of the system's."),
    option("--tls-cert", type=_FILE, help="PEM client certificate."),
    option("--tls-key", type=_FILE, help="PEM key of the client certificate."),
    option("--sasl-mechanism", type=_MECHANISMS),
    option("--sasl-username", help="With --sasl-token-url, the client's id."),
    option("--sasl-password", help="Prefer the variable: other users can see arguments."),
    option("--sasl-token-url", metavar="URL", help="For OAUTHBEARER: an OIDC token endpoint."),
    option("--sasl-scope", help="The scope that it is asked for."),
    option("--sasl-token-function", metavar="MODULE:FUNCTION", help="Or what returns a token."),
    option(
        "--compression",
        type=click.Choice(["snappy", "gzip", "lz4", "zstd", "none"]),
        default=KafkaSettings.compression,
        help="Of what we write.",
    ),
)

topic_options = options(
    option(
        "--partitions",
        type=click.IntRange(min=1),
        show_default=str(DEFAULT_PARTITIONS),
        help="Of new topics: the most workers that can share the load.",
    ),
    option(
        "--replication",
        type=click.IntRange(min=1),
        show_default="3, or as many as there are brokers",
        help="Copies of each new topic.",
    ),
)


def kafka_options(command: Callable[..., None]) -> Callable[..., None]:
    """Hands the command one argument, `kafka`."""

    @_declare
    @wraps(command)
    def with_kafka(**arguments: Any) -> None:
        given = {field.name: arguments.pop(field.name) for field in fields(KafkaSettings)}
        command(kafka=KafkaSettings(**given), **arguments)

    return with_kafka
