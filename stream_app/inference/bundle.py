"""A model on disk: a folder of files, and a manifest that names and checksums them."""

import hashlib
import shutil
import tempfile
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import orjson
from pydantic import BaseModel, ValidationError

from stream_app.contract.errors import UserError, describe
from stream_app.cores import cores

FORMAT_VERSION = 2
MANIFEST = "manifest.json"

_PACKAGE = Path(__file__).parents[1]
# A wheel holds `models` inside the package; a checkout holds it beside the package.
MODELS = _PACKAGE / "models" if (_PACKAGE / "models").is_dir() else _PACKAGE.parent / "models"


class Manifest(BaseModel, frozen=True):
    format_version: int
    name: str
    # Chooses the scorer.
    family: str
    # The categories that the model assesses.
    categories: list[str]
    # Decision thresholds that training chose, such as `toxicity`.
    thresholds: dict[str, float]
    # The scripts that the model learned, by their Unicode names.
    scripts: list[str]
    # The languages that it judges, by their ISO 639 codes. Empty if it cannot tell them apart.
    languages: list[str] = []
    # The family's own settings.
    settings: dict[str, Any]
    # How the model was made: its recipe, and what was measured on dev lines.
    training: dict[str, Any]
    # Each file's SHA-256.
    files: dict[str, str]


@dataclass(frozen=True)
class Bundle:
    path: Path
    manifest: Manifest

    @property
    def version(self) -> str:
        """Names the model in verdicts. It changes whenever a file or a setting does."""
        content = self.manifest.model_dump(exclude={"training"}, exclude_defaults=True)
        checksum = hashlib.sha256(orjson.dumps(content, option=orjson.OPT_SORT_KEYS))
        return f"{self.manifest.name}-{checksum.hexdigest()[:12]}"

    def file(self, name: str) -> Path:
        """The path of a file whose checksum was verified."""
        if name not in self.manifest.files:
            raise UserError(f"The model in {self.path} has no {name}.")
        return self.path / name

    def files(self, prefix: str = "") -> dict[str, Path]:
        return {name: self.path / name for name in self.manifest.files if name.startswith(prefix)}


def load_bundle(path: Path | None = None) -> Bundle:
    """Open a bundle, or the shipped one, and refuse it if it is damaged or too new."""
    path = path or MODELS / "default"
    manifest = _read_manifest(path)
    for name in manifest.files:
        if Path(name).name != name or not (path / name).is_file():
            raise UserError(f"The model in {path} is damaged: {name} is missing.")
    with ThreadPoolExecutor(cores()) as pool:
        found = pool.map(_checksum, [path / name for name in manifest.files])
    for (name, checksum), actual in zip(manifest.files.items(), found, strict=True):
        if actual != checksum:
            raise UserError(f"The model in {path} is damaged: {name} fails its checksum.")
    return Bundle(path, manifest)


def write_bundle(path: Path, files: Mapping[str, bytes | Path], **fields: Any) -> Bundle:
    """Write a bundle whole, then put it in place of any that `path` holds.

    `fields` are those of the manifest, less `format_version` and `files`.
    """
    check_destination(path)
    path = path.resolve()
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=f".{path.name}.") as scratch:
        staged = Path(scratch, "new")
        staged.mkdir()
        for name, content in files.items():
            if isinstance(content, Path):
                shutil.copyfile(content, staged / name)
            else:
                (staged / name).write_bytes(content)
        checksums = {name: _checksum(staged / name) for name in sorted(files)}
        manifest = Manifest(format_version=FORMAT_VERSION, files=checksums, **fields)
        (staged / MANIFEST).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
        if path.exists():
            path.rename(Path(scratch, "old"))
        staged.rename(path)
    return Bundle(path, manifest)


def extend_bundle(bundle: Bundle, path: Path, files: Mapping[str, bytes | Path]) -> Bundle:
    """Write `bundle` to `path`, which may be its own, with `files` added or replaced."""
    fields = bundle.manifest.model_dump(exclude={"format_version", "files"})
    return write_bundle(path, {**bundle.files(), **files}, **fields)


def check_destination(path: Path) -> None:
    """Writing a bundle replaces the folder, so it must hold nothing but a bundle."""
    if not path.exists():
        return
    if not path.is_dir():
        raise UserError(f"{path} is a file. A model needs a folder of its own.")
    present = {entry.name for entry in path.iterdir()}
    known = {MANIFEST, *_read_manifest(path).files} if MANIFEST in present else set()
    if others := sorted(present - known):
        raise UserError(
            f"{path} holds {others[0]}, which is no part of a model. Choose an empty folder."
        )


def _read_manifest(path: Path) -> Manifest:
    try:
        fields = orjson.loads((path / MANIFEST).read_bytes())
    except OSError as error:
        raise UserError(f"{path} is not a model: {MANIFEST}: {error.strerror}.") from None
    except orjson.JSONDecodeError:
        raise UserError(f"The model in {path} is damaged: {MANIFEST} is not JSON.") from None
    version = fields.get("format_version") if isinstance(fields, dict) else None
    if isinstance(version, int) and version > FORMAT_VERSION:
        raise UserError(
            f"The model in {path} has format {version}, and this release reads up to "
            f"{FORMAT_VERSION}. Upgrade Matchwarden."
        )
    try:
        return Manifest.model_validate(fields)
    except ValidationError as error:
        raise UserError(f"The model in {path} is damaged: {MANIFEST}: {describe(error)}") from None


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
