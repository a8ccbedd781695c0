"""`matchwarden train`."""

from functools import partial
from pathlib import Path

import click

from stream_app.chatlogs.chatlog import LogOptions
from stream_app.cli.options.declaring import option
from stream_app.cli.options.log import log_options
from stream_app.garbage import collect_rarely
from stream_app.training.recipes import Run, train

_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
_FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


@click.command("train")
@click.argument("recipe")
@option("--data", type=_FOLDER, help="The folder of public corpora.")
@option("--log", type=_FILE, help="Your own chat log, with a `label` column.")
@option("--unlabelled", type=_FILE, help="Your own chat log, for recipes that pretrain.")
@option("--model", type=_FOLDER, help="The model to start from.  [default: the shipped one]")
@option("--out", type=Path, help="Where the model goes.  [default: runs/RECIPE/model]")
@option("--work", type=Path, help="Where checkpoints go.  [default: runs/RECIPE]")
@option("--set", "overrides", multiple=True, metavar="KEY=VALUE", help="Change a recipe's key.")
@option("--device", default="cpu", help="cpu, cuda or cuda:N.")
@option("--threads", type=click.IntRange(min=1), default=1, help="CPU threads.")
@log_options
def command(
    recipe: str,
    data: Path | None,
    log: Path | None,
    unlabelled: Path | None,
    model: Path | None,
    out: Path | None,
    work: Path | None,
    overrides: tuple[str, ...],
    device: str,
    threads: int,
    log_options: LogOptions,
) -> None:
    """Train a model from RECIPE: a TOML file, or the name of a shipped one.

    `finetune --log FILE` adapts the shipped model to your labels, and `default --data DIR`
    rebuilds it. A run that was interrupted resumes when you start it again.
    """
    work = work or Path("runs", Path(recipe).stem)
    run = Run(
        out=out or work / "model",
        work=work,
        data=data,
        log=log,
        unlabelled=unlabelled,
        log_options=log_options,
        model=model,
        device=device,
        threads=threads,
        say=partial(click.echo, err=True),
    )
    collect_rarely()
    train(recipe, run, overrides)
