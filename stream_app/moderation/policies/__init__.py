"""The shipped policies, and reading a studio's own."""

import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple, get_args

from stream_app.contract.errors import UserError
from stream_app.policy.file import PolicyFile, Shipped, parse_policy_file
from stream_app.policy.rules import Policy

SHIPPED: tuple[Shipped, ...] = get_args(Shipped)


class PolicyText(NamedTuple):
    # For a policy that names itself no other way.
    name: str
    toml: str
    # What an error calls it.
    source: str


def load_policy(source: str | None = None, model_threshold: float | None = None) -> Policy:
    """`source` is a shipped policy's name or a file's path."""
    name, toml, source = read_policy(source)
    return parse_policy(toml, name, model_threshold, source)


def read_policy(source: str | None) -> PolicyText:
    source = source or "default"
    path = Path(__file__).with_name(f"{source}.toml") if source in SHIPPED else Path(source)
    try:
        return PolicyText(path.stem, path.read_text("utf-8-sig"), source)
    except OSError as error:
        raise UserError(
            f"Cannot read the policy {source}: {error.strerror}. "
            f"Give a TOML file, or one of {', '.join(SHIPPED)}."
        ) from None
    except UnicodeDecodeError:
        raise UserError(f"The policy {source} is not UTF-8 text. Save it as UTF-8.") from None


def parse_policy(
    toml: str, name: str, model_threshold: float | None = None, source: str = ""
) -> Policy:
    called = f"The policy {source}".rstrip()
    try:
        file = parse_policy_file(tomllib.loads(toml))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise UserError(f"{called} is not valid TOML: {error}.") from None
    except UserError as error:
        raise UserError(f"{called} is refused: {error}") from None
    names = {file.extends, *(game.extends for game in file.games.values() if game.extends)}
    bases = {each: _with_bases(each) for each in sorted(names)}
    return Policy(file.name or name, file, bases, model_threshold)


@cache
def _with_bases(name: Shipped) -> list[PolicyFile]:
    file = parse_policy_file(tomllib.loads(read_policy(name).toml))
    return [file] if name == "default" else [*_with_bases(file.extends), file]
