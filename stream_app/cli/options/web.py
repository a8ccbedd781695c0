"""The options of a worker's HTTP side."""

from collections.abc import Callable
from functools import wraps
from typing import Any, get_args

import click

from stream_app.cli.options.declaring import option, options
from stream_app.web.settings import DEFAULT_PORT, Scope, WebSettings


def _token(scope: str, allows: str) -> Callable[[Any], Any]:
    return option(
        f"--{scope}-token",
        multiple=True,
        metavar="TOKEN",
        help=f"May {allows}. Repeatable. Prefer the variable, which `ps` does not show.",
    )


def web_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command `web: WebSettings`."""

    @options(
        option("--host", default="127.0.0.1", help="Listen here. Beyond loopback, set tokens."),
        option("--port", type=click.IntRange(1, 65535), default=DEFAULT_PORT, help="HTTP port."),
        option(
            "--advertised-url",
            metavar="URL",
            help="Where other workers reach this one. By default, its host and port.",
        ),
        _token("moderate", "have lines judged"),
        _token("read", "read propensities and evidence"),
        _token("correct", "read, decide and erase, under any name"),
        option(
            "--moderator-token",
            multiple=True,
            metavar="NAME:TOKEN",
            help="May read and decide, under this name alone. Repeatable.",
        ),
        _token("erase", "erase players"),
        _token("policy", "change the policy"),
    )
    @wraps(command)
    def with_settings(
        host: str,
        port: int,
        advertised_url: str | None,
        moderator_token: tuple[str, ...],
        **others: Any,
    ) -> Any:
        tokens = {scope: others.pop(f"{scope}_token") for scope in get_args(Scope)}
        web = WebSettings(host, port, advertised_url, tokens, moderator_token)
        return command(web=web, **others)

    return with_settings
