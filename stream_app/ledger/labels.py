"""Moderators' corrections as a labelled log."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import pairwise
from typing import Any

from msgspec.structs import asdict

from stream_app.contract.roles import Case
from stream_app.contract.verdicts import Correction, EvidenceLine, Verdict

_Row = dict[str, Any]
# A line's player and message id.
_Name = tuple[str, str]


def labelled_log(cases: Iterable[Case]) -> Iterator[_Row]:
    """Match by match, each line once and in time order. Context has no label.

    A message that was never flagged has no stored text, and so gives nothing.
    """
    matches = defaultdict(list)
    for case in sorted(cases, key=lambda case: case.cursor):
        if (verdict := case.verdict) and (correction := case.correction):
            matches[verdict.game, verdict.match_id].append((verdict, correction))
    for (game, match_id), decided in matches.items():
        for row in _match_rows(decided):
            yield {"game": game, "match_id": match_id, **row}


def _match_rows(decided: Iterable[tuple[Verdict, Correction]]) -> list[_Row]:
    rows: dict[_Name, _Row] = {}
    earlier: defaultdict[_Name, list[_Name]] = defaultdict(list)
    for verdict, correction in decided:
        assert verdict.evidence
        context = verdict.evidence.context
        for line in context:
            rows.setdefault(_name(line), asdict(line) | {"label": None})
        # As another case's context, this line may already be there, cut short.
        line = EvidenceLine(
            verdict.message_id,
            verdict.player_id,
            verdict.sent_at,
            verdict.evidence.team,
            verdict.channel,
            verdict.evidence.text,
        )
        rows[_name(line)] = asdict(line) | {
            "label": int(correction.toxic),
            "moderator": correction.moderator,
            "corrected_at": correction.corrected_at,
        }
        for first, second in pairwise(map(_name, [*context, line])):
            earlier[second].append(first)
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


def _name(line: EvidenceLine) -> _Name:
    return line.player_id, line.message_id
