"""Tables for a terminal."""

import sys
from collections.abc import Iterable, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from stream_app.text.escaping import printable

__all__ = ["Column", "figures", "show_table"]


def show_table(title: str, columns: Sequence[Column], rows: Iterable[Sequence[str]]) -> None:
    table = Table(*columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for row in rows:
        # Text, since rich would read markup in a plain string.
        table.add_row(*(Text(printable(cell)) for cell in row))
    # In a pipe, an id should stay on one line.
    console = Console(width=None if sys.stdout.isatty() else 2000)
    console.print(Text(printable(title), style="bold"), end="\n\n")
    console.print(table)


def figures(*names: str) -> list[Column]:
    return [Column(name, justify="right", overflow="fold") for name in names]
