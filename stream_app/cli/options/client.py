"""The options of every command that asks a worker."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click
from pydantic import TypeAdapter, ValidationError

from stream_app.cli.options.declaring import option, options
from stream_app.contract.errors import describe
from stream_app.contract.events import Id
from stream_app.web.client import Client
from stream_app.web.settings import DEFAULT_PORT, TOKEN, base_url


def client_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command `client: Client`."""

    @options(
        option("--url", default=f"http://127.0.0.1:{DEFAULT_PORT}", help="Any worker."),
        option("--token", help="If the workers have tokens. Prefer the variable."),
        option(
            "--wait",
            type=click.FloatRange(0),
            default=30,
            metavar="SECONDS",
            help="How long to keep trying while workers start or rebalance.",
        ),
    )
    @wraps(command)
    def with_client(url: str, token: str | None, wait: float, **others: Any) -> Any:
        if token and not TOKEN.fullmatch(token := token.strip()):
            raise click.BadParameter(
                "should be 16 or more ASCII characters without spaces", param_hint="--token"
            )
        return command(client=Client(base_url(url), token, wait), **others)

    return with_client


def player_id(context: click.Context, parameter: click.Parameter, value: str | None) -> str | None:
    """Validates a PLAYER argument."""
    try:
        return None if value is None else TypeAdapter(Id).validate_python(value)
    except ValidationError as error:
        raise click.BadParameter(describe(error)) from None
