"""Importing what needs the `train` extra."""

from collections.abc import Iterator
from contextlib import contextmanager

from stream_app.contract.errors import UserError

_TRAIN_EXTRA = {"gensim", "onnx", "scipy", "sklearn", "torch", "transformers"}


@contextmanager
def train_extra(purpose: str) -> Iterator[None]:
    """Turn a failed import of one of the extra's packages into one line that names the extra."""
    try:
        yield
    except ModuleNotFoundError as error:
        package = (error.name or "").partition(".")[0]
        if package not in _TRAIN_EXTRA:
            raise
        raise UserError(
            f"{purpose} needs {package}, from the train extra: pip install '.[train]' in a checkout"
        ) from None
