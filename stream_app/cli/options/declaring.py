"""How every command declares its options."""

from collections.abc import Callable
from typing import Any, TypeVar

import click

F = TypeVar("F", bound=Callable[..., Any])


class _Option(click.Option):
    def resolve_envvar_value(self, ctx: click.Context) -> str | None:
        # Kubernetes sets MATCHWARDEN_PORT=tcp://... in every pod beside a Service of that name.
        value = super().resolve_envvar_value(ctx)
        return None if self.name == "port" and "://" in (value or "") else value


def option(flag: str, *names: str, **settings: Any) -> Callable[[F], F]:
    """A click option that is also a variable: `--data-dir` is `MATCHWARDEN_DATA_DIR`."""
    variable = "MATCHWARDEN_" + flag.split("/")[0].removeprefix("--").replace("-", "_").upper()
    settings.setdefault("show_default", True)
    return click.option(flag, *names, cls=_Option, envvar=variable, show_envvar=True, **settings)


def options(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """Several options that commands share, in the order given."""

    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate
