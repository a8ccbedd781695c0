"""Errors that a user can act on."""

from pydantic import ValidationError


class UserError(Exception):
    """Names its cause and remedy. The command line prints it as one line, with no traceback."""


def describe(error: ValidationError) -> str:
    """Each faulty field and its cause, without the input, which may be chat."""
    return "; ".join(
        ": ".join(filter(None, [".".join(map(str, fault["loc"])), fault["msg"]]))
        for fault in error.errors(include_url=False, include_input=False)
    )
