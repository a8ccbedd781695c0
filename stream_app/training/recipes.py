"""A recipe is a TOML file. Its `method` chooses the trainer, which validates the other keys."""

import tomllib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ValidationError

from stream_app.contract.errors import UserError, describe
from stream_app.inference.bundle import MODELS, check_destination
from stream_app.inference.extras import train_extra

if TYPE_CHECKING:
    from stream_app.chatlogs.chatlog import LogOptions

RECIPES = MODELS / "recipes"

# Each module has `Recipe`, a subclass of Settings, and `train(recipe, run)`, which checks its
# inputs before any long work.
_METHODS = {
    "conversation": "stream_app.training.conversation.method",
    "teacher": "stream_app.training.teacher.method",
    "distil": "stream_app.training.teacher.distilling",
    "languages": "stream_app.training.conversation.language_fitting",
    "finetune": "stream_app.training.conversation.finetune",
    "choose": "stream_app.training.experiments.choose",
    "compare": "stream_app.training.experiments.compare",
    "proactive": "stream_app.training.proactive.method",
    "proactive-grid": "stream_app.training.experiments.proactive_grid",
    "proactive-propensity": "stream_app.training.experiments.proactive_propensity",
    "histories": "stream_app.training.experiments.histories",
    "brar": "stream_app.training.brar.method",
    "brar-ablation": "stream_app.training.experiments.brar_ablation",
}


class Settings(BaseModel, frozen=True, extra="forbid"):
    """The base of every recipe and of its tables, so that a misspelt key is refused."""


@dataclass(frozen=True)
class Run:
    """What the command line adds to a recipe."""

    # Where the bundle goes.
    out: Path
    # Checkpoints and reports. A run that finds its own checkpoint here resumes from it.
    work: Path
    # The public corpora.
    data: Path | None = None
    # A studio's labelled log, its unlabelled chat, and how to read both.
    log: Path | None = None
    unlabelled: Path | None = None
    log_options: "LogOptions | None" = None
    # The bundle to start from. None is the shipped one.
    model: Path | None = None
    device: str = "cpu"
    threads: int = 1
    # Takes a line of progress.
    say: Callable[[str], None] = lambda line: None

    def corpora(self) -> Path:
        if self.data is None:
            raise UserError("This recipe reads the public corpora. Name their folder with --data.")
        return self.data


def train(recipe: str | Path, run: Run, overrides: Sequence[str] = ()) -> None:
    """Run a recipe file, or a shipped recipe by its name, with `KEY=VALUE` overrides."""
    fields = _read(recipe)
    for override in overrides:
        _override(fields, override)
    name = fields.pop("method", None)
    if not isinstance(name, str) or name not in _METHODS:
        raise UserError(f"{recipe}: method: should be one of {', '.join(_METHODS)}")
    check_destination(run.out)
    with train_extra("Training"):
        import torch

        from stream_app.inference.torch_device import open_device

        method = import_module(_METHODS[name])
        try:
            settings = method.Recipe.model_validate(fields)
        except ValidationError as error:
            raise UserError(f"{recipe}: {describe(error)}") from None
        open_device(run.device)
        torch.set_num_threads(run.threads)
        try:
            for folder in (run.work, run.out.parent):
                folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise UserError(f"Cannot create {error.filename}: {error.strerror}.") from None
        method.train(settings, run)


def _read(recipe: str | Path) -> dict[str, Any]:
    shipped = {path.stem: path for path in sorted(RECIPES.glob("*.toml"))}
    path = Path(recipe) if Path(recipe).is_file() else shipped.get(str(recipe))
    if path is None:
        raise UserError(f"{recipe} is neither a file nor one of: {', '.join(shipped)}.")
    try:
        return tomllib.loads(path.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise UserError(f"{recipe} is not a TOML recipe: {error}") from None


def _override(fields: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    *tables, name = key.strip().split(".")
    if not equals or not name:
        raise UserError(f"--set {override}: should be KEY=VALUE, such as seed=2")
    for table in tables:
        fields = fields.setdefault(table, {})
        if not isinstance(fields, dict):
            raise UserError(f"--set {override}: {table} is not a table")
    try:
        fields[name] = tomllib.loads(f"value = {text}")["value"]
    except tomllib.TOMLDecodeError:
        fields[name] = text  # A bare word, whose quotes the shell took.
