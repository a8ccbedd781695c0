"""The public game-chat corpora, as whole matches in time order with fixed splits."""

import csv
import lzma
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from stream_app.contract.errors import UserError
from stream_app.contract.events import Event, parse_event
from stream_app.contract.utterances import Line, Utterance
from stream_app.moderation.context import place_in_context

# Match clocks count from here. They can be negative, before the game starts.
_START_MS = 1_700_000_000_000
# The pace given to a corpus that has no times.
_UNTIMED_MS = 5_000


class ChatLine(NamedTuple):
    event: Event
    # The corpus's own label. None where the line is context only.
    label: str | None
    toxic: bool | None
    # Whether its match is held out of training.
    dev: bool


def is_dev(name: str, percent: int) -> bool:
    """A split that depends on nothing but the name of a match, or of a lone text."""
    return zlib.crc32(name.encode()) % 100 < percent


def read_rows(data: Path, name: str, *columns: str, delimiter: str = ",") -> list[dict[str, str]]:
    """The rows of one file of a corpus, which must have `columns`."""
    path = data / name
    try:
        opener = lzma.open if path.suffix == ".xz" else open
        with opener(path, "rt", encoding="utf-8-sig", newline="") as file:
            reader = csv.DictReader(file, delimiter=delimiter, restval="")
            if missing := [key for key in columns if key not in (reader.fieldnames or ())]:
                raise UserError(f"{path} has no column {missing[0]!r}.")
            return list(reader)
    except OSError as error:
        raise _unreadable(path, error) from None
    except (UnicodeDecodeError, csv.Error, lzma.LZMAError) as error:
        raise UserError(f"{path} is not the published file: {error}") from None


def read_lines(data: Path, name: str) -> list[str]:
    """The lines of a file that is no table."""
    try:
        return (data / name).read_text("utf-8-sig").splitlines()
    except OSError as error:
        raise _unreadable(data / name, error) from None


def _unreadable(path: Path, error: OSError) -> UserError:
    return UserError(
        f"Cannot read {path}: {error.strerror}. docs/reference/corpora.md says where it comes from."
    )


def conda_rows(data: Path) -> list[dict[str, str]]:
    """CONDA's three files, which split matches by line, merged back in order."""
    columns = ("Id", "matchId", "utterance", "chatTime", "playerSlot", "playerId")
    parts = (f"conda/CONDA_{part}.csv" for part in ("train", "valid", "test"))
    rows = [row for part in parts for row in read_rows(data, part, *columns)]
    return sorted(rows, key=lambda row: int(row["Id"]))


def conda(data: Path) -> list[ChatLine]:
    """Intents E and I are toxic. A line's `message_id` is its `Id` in `conda_rows`."""
    lines = []
    for row in conda_rows(data):
        match, label = row["matchId"], row.get("intentClass") or None
        event = _dota(row["Id"], match, row["playerSlot"], row["utterance"], row["chatTime"])
        toxic = None if label is None else label in ("E", "I")
        lines.append(ChatLine(event, label, toxic, is_dev(f"conda {match}", 10)))
    return _in_order(lines)


def paper_dota(data: Path) -> list[ChatLine]:
    lines = []
    rows = read_rows(data, "paper_dota/train.csv", "match_id", "slot", "label", "text")
    for index, row in enumerate(rows):
        match, toxic = row["match_id"], row["label"] == "x"
        event = _dota(index, match, row["slot"], row["text"], index * _UNTIMED_MS / 1000)
        lines.append(ChatLine(event, row["label"], toxic, is_dev(f"paper_dota {match}", 20)))
    return _in_order(lines)


def lol(data: Path) -> list[ChatLine]:
    lines = []
    columns = ("message", "association_to_offender", "time", "chatlog_id", "champion_name", "label")
    rows = read_rows(data, "lol/chatlogs_english.csv", *columns, delimiter=";")
    for index, row in enumerate(rows):
        if not (match := row["chatlog_id"].removesuffix(".0")):
            continue
        team = "enemy" if row["association_to_offender"] == "enemy" else "ally"
        hours, minutes, seconds = map(int, row["time"].split(":"))
        clock = hours * 3600 + minutes * 60 + seconds
        event = _event(index, match, f"{team}:{row['champion_name']}", team, row["message"], clock)
        lines.append(ChatLine(event, row["label"], row["label"] == "1", is_dev(f"lol {match}", 20)))
    return _in_order(lines)


def gametox(data: Path) -> list[ChatLine]:
    """Labels 1 to 5 are toxic. It has no matches, so each line is one; `val.csv` is the dev set."""
    lines: list[ChatLine] = []
    for part in ("train", "val"):
        for row in read_rows(data, f"gametox/{part}.csv", "message", "label"):
            label = row["label"].removesuffix(".0")
            event = _event(len(lines), str(len(lines)), "0", None, row["message"], 0)
            lines.append(ChatLine(event, label, label != "0", part == "val"))
    return lines


def dota_unlabelled(data: Path) -> list[ChatLine]:
    name = "dota_unlabelled/dota2_chat_messages_sample.csv"
    return _gosu(read_rows(data, name, "match", "time", "slot", "text"), {})


def dota_fesalbon(data: Path) -> list[ChatLine]:
    """The matches of `dota_unlabelled` that Fesalbon labelled lines of: 1 is mild, 2 toxic."""
    columns = ("match", "time", "slot", "text")
    rows = read_rows(data, "dota_fesalbon/tagged-data.csv", *columns, "target")
    labels = {_moment(row): row["target"] for row in rows}
    matches = {row["match"] for row in rows}
    name = "dota_unlabelled/dota2_chat_messages_sample.csv"
    rows = read_rows(data, name, *columns)
    return _gosu([row for row in rows if row["match"] in matches], labels)


CORPORA: dict[str, Callable[[Path], list[ChatLine]]] = {
    corpus.__name__: corpus
    for corpus in (conda, paper_dota, lol, gametox, dota_fesalbon, dota_unlabelled)
}


def with_context(lines: Iterable[ChatLine]) -> Iterator[tuple[Utterance, ChatLine]]:
    """Each line with the context that the service would give it."""
    kept: dict[str, list[Line]] = {}
    for line in lines:
        yield place_in_context(line.event, kept.setdefault(line.event.match_id, [])), line


def _gosu(rows: list[dict[str, str]], labels: dict[tuple[str, ...], str]) -> list[ChatLine]:
    lines = []
    for index, row in enumerate(rows):
        match, label = row["match"], labels.get(_moment(row))
        event = _dota(index, match, row["slot"], row["text"], row["time"])
        toxic = None if label is None else label != "0"
        lines.append(ChatLine(event, label, toxic, is_dev(f"gosu {match}", 10)))
    return _in_order(lines)


def _moment(row: dict[str, str]) -> tuple[str, ...]:
    return row["match"], row["slot"], f"{float(row['time']):.1f}", row["text"].strip()


def _dota(index: int | str, match: str, slot: str, text: str, clock: float | str) -> Event:
    return _event(index, match, slot, "radiant" if int(slot) < 5 else "dire", text, float(clock))


def _event(
    index: int | str, match: str, player: str, team: str | None, text: str, clock: float
) -> Event:
    ids = {"message_id": index, "match_id": match, "player_id": f"{match}:{player}", "team": team}
    return parse_event({**ids, "text": text, "sent_at": _START_MS + round(clock * 1000)})


def _in_order(lines: list[ChatLine]) -> list[ChatLine]:
    return sorted(lines, key=lambda line: (line.event.match_id, line.event.sent_at))
