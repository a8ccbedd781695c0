"""Workers with the real ledger and HTTP application, and a list of records in place of Kafka.

Judging is a stand-in, whose model knows one insult.
"""

import asyncio
import json
import tempfile
import zlib
from collections import defaultdict
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from types import SimpleNamespace

import aiohttp
import msgspec
from click.testing import CliRunner
from yarl import URL

from stream_app.cli.main import main
from stream_app.clock import now_ms
from stream_app.contract.roles import ROLES, NotStoredError, UnavailableError
from stream_app.contract.verdicts import Erasure, NameVerdict, Verdict, VerdictRecord
from stream_app.kafka.settings import KafkaSettings
from stream_app.ledger.activity import note_activity
from stream_app.ledger.deciding import Decisions
from stream_app.ledger.fold import Fold
from stream_app.ledger.players import PlayerShard
from stream_app.ledger.role import LedgerRole
from stream_app.local.child import free_port
from stream_app.moderation.policies import load_policy
from stream_app.web.roles import Roles
from stream_app.web.server import serving
from stream_app.web.settings import WebSettings
from tests.support.tables import Table

PARTITIONS = 4
HOSTILE_IDS = [
    ".",
    "..",
    "a/b",
    "../../healthz",
    "100%",
    "%2F",
    "a?b=c&d#e",
    " two  words ",
    "a+b",
    "{braces}",
    "🙂" * 256,
    "line\nbreak\x1b[2J",
    "=1+1",
    "007",
    "76561198012345678",
    "[bold]x[/nothing]",
    "<img src=x onerror=alert(1)>",
]


def verdict(player_id, message_id, toxic=False, *, text="hello", context=(), **fields):
    now = now_ms()
    record = {
        "kind": "verdict",
        "message_id": str(message_id),
        "match_id": "match",
        "player_id": player_id,
        "sent_at": now,
        "game": None,
        "channel": None,
        "toxicity": float(toxic),
        "categories": {},
        "toxic": toxic,
        "offences": ["insult"] if toxic else [],
        "action": "block" if toxic else "allow",
        "masked_text": "" if toxic else text,
        "masks": [],
        "review": False,
        "reasons": [],
        "context_dependent": False,
        "assessed": True,
        "language": "en",
        "judged_at": now,
        "model": "test",
        "policy": "test",
        "schema_version": 1,
    } | fields
    record["reasons"] = fields.get("reasons", record["offences"])
    if toxic or record["review"]:
        record["evidence"] = {"text": text, "team": None, "context": list(context)}
    return record


def history(player_id, toxic, messages, **fields):
    return [verdict(player_id, number, number < toxic, **fields) for number in range(messages)]


def _partition(key):
    return zlib.crc32(key.encode()) % PARTITIONS


class MemoryKafka:
    """The verdict topic as `records`, with the tables that it is folded into."""

    def __init__(self, folder):
        self.records, self._folded = [], 0
        self.policy = load_policy()
        self.tables = [Table(PlayerShard(folder / str(n), PARTITIONS)) for n in range(PARTITIONS)]
        self.shards = dict(enumerate(table.shard for table in self.tables))

    def count(self):
        for offset, record in enumerate(self.records[self._folded :], self._folded):
            record, own = msgspec.convert(record, VerdictRecord), _partition(record["player_id"])
            for partition in range(PARTITIONS) if isinstance(record, Erasure) else [own]:
                Fold(self.shards[partition], self.policy, now_ms()).apply(record, offset)
            if isinstance(record, Verdict):
                note_activity(self.shards[own], [record.judged_at])
        self._folded = len(self.records)
        for table in self.tables:
            table.write()
            if table.shard.purges:
                table.purge()

    async def flush(self):
        self.count()
        return True

    async def deliver_one(self, to, key, value):
        self.records.append(json.loads(value))

    async def deliver(self, outbox):
        """Of an erasure, which judging would pass on."""
        ((_, parcel),) = next(iter(outbox.values()))
        self.records.append(json.loads(parcel)["erasure"])

    async def ask(self):
        return now_ms()


class MemoryWorker(LedgerRole):
    """Refuses whatever it does not own, so a wrongly routed request fails its test."""

    partitions = PARTITIONS
    kafka = KafkaSettings()

    def __init__(self, url, assignment, memory):
        self.url, self.assignment, self.records = url, assignment, memory.records
        self.problem, self.erasing = None, False
        self.state = self.producer = self.clock = self._count = memory
        self.consumer = SimpleNamespace(
            partitions=SimpleNamespace(as_of=lambda topic, partition: now_ms() + 1000),
            inboxes=defaultdict(SimpleNamespace),
        )
        self._decisions = Decisions(self)

    def health(self):
        return None

    def readiness(self):
        return self.problem

    def metrics(self):
        return b"matchwarden_up 1\n"

    def owners(self):
        return [None if owner == self.url else owner for owner in self.assignment]

    def shard(self, partition):
        if self.problem or self.assignment[partition] != self.url:
            raise UnavailableError(self.problem or "Not the owner.")
        self.state.count()
        return self.state.shards[partition]

    def match_partition(self, game, match_id):
        return _partition(match_id)

    def player_partition(self, player_id):
        return _partition(player_id)

    async def has_erased(self, *arguments):
        return await super().has_erased(*arguments) and not self.erasing

    def moderate_timeout(self, events):
        return 1

    async def moderate(self, events):
        for event in events:
            self.shard(_partition(event.match_id))
        self.records += (verdicts := list(map(self._judge, events)))
        return msgspec.convert(verdicts, list[Verdict])

    async def try_conversation(self, events):
        return [self._judge(event) for event in events]

    def judge_name(self, name, game):
        return NameVerdict(True, {}, [])

    def rules(self, game, channel):
        return self.state.policy.in_force(game, channel)

    async def report(self, game, match_id, player_id, complaint):
        raise NotStoredError("No match is kept.")

    def _judge(self, event):
        ids = {name: getattr(event, name) for name in ("match_id", "sent_at", "game", "channel")}
        toxic = "idiot" in event.text
        return verdict(event.player_id, event.message_id, toxic, text=event.text, **ids)


class Pair:
    """Two workers. `first` owns partitions 0 and 2, and gets every request."""

    def __init__(self, session, first, second):
        self.session, self.first, self.second = session, first, second
        self.url = first.url
        self.records = first.records

    def request(self, method, target, **options):
        return self.session.request(method, URL(self.url + target, encoded=True), **options)

    async def ask(self, method, target, **options):
        async with self.request(method, target, **options) as response:
            return response.status, await response.json()

    async def get(self, target, **options):
        status, body = await self.ask("GET", target, **options)
        assert status == 200, body
        return body

    async def run(self, *arguments, **options):
        """A command, as `matchwarden ARGUMENTS --url URL`."""
        line = [*map(str, arguments), "--url", self.url]
        invoke = CliRunner().invoke
        return await asyncio.to_thread(invoke, main, line, catch_exceptions=False, **options)


@asynccontextmanager
async def memory_pair(tokens=None, moderators=()):
    async with AsyncExitStack() as stack:
        memory = MemoryKafka(Path(stack.enter_context(tempfile.TemporaryDirectory())))
        for shard in memory.shards.values():
            stack.callback(shard.disk.close)
        assignment, workers = [], []
        for _ in range(2):
            settings = WebSettings(port=free_port(), tokens=tokens or {}, moderators=moderators)
            workers.append(MemoryWorker(settings.url, assignment, memory))
            await stack.enter_async_context(
                serving(Roles(dict.fromkeys(ROLES, workers[-1])), settings)
            )
        assignment += [workers[partition % 2].url for partition in range(PARTITIONS)]
        yield Pair(await stack.enter_async_context(aiohttp.ClientSession()), *workers)
