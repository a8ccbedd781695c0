"""The shipped policies, and reading a studio's own."""

import tomllib
from pathlib import Path
from typing import get_args

from stream_app.contract.errors import UserError
from stream_app.policy.file import PolicyFile, Shipped, parse_policy_file
from stream_app.policy.rules import Policy

SHIPPED: tuple[Shipped, ...] = get_args(Shipped)


def load_policy(source: str | None = None, model_threshold: float | None = None) -> Policy:
    """`source` is a shipped policy's name or a file's path."""
    source = source or "default"
    file = _read(source)
    names = {file.extends, *(game.extends for game in file.games.values() if game.extends)}
    bases = {name: _with_bases(name) for name in sorted(names)}
    return Policy(file.name or Path(source).stem, file, bases, model_threshold)


def _with_bases(name: Shipped) -> list[PolicyFile]:
    file = _read(name)
    return [file] if name == "default" else [*_with_bases(file.extends), file]


def _read(source: str) -> PolicyFile:
    path = Path(__file__).with_name(f"{source}.toml") if source in SHIPPED else Path(source)
    try:
        return parse_policy_file(tomllib.loads(path.read_text("utf-8-sig")))
    except OSError as error:
        raise UserError(
            f"Cannot read the policy {source}: {error.strerror}. "
            f"Give a TOML file, or one of {', '.join(SHIPPED)}."
        ) from None
    except UnicodeDecodeError:
        raise UserError(f"The policy {source} is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"The policy {source} is not valid TOML: {error}.") from None
    except UserError as error:
        raise UserError(f"The policy {source} is refused: {error}") from None
