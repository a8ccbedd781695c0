"""The shipped policies, and reading a studio's own."""

import tomllib
from pathlib import Path

from stream_app.contract.errors import UserError
from stream_app.policy.file import PolicyFile, parse_policy_file
from stream_app.policy.rules import Policy

SHIPPED = ("default", "strict", "mature")


def load_policy(source: str | None = None, model_threshold: float | None = None) -> Policy:
    """`source` is a shipped policy's name or a file's path."""
    source = source or "default"
    file = _read(source)
    bases = [base for base in dict.fromkeys(["default", file.extends]) if base != source]
    return Policy(file.name or Path(source).stem, [*map(_read, bases), file], model_threshold)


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
