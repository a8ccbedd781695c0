"""The options of every command that judges chat."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click

from stream_app.cli.options.declaring import option, options
from stream_app.cores import MOST_CORES
from stream_app.inference.scorers import BACKENDS
from stream_app.moderation.loading import ModeratorSettings


def model_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Hands the command `moderator: ModeratorSettings`."""

    @options(
        option(
            "--model",
            type=click.Path(path_type=Path),
            metavar="DIR",
            help="A model bundle. By default, the shipped one.",
        ),
        option(
            "--policy",
            default="default",
            metavar="NAME|FILE",
            help="default, strict, mature, children, or a TOML file.",
        ),
        option("--tags", is_flag=True, help="Add each word's BRAR tag to verdicts."),
        option("--backend", type=click.Choice(BACKENDS), default="onnx", help="Runs the model."),
        option("--device", default="cpu", help="cpu, or with --backend torch: cuda, cuda:1..."),
        option(
            "--threads",
            type=click.IntRange(min=1),
            show_default=f"one a core, up to {MOST_CORES}; 1 for moderate",
            help="CPU threads for the model.",
        ),
    )
    @wraps(command)
    def with_settings(
        model: Path | None,
        policy: str,
        tags: bool,
        backend: str,
        device: str,
        threads: int | None,
        **others: Any,
    ) -> Any:
        moderator = ModeratorSettings(model, policy, tags, backend, device, threads)
        return command(moderator=moderator, **others)

    return with_settings
