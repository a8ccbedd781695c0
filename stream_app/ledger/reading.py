"""What the routes read of the ledger's table. They see only what is written."""

from collections.abc import Iterator
from heapq import merge

from stream_app.contract.cases import Case, CaseFilter, Overview
from stream_app.contract.propensity import Counts, is_of_game
from stream_app.kafka.disk import STEP
from stream_app.kafka.rows import decode
from stream_app.ledger.activity import ACTIVITY, ActivityRow
from stream_app.ledger.cases import CaseRow, Facts, PastRow, past_of
from stream_app.ledger.days import Days
from stream_app.ledger.listings import count_of, is_wanted, lanes_of
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.tallies import TALLY, WHOLE_DAY, TallyRow, day_of, hours_within, tallies_of


def counts_of(shard: PlayerShard, player_id: str, hours: range, game: str | None = None) -> Counts:
    counts = Counts()
    for key, value in shard.disk.under(tallies_of(player_id)):
        if within := hours_within(key, hours):
            tally = decode(value, TallyRow)
            if is_of_game(tally.game, game):
                tally.count(counts, within)
    return counts


def all_counts(
    shard: PlayerShard, hours: range, game: str | None = None
) -> Iterator[list[tuple[str, Counts]]]:
    """Of every player who wrote in those hours, a step at a time."""
    players: list[tuple[str, Counts]] = []
    for entries in shard.disk.steps(TALLY):
        for key, value in entries:
            if within := hours_within(key, hours):
                tally = decode(value, TallyRow)
                if not players or players[-1][0] != tally.player_id:
                    players.append((tally.player_id, Counts()))
                if is_of_game(tally.game, game):
                    tally.count(players[-1][1], within)
        # The last player may have more tallies in the next step.
        yield _who_wrote(players[:-1])
        del players[:-1]
    yield _who_wrote(players)


def count_days(shard: PlayerShard, days: Days, game: str | None) -> Iterator[None]:
    """Add every tally to `days`, a step at a time."""
    for entries in shard.disk.steps(TALLY):
        for key, value in entries:
            tally = decode(value, TallyRow)
            if is_of_game(tally.game, game):
                tally.count(days.of(day_of(key), tally.game), WHOLE_DAY)
        yield


def listed_cases(
    shard: PlayerShard, wanted: CaseFilter, before: str | None, limit: int
) -> Iterator[list[Case]]:
    """A step at a time, since a filter may have to pass over many."""
    lanes = [
        map(lane.place, shard.disk.descending(lane.prefix, lane.suffix_before(before), limit))
        for lane in lanes_of(wanted)
    ]
    found: list[Case] = []
    for seen, place in enumerate(merge(*lanes, reverse=True), 1):
        case = shard.stored(place.key, CaseRow)
        if case and is_wanted(case, facts := case.facts(), wanted):
            found.append(shown(shard, place.key, case, facts, place.cursor))
            if not (limit := limit - 1):
                break
        if not seen % STEP:
            yield found
            found = []
    yield found


def shown(shard: PlayerShard, key: bytes, case: CaseRow, facts: Facts, cursor: str = "") -> Case:
    past = shard.disk.under(past_of(case.player_id, key)) if case.has_past else []
    return Case(
        case.whole_verdict(),
        case.correction,
        case.state,
        cursor,
        facts.urgency,
        facts.categories,
        [decode(value, PastRow).correction for _, value in past],
        case.versions,
        case.reports,
        case.lines()[1] if case.match_lines else [],
    )


def overview_of(shard: PlayerShard) -> Overview:
    counts = [count_of(counter, cases) for counter, cases in shard.case_counts.items() if cases]
    activity = shard.stored(ACTIVITY, ActivityRow)
    return (
        Overview(activity.last_at, activity.minutes, counts)
        if activity
        else Overview(None, {}, counts)
    )


def queue_of(shard: PlayerShard) -> dict[int, int]:
    """When the oldest pending case of each urgency was judged."""
    lanes = enumerate(lanes_of(CaseFilter(state="pending")))
    oldest = ((at, lane, shard.disk.first(lane.prefix, lane.prefix)) for at, lane in lanes)
    return {at: lane.place(key.removeprefix(lane.prefix)).rank for at, lane, key in oldest if key}


def _who_wrote(players: list[tuple[str, Counts]]) -> list[tuple[str, Counts]]:
    return [(name, counts) for name, counts in players if counts.messages or counts.unassessed]
