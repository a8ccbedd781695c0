"""The ledger in format version 1: rows under `message/PLAYER/MESSAGE` and `case/PLAYER/MESSAGE`."""

from collections.abc import AsyncIterator, Iterator
from contextlib import suppress
from itertools import chain, groupby
from typing import Any, NamedTuple

import msgspec
from aiokafka import TopicPartition

from stream_app.contract.events import fingerprint
from stream_app.contract.propensity import HOUR_MS, Counts
from stream_app.contract.verdicts import Correction, Verdict
from stream_app.kafka.clients import read_partition
from stream_app.kafka.disk import Disk, Entries
from stream_app.kafka.fingerprints import SIZE
from stream_app.kafka.migration import old_rows
from stream_app.kafka.settings import KafkaSettings
from stream_app.kafka.topics import admin_client
from stream_app.ledger.cases import CaseRow, case_key
from stream_app.ledger.fold import add_to_tally
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.reading import counts_of

# Each message's game, in the scratch copy.
_GAME = b"~game/"


class _Message(NamedTuple):
    expires_at: int
    player_id: str
    counted_at: int
    judged_at: int
    assessed: bool
    toxic: bool
    offences: list[str]
    corrected_at: int | None


class _Ids(msgspec.Struct):
    game: str | None
    match_id: str
    player_id: str
    message_id: str


class OldPlayers:
    def __init__(self, kafka: KafkaSettings) -> None:
        self.changelog = kafka.old_changelog("ledger")
        self._kafka = kafka

    async def convert(self, old: Disk, shard: PlayerShard, partition: int) -> AsyncIterator[None]:
        kafka = self._kafka
        # The old rows name no game, but the verdict topic does for as long as it goes back.
        async for records in read_partition(kafka, kafka.verdicts, partition):
            old.write(_games([record.value for record in records]))
            yield
        for _ in convert_rows(old, shard):
            yield
        # The old rows may be ahead of this offset, which is harmless: the fold knows its repeats.
        verdicts = TopicPartition(kafka.verdicts, partition)
        async with admin_client(kafka) as admin:
            committed = await admin.list_consumer_group_offsets(kafka.prefix, partitions=[verdicts])
        shard.positions[kafka.verdicts] = max(committed[verdicts].offset, 0)

    def prove(self, old: Disk, shard: PlayerShard) -> Iterator[bool]:
        messages = (_Message(*row) for _, row in chain.from_iterable(old_rows(old, b"message/")))
        for player_id, own in groupby(messages, lambda message: message.player_id):
            expected, first, last = Counts(), 2**63, 0
            for message in own:
                first, last = min(first, message.counted_at), max(last, message.counted_at)
                expected.count(
                    assessed=message.assessed, toxic=message.toxic, offences=message.offences
                )
            hours = range(first // HOUR_MS, last // HOUR_MS + 1)
            yield counts_of(shard, player_id, hours) == expected
        for rows in old_rows(old, b"case/"):
            for _, (_, _, *stored) in rows:
                key, verdict, correction = _case(*stored)
                case = shard.stored(key, CaseRow)
                yield bool(
                    case and (case.whole_verdict(), case.correction) == (verdict, correction)
                )


def convert_rows(old: Disk, shard: PlayerShard) -> Iterator[None]:
    for rows in old_rows(old, b"message/"):
        fingerprints = [message[:SIZE] for (_, message), _ in rows]
        games = old.get_all([_GAME + each for each in fingerprints])
        for each, game, (_, fields) in zip(fingerprints, games, rows, strict=True):
            message = _Message(*fields)
            add_to_tally(
                shard,
                message.player_id,
                game.decode() if game else None,
                each,
                message.counted_at,
                message.judged_at,
                assessed=message.assessed,
                toxic=message.toxic,
                offences=message.offences,
            )
        yield
    for rows in old_rows(old, b"case/"):
        for _, (expires_at, judged_at, *stored) in rows:
            key, verdict, correction = _case(*stored)
            about = verdict or correction
            assert about
            case = CaseRow(expires_at, judged_at, about.player_id)
            if verdict:
                case.judge(verdict, lambda player_id: 0)
            if correction:
                case.correct(correction)
            shard.put(key, case)
        yield


def _case(verdict: Any, correction: Any) -> tuple[bytes, Verdict | None, Correction | None]:
    verdict = msgspec.convert(verdict, Verdict | None)
    correction = msgspec.convert(correction, Correction | None)
    return case_key(verdict or correction), verdict, correction


def _games(records: list[bytes | None]) -> Entries:
    games: Entries = {}
    for record in records:
        with suppress(ValueError, RecursionError):
            ids = msgspec.json.decode(record or b"", type=_Ids)
            if ids.game:
                games[_GAME + fingerprint(*msgspec.structs.astuple(ids))] = ids.game.encode()
    return games
