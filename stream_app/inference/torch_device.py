"""Where torch computes, and how it is kept fed."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import torch

from stream_app.contract.errors import UserError

T = TypeVar("T")
R = TypeVar("R")


def open_device(name: str) -> torch.device:
    """The device that was asked for. One that is absent is an error, never a fall back."""
    kind, _, index = name.partition(":")
    if name != "cpu" and not (kind == "cuda" and (name == kind or index.isdecimal())):
        raise UserError(f"Unknown device {name!r}. Choose cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        raise UserError(
            f"--device {name} was asked for, but torch sees {torch.cuda.device_count()} "
            "CUDA devices. Check the driver, or use --device cpu."
        )
    # cuDNN plans its attention anew for every shape, and chat's batches have many shapes.
    torch.backends.cuda.enable_cudnn_sdp(False)
    return torch.device(name)


def serving_dtype(device: torch.device) -> torch.dtype:
    return torch.float16 if device.type == "cuda" else torch.float32


def one_ahead(prepare: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """`map`, but a thread prepares the next item while the caller computes on this one."""
    if len(items) < 2:
        yield from map(prepare, items)
        return
    with ThreadPoolExecutor(1) as thread:
        pending = thread.submit(prepare, items[0])
        for item in items[1:]:
            ready, pending = pending, thread.submit(prepare, item)
            yield ready.result()
        yield pending.result()
