"""Routes that gather what is stored of one player."""

from collections.abc import Sequence

from msgspec.structs import asdict
from yarl import URL

from stream_app.contract.player_data import PlayerData, Traces
from stream_app.contract.roles import Judging, Ledger
from stream_app.web.call import Call
from stream_app.web.inputs import player_path


async def data(call: Call[Ledger], player_id: str) -> PlayerData:
    """All that the workers store of a player, without other players' ids or words."""

    async def gather() -> PlayerData:
        urls = (f"{player_path(player_id)}/data/{part}" for part in ("cases", "contexts"))
        traces = _merged([await call.ask_anew(URL(url, encoded=True), Traces) for url in urls])
        own = asdict(await call.role.own_rows(player_id))
        return PlayerData(
            **own, player_id=player_id, lines=traces.lines, reports_made=traces.reports
        )

    async with call.until_rebalance():
        return await call.ask_owner(call.role.player_partition(player_id), PlayerData, gather)


async def in_cases(call: Call[Ledger], player_id: str) -> Traces:
    """A part of that: the player's lines and reports in any case. It reads every case."""
    return await _traces(call, player_id)


async def in_contexts(call: Call[Judging], player_id: str) -> Traces:
    """A part of that: the player's lines that live matches keep."""
    return await _traces(call, player_id)


async def _traces(call: Call[Ledger | Judging], player_id: str) -> Traces:
    async def read(partitions: Sequence[int]) -> Traces:
        return _merged([await call.role.traces(partition, player_id) for partition in partitions])

    return _merged(await call.ask_all(Traces, read, call.request.rel_url))


def _merged(parts: Sequence[Traces]) -> Traces:
    lines = dict.fromkeys(line for part in parts for line in part.lines)
    reports = [report for part in parts for report in part.reports]
    return Traces(sorted(lines, key=lambda line: line.sent_at), reports)
