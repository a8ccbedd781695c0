"""When a partition's verdicts were made, which shows moderators whether chat is arriving."""

from collections import Counter
from collections.abc import Sequence

from stream_app.contract.propensity import DAY_MS, HOUR_MS
from stream_app.kafka.rows import Row, rounded_up
from stream_app.kafka.shard import Shard
from stream_app.ledger.tallies import KEPT_MS

ACTIVITY = b"activity"
_MINUTE_MS = 60_000


class ActivityRow(Row):
    last_at: int
    # The verdicts of each minute of the hour up to then.
    minutes: dict[int, int]


def note_activity(shard: Shard, times: Sequence[int]) -> None:
    if not times:
        return
    row = shard.row(ACTIVITY, ActivityRow) or ActivityRow(None, 0, {})
    minutes, last_at = Counter(time - time % _MINUTE_MS for time in times), max(times)
    minutes.update(row.minutes)
    kept = {minute: count for minute, count in minutes.items() if minute > last_at - HOUR_MS}
    shard.put(ACTIVITY, ActivityRow(rounded_up(last_at + KEPT_MS, DAY_MS), last_at, kept))
