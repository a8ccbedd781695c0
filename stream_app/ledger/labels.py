"""Moderators' corrections as a labelled log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from msgspec.structs import asdict

from stream_app.contract.cases import Case
from stream_app.contract.verdicts import Correction, EvidenceLine

_Row = dict[str, Any]
# A line's player and message id.
_Name = tuple[str, str]


def labelled_log(cases: Iterable[Case]) -> Iterator[_Row]:
    """Match by match, each line once and in time order. Context has no label.

    A message that was never flagged gives a label only where another decided case quotes it.
    """
    matches = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.cursor):
        if correction := case.correction:
            matches[correction.game, correction.match_id].append((case, correction))
    for (game, match_id), decided in matches.items():
        for row in _match_rows(decided):
            yield {"game": game, "match_id": match_id, **row}


def _match_rows(decided: list[tuple[Case, Correction]]) -> list[_Row]:
    rows: dict[_Name, _Row] = {}
    earlier: defaultdict[_Name, list[_Name]] = defaultdict(list)
    for case, _ in decided:
        if not (verdict := case.verdict) or not (evidence := verdict.evidence):
            continue
        own = EvidenceLine(
            verdict.message_id,
            verdict.player_id,
            verdict.sent_at,
            evidence.team,
            verdict.channel,
            evidence.text,
        )
        for lines in ([*evidence.context, own], case.lines):
            for line in lines:
                rows.setdefault(_name(line), asdict(line) | {"label": None})
            for first, second in pairwise(map(_name, lines)):
                earlier[second].append(first)
        # As another case's context, this line may already be there, cut short.
        rows[_name(own)]["text"] = own.text
    for _, correction in decided:
        if row := rows.get(_name(correction)):
            row["label"] = int(correction.toxic)
            row |= {"moderator": correction.moderator, "corrected_at": correction.corrected_at}
    arrived = [rows[name] for name in _arrival_order(rows, earlier)]
    return sorted(arrived, key=lambda row: row["sent_at"])


def _arrival_order(names: Iterable[_Name], earlier: Mapping[_Name, list[_Name]]) -> Iterator[_Name]:
    """Each line after those that stood above it in any context. Times alone often tie."""
    seen = set()
    stack = [(name, False) for name in reversed(list(names))]
    while stack:
        name, ready = stack.pop()
        if ready:
            yield name
        elif name not in seen:
            seen.add(name)
            stack += [(name, True), *((other, False) for other in earlier.get(name, ()))]


def _name(line: EvidenceLine | Correction) -> _Name:
    return line.player_id, line.message_id
