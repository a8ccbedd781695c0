"""How `propensity` writes its answers: as a table, JSON Lines, CSV or Parquet."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from itertools import islice
from typing import Any

from stream_app.cli.tables import Column, figures, show_table
from stream_app.contract.propensity import HOUR_MS, Day, Propensity, window
from stream_app.contract.scores import OFFENCES
from stream_app.ledger.exports import COLUMNS, as_text, csv_header, csv_lines, flat, propensity_csv
from stream_app.ledger.parquet import ParquetStream
from stream_app.ledger.rankings import Summary
from stream_app.text.escaping import json_lines, printable

_BAR = 40


def moment(time: int) -> str:
    return f"{datetime.fromtimestamp(time // 1000, UTC):%Y-%m-%d %H:%M}"


def week(until: int) -> str:
    hours = window(until)
    return f"{moment(hours.start * HOUR_MS)} to {moment(hours.stop * HOUR_MS - 1)} UTC"


def export_players(players: Iterable[Propensity], form: str) -> None:
    if form == "parquet":
        return _write_parquet(COLUMNS, map(flat, players))
    # The first run is taken before the header, so that a failure leaves no output.
    remaining = iter(players)
    run = list(islice(remaining, 1000))
    if form == "csv":
        _write(csv_header())
    while run:
        if form == "csv" and sys.stdout.isatty():
            run = [player | {"player_id": printable(player["player_id"])} for player in run]
        _write(propensity_csv(run) if form == "csv" else json_lines(run))
        run = list(islice(remaining, 1000))
    return None


def write_players(
    title: str, players: Sequence[Propensity], form: str, *, by_week: bool = False
) -> None:
    if form != "table":
        return export_players(players, form)
    first = Column("week up to" if by_week else "player", overflow="fold")
    numbers = figures("messages", "toxic", "propensity", "lower bound", "unassessed")
    rows = [
        (
            moment(player["until"]) if by_week else player["player_id"],
            f"{player['messages']:,}",
            f"{player['toxic_messages']:,}",
            _percent(player["propensity"]),
            _percent(player["lower_bound"]),
            f"{player['unassessed']:,}",
            _listed(player["categories"]),
        )
        for player in players
    ]
    return show_table(title, [first, *numbers, Column("offences", overflow="fold")], rows)


def write_days(days: Sequence[Day], form: str) -> None:
    if form != "table":
        columns = ("day", "game", "messages", "toxic_messages", "unassessed", *OFFENCES)
        return _export(columns, days if form == "jsonl" else list(map(flat, days)), form)
    rows = [
        (
            day["day"],
            day["game"] or "",
            f"{day['messages']:,}",
            f"{day['toxic_messages']:,}",
            _percent(day["toxic_messages"] / day["messages"] if day["messages"] else None),
            _listed(day["categories"]),
        )
        for day in days
    ]
    numbers = figures("messages", "toxic", "share")
    offences = Column("offences", overflow="fold")
    return show_table("By day, in UTC", [Column("day"), Column("game"), *numbers, offences], rows)


def write_histogram(summary: Summary, min_messages: int, form: str) -> None:
    bins = summary["histogram"]
    if form != "table":
        return _export(("low", "high", "players"), bins, form)
    rows = [(f"{one['low']:.0%} to {one['high']:.0%}", one["players"]) for one in bins]
    title = f"Players with {min_messages} or more messages, {week(summary['until'])}"
    return _show_bars(title, "propensity", "players", rows)


def write_categories(summary: Summary, form: str) -> None:
    counts = _by_count(summary["categories"])
    if form != "table":
        records = [{"category": name, "toxic_messages": count} for name, count in counts]
        return _export(("category", "toxic_messages"), records, form)
    title = (
        f"{summary['toxic_messages']:,} of {summary['messages']:,} messages were toxic, "
        f"{week(summary['until'])}"
    )
    return _show_bars(title, "category", "toxic messages", counts)


def _export(columns: Sequence[str], records: Sequence[Mapping[str, Any]], form: str) -> None:
    if form == "jsonl":
        return _write(json_lines(records))
    if form == "parquet":
        return _write_parquet(columns, records)
    rows = (
        [
            as_text(printable(cell)) if isinstance(cell, str) and name != "day" else cell
            for name, cell in record.items()
        ]
        for record in records
    )
    return _write(csv_header(columns) + csv_lines(rows))


def _write_parquet(columns: Sequence[str], rows: Iterable[Mapping[str, Any]]) -> None:
    file, remaining = ParquetStream(columns), iter(rows)
    while run := list(islice(remaining, 1000)):
        _write(file.add(run))
    _write(file.end())


def _listed(categories: Mapping[str, int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in _by_count(categories))


def _write(data: bytes) -> None:
    sys.stdout.buffer.write(data)
    sys.stdout.flush()


def _show_bars(title: str, name: str, unit: str, counts: Sequence[tuple[str, int]]) -> None:
    most = max([1, *(count for _, count in counts)])
    rows = [(label, f"{count:,}", "█" * -(-count * _BAR // most)) for label, count in counts]
    show_table(title, [Column(name), *figures(unit), Column()], rows)


def _percent(share: float | None) -> str:
    return "-" if share is None else f"{share:.1%}"


def _by_count(categories: Mapping[str, int]) -> list[tuple[str, int]]:
    return sorted(categories.items(), key=lambda pair: (-pair[1], pair[0]))
