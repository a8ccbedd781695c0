"""The ledger's table without a broker, and records to fold into it."""

from pathlib import Path

import msgspec

from stream_app.contract.cases import CaseFilter
from stream_app.contract.propensity import HOUR_MS, WEEK_HOURS, propensity_of, window
from stream_app.contract.verdicts import VerdictRecord
from stream_app.kafka.rows import decode
from stream_app.ledger.fold import Fold
from stream_app.ledger.players import OUTGOING, PlayerShard
from stream_app.ledger.reading import all_counts, listed_cases
from stream_app.ledger.reading import counts_of as counts_of_player
from stream_app.ledger.standing import Conduct, OutgoingRow
from stream_app.moderation.policies import load_policy
from tests.support import memory_worker
from tests.support.cluster import counts_of
from tests.support.tables import Table

POLICY = load_policy()
NOW = 1_767_225_600_000 + 5 * HOUR_MS
WEEK_MS = WEEK_HOURS * HOUR_MS


def verdict(message_id, player_id, sent_at, offences, assessed=True, game=None, **fields):
    fields = {"sent_at": sent_at, "judged_at": NOW, "offences": offences, "game": game} | fields
    toxic = bool(offences)
    return memory_worker.verdict(player_id, message_id, toxic, assessed=assessed or toxic, **fields)


def correction(message_id, player_id, toxic, corrected_at):
    return {
        **{"kind": "correction", "moderator": "kim", "note": None, "schema_version": 1},
        **{"message_id": message_id, "match_id": "match", "player_id": player_id, "game": None},
        **{"toxic": toxic, "corrected_at": corrected_at},
    }


def erasure(player_id, erased_at):
    return {"kind": "erasure", "player_id": player_id, "erased_at": erased_at, "schema_version": 1}


class Ledger(Table):
    def __init__(self, folder, changelog=(), policy=POLICY):
        self.policy = policy
        super().__init__(PlayerShard(Path(folder), 1), changelog)

    def count(self, records, *, lost=False, now=NOW):
        fold = Fold(self.shard, self.policy, now)
        for record in records:
            position = self.shard.positions.get("verdicts", 0)
            fold.apply(msgspec.convert(record, VerdictRecord), position)
            self.shard.positions["verdicts"] = position + 1
        if lost:
            self.shard.begin_write()
            self.shard.take_over()
        else:
            self.write()

    def counts(self, until):
        players = [player for step in all_counts(self.shard, window(until)) for player in step]
        assert all(
            counts_of_player(self.shard, name, window(until)) == counts for name, counts in players
        )
        return counts_of(propensity_of(name, counts, until, 0) for name, counts in players)

    def cases(self, player_id=None, state=None, before=None, limit=99, **more):
        steps = listed_cases(self.shard, CaseFilter(player_id, state, **more), before, limit)
        return [case for step in steps for case in step]

    def standing(self, player_id, game=None, now=NOW):
        return Conduct(self.shard, self.policy, player_id, now).standing(game)

    def outgoing(self):
        """All that would have been published, in order."""
        return [decode(value, OutgoingRow).record for _, value in self.shard.disk.under(OUTGOING)]
