"""A player's points and sanctions. Points follow from the tallies, so they are never out of step.

A sanction is stored in the transaction that counts its offence, with a row that has it published
afterwards. So none is published that could be worked out differently after a fault.
"""

from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from heapq import nlargest
from math import inf

from msgspec.structs import replace

from stream_app.contract.events import digest
from stream_app.contract.propensity import HOUR_MS
from stream_app.contract.sanctions import CitedMessage, PastSanction, Sanction, Standing
from stream_app.contract.verdicts import SCHEMA_VERSION, Correction
from stream_app.kafka.rows import Row, rounded_up
from stream_app.ledger.cases import CaseRow
from stream_app.ledger.players import OUTGOING, SANCTION, PlayerShard
from stream_app.ledger.tallies import KEPT_MS, TallyRow, tallies_of
from stream_app.policy.ladder import FADED
from stream_app.policy.rules import Policy

_CITED, _CITED_TEXT = 10, 500
# By how much the clock that judged a line may be ahead of the one that took its step.
_SKEW_MS = 60_000


class SanctionRow(Row):
    sanction: Sanction
    lift: Sanction | None = None
    # The points of its rung, or 0 for a moderator's own.
    rung: float = 0
    # Whether it still keeps its rung, and those below, from being taken again.
    holds: bool = False
    # Its rung's place, which outlasts a change of the ladder's points.
    place: int = 0

    def shown(self, now: int) -> PastSanction:
        sanction = self.sanction
        lasts = sanction.step == "ban" if sanction.until is None else sanction.until > now
        return PastSanction(sanction, self.lift, lasts and not self.lift)


class OutgoingRow(Row):
    record: Sanction


def sanction_key(player_id: str, sanction_id: str) -> bytes:
    return SANCTION + digest(player_id) + digest(sanction_id)


@dataclass
class Conduct:
    """One player's offences and sanctions, at a moment and under a policy.

    It reads their tallies once. Tell it of each new offence, and drop it at any other change.
    """

    shard: PlayerShard
    policy: Policy
    player_id: str
    now: int

    def standing(self, game: str | None) -> Standing:
        """None asks for the worst game, which is one with a sanction in force if there is any."""
        in_force = {
            each.sanction.game or "": each.sanction
            for each in sorted(self.sanctions(), key=lambda each: _weight(each.sanction))
            if each.in_force
        }
        games = dict.fromkeys(in_force, 0.0)
        games |= {name: round(sum(each.values()), 2) for name, each in self._points.items()}
        if game is None:
            game = max(games, key=lambda name: (name in in_force, games[name], name), default="")
        points, sanction = games.get(game, 0.0), in_force.get(game)
        return Standing(self.player_id, game or None, points, sanction, games, self.now)

    def sanctions(self) -> list[PastSanction]:
        """Newest first."""
        rows = sorted(self._rows(), key=lambda row: (row.sanction.decided_at, row.rung))
        return [row.shown(self.now) for row in reversed(rows)]

    def add(self, game: str | None, key: bytes, offences: list[str], counts_at: int) -> None:
        age = self.now - counts_at // HOUR_MS * HOUR_MS - HOUR_MS
        self._points[game or ""][key[-8:].hex()] = self.policy.ladder(game).points(offences, age)

    def climb(self, game: str | None, key: bytes, *, edited: bool = False) -> None:
        """Take the step, if any, that the offence in this case brings."""
        ladder = self.policy.ladder(game)
        if not ladder.rungs:
            return
        points = self._points[game or ""]
        total, latest = sum(points.values()), points.get(key[-8:].hex(), 0)
        if not latest:
            return
        rows = [row for row in self._rows() if row.sanction.game == game]
        for row in rows:
            if row.holds and not edited and total - latest < row.rung * FADED:
                row.holds = False
                self._put(row)
        held = max((ladder.held(row.rung, row.place) for row in rows if row.holds), default=0)
        mutes = sum(row.sanction.step == "mute" and not row.lift for row in rows)
        if rung := ladder.next_step(total, held, mutes):
            sanction = Sanction(
                kind="sanction",
                sanction_id=digest(f"{key.hex()} {rung.points} {len(rows)}").hex(),
                player_id=self.player_id,
                game=game,
                step=rung.step,
                until=self.now + rung.minutes * 60_000 if rung.minutes else None,
                points=round(total, 2),
                messages=self._cited(points),
                moderator=None,
                note=None,
                decided_at=self.now,
                schema_version=SCHEMA_VERSION,
            )
            self._take(sanction, rung.points, ladder.place_of(rung))
            if rung.step == "refer" and (case := self.shard.row(key, CaseRow)):
                case.review = case.referred = True
                self.shard.put(key, case)

    def reconsider(self, correction: Correction, hour: int) -> None:
        """Lift each step since the message's `hour` that would not have been taken without it."""
        cited = CitedMessage(correction.message_id, correction.match_id, [], None, None)
        for row in self._rows():
            sanction, until = row.sanction, row.sanction.decided_at + _SKEW_MS
            if row.rung and sanction.game == correction.game and hour <= until:
                # As of then, or fading alone would lift a fair step.
                then = self._weighed(sanction.decided_at, until)[sanction.game or ""]
                if sum(then.values()) < row.rung:
                    row.holds = False
                    self.lift(row, correction.moderator, correction.note, [cited])

    def impose(self, sanction: Sanction) -> None:
        """A moderator's own. It cites the offences that stand."""
        points = self._points[sanction.game or ""]
        sanction.points, sanction.messages = round(sum(points.values()), 2), self._cited(points)
        self._take(sanction, 0)

    def lift(
        self, row: SanctionRow, moderator: str, note: str | None, messages: list[CitedMessage]
    ) -> None:
        if not row.lift:
            row.lift = replace(
                row.sanction,
                kind="lift",
                points=self.standing(row.sanction.game or "").points,
                messages=messages,
                moderator=moderator,
                note=note,
                decided_at=max(self.now, row.sanction.decided_at + 1),
            )
            row.expires_at = rounded_up(self.now + KEPT_MS, HOUR_MS)
            self._send(row.lift)
        self._put(row)

    def withdraw(self) -> None:
        """For an erasure. Of what waits to be published only lifts stay, and without any text."""
        for key, row in self.shard.rows_under(OUTGOING, OutgoingRow).items():
            if row.record.player_id == self.player_id:
                bare = OutgoingRow(None, replace(row.record, messages=[], note=None))
                self.shard.put(key, bare if row.record.kind == "lift" else None)

    def _take(self, sanction: Sanction, rung: float, place: int = 0) -> None:
        endless = sanction.step == "ban" and sanction.until is None
        expires_at = rounded_up((sanction.until or self.now) + KEPT_MS, HOUR_MS)
        row = SanctionRow(None if endless else expires_at, sanction, None, rung, bool(rung), place)
        self._put(row)
        self._send(sanction)

    def _send(self, record: Sanction) -> None:
        place = record.decided_at.to_bytes(6) + round(record.points * 100).to_bytes(8)
        key = OUTGOING + place + digest(f"{record.kind} {record.player_id} {record.sanction_id}")
        self.shard.put(key, OutgoingRow(None, record))
        self.shard.has_outgoing = True

    def _put(self, row: SanctionRow) -> None:
        self.shard.put(sanction_key(self.player_id, row.sanction.sanction_id), row)

    def _rows(self) -> list[SanctionRow]:
        return list(self.shard.rows_under(SANCTION + digest(self.player_id), SanctionRow).values())

    @cached_property
    def _points(self) -> defaultdict[str, dict[str, float]]:
        return self._weighed(self.now, inf)

    def _weighed(self, now: int, until: float) -> defaultdict[str, dict[str, float]]:
        """By game, and by each toxic message's fingerprint."""
        games: defaultdict[str, dict[str, float]] = defaultdict(dict)
        for key, tally in self.shard.rows_under(tallies_of(self.player_id), TallyRow).items():
            ladder, points = self.policy.ladder(tally.game), games[tally.game or ""]
            for message in tally.messages(key, toxic_only=True):
                if message.hour <= until:
                    age = now - message.hour - HOUR_MS
                    points[message.fingerprint] = ladder.points(message.offences, age)
        return games

    def _cited(self, points: dict[str, float]) -> list[CitedMessage]:
        keys = {key[-8:].hex(): key for key in self.shard.case_keys(self.player_id)}
        cited = []
        for name in nlargest(_CITED, points.keys() & keys, key=lambda name: (points[name], name)):
            if case := self.shard.row(keys[name], CaseRow):
                facts, verdict = case.facts(), case.whole_verdict()
                message = CitedMessage(facts.message_id, facts.match_id, [], None, None)
                if verdict and verdict.evidence:
                    message.offences, message.sent_at = verdict.offences, verdict.sent_at
                    message.text = verdict.evidence.text[:_CITED_TEXT]
                cited.append(message)
        return sorted(cited, key=lambda message: (message.sent_at or 0, message.message_id))


def _weight(sanction: Sanction) -> tuple[bool, float]:
    return sanction.step == "ban", sanction.until or inf
