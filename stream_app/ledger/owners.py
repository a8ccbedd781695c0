"""Whose each row of the ledger is, so that it can move to a table with other partitions."""

from collections.abc import Callable

from stream_app.contract.errors import UserError
from stream_app.kafka.rows import decode
from stream_app.ledger.cases import CASE, PAST, REPORT, CaseRow, PastRow, ReportRow
from stream_app.ledger.players import OUTGOING, SANCTION
from stream_app.ledger.standing import OutgoingRow, SanctionRow
from stream_app.ledger.tallies import TALLY, TallyRow

_PLAYERS: dict[bytes, Callable[[bytes], str]] = {
    TALLY: lambda value: decode(value, TallyRow).player_id,
    CASE: lambda value: decode(value, CaseRow).player_id,
    PAST: lambda value: decode(value, PastRow).correction.player_id,
    REPORT: lambda value: decode(value, ReportRow).player_id,
    SANCTION: lambda value: decode(value, SanctionRow).sanction.player_id,
    OUTGOING: lambda value: decode(value, OutgoingRow).record.player_id,
}


def player_of(key: bytes, value: bytes) -> str:
    for prefix, player in _PLAYERS.items():
        if key.startswith(prefix):
            return player(value)
    raise UserError("The table holds a row of an unknown kind: run a newer Matchwarden.")
