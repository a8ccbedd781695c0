"""Workers that share a list of records instead of Kafka, behind the real HTTP application."""

import asyncio
import zlib
from contextlib import AsyncExitStack, asynccontextmanager

import aiohttp
import msgspec
from click.testing import CliRunner
from yarl import URL

from stream_app.cli.main import main
from stream_app.clock import now_ms
from stream_app.contract.events import fingerprint
from stream_app.contract.roles import ROLES, Case, UnavailableError, UnknownMessageError
from stream_app.contract.verdicts import NameVerdict, Verdict
from stream_app.ledger.recount import Recount
from stream_app.local.child import free_port
from stream_app.web.roles import Roles
from stream_app.web.server import serving
from stream_app.web.settings import WebSettings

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
    if toxic or record["review"]:
        record["evidence"] = {"text": text, "team": None, "context": list(context)}
    return record


def history(player_id, toxic, messages, **fields):
    return [verdict(player_id, number, number < toxic, **fields) for number in range(messages)]


def _name(record):
    return fingerprint(*(record[key] for key in ("game", "match_id", "player_id", "message_id")))


def _partition(key):
    return zlib.crc32(key.encode()) % PARTITIONS


class MemoryWorker:
    """Refuses whatever it does not own, so a wrongly routed request fails its test."""

    moderate_timeout = 1

    def __init__(self, url, assignment, records):
        self.url = url
        self.assignment = assignment
        self.records = records
        self.problem = None
        self.erasing = False

    def health(self):
        return None

    def readiness(self):
        return self.problem

    def metrics(self):
        return b"matchwarden_up 1\n"

    def owners(self):
        return [None if owner == self.url else owner for owner in self.assignment]

    def match_partition(self, event):
        return _partition(event.match_id)

    def player_partition(self, player_id):
        return _partition(player_id)

    async def moderate(self, event):
        self._own(self.match_partition(event))
        self.records.append(self._judge(event))
        return msgspec.convert(self.records[-1], Verdict)

    async def try_conversation(self, events):
        return [self._judge(event) for event in events]

    def judge_name(self, name, game):
        return NameVerdict(True, {}, [])

    async def propensity(self, player_id, until):
        self._own(_partition(player_id))
        return Recount(self.records).propensity(player_id, until, now_ms())

    async def propensities(self, partition, until, min_messages):
        self._own(partition)
        for player in Recount(self.records).propensities(until, now_ms()):
            if _partition(player["player_id"]) == partition and player["messages"] >= min_messages:
                yield [player]

    async def cases(self, partition, *, player_id, state, before, limit):
        self._own(partition)
        corrections = {_name(r): r for r in self.records if r["kind"] == "correction"}
        cases = [
            self._case(record, corrections.get(_name(record)))
            for record in self.records
            if record["kind"] == "verdict"
            and ("evidence" in record or _name(record) in corrections)
            and _partition(record["player_id"]) == partition
            and player_id in (None, record["player_id"])
        ]
        cases = [c for c in cases if state in (None, c["state"]) and c["cursor"] < (before or "~")]
        cases.sort(key=lambda case: case["cursor"], reverse=True)
        return msgspec.convert(cases[:limit], list[Case])

    async def correct(self, correction):
        correction = msgspec.to_builtins(correction)
        self._own(_partition(correction["player_id"]))
        if not any(r["kind"] == "verdict" and _name(r) == _name(correction) for r in self.records):
            raise UnknownMessageError("No verdict is stored for this message.")
        self.records.append(correction)

    async def erase(self, player_id):
        self.records.append({"kind": "erasure", "player_id": player_id, "erased_at": now_ms()})
        return self.records[-1]["erased_at"]

    async def has_erased(self, partition, player_id, erased_at):
        self._own(partition)
        erasure = {"kind": "erasure", "player_id": player_id, "erased_at": erased_at}
        return erasure in self.records and not self.erasing

    def _own(self, partition):
        if self.problem or self.assignment[partition] != self.url:
            raise UnavailableError(self.problem or "Not the owner.")

    def _judge(self, event):
        ids = {name: getattr(event, name) for name in ("match_id", "sent_at", "game", "channel")}
        toxic = "idiot" in event.text
        return verdict(event.player_id, event.message_id, toxic, text=event.text, **ids)

    def _case(self, record, correction):
        if correction:
            state = "confirmed" if correction["toxic"] == record["toxic"] else "overturned"
        else:
            state = "pending" if record["review"] else "unreviewed"
        cursor = f"{record['judged_at']}{_name(record).hex()}"
        flagged = record if "evidence" in record else None
        return {"verdict": flagged, "correction": correction, "state": state, "cursor": cursor}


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
async def memory_pair(tokens=None):
    async with AsyncExitStack() as stack:
        assignment, records, workers = [], [], []
        for _ in range(2):
            settings = WebSettings(port=free_port(), tokens=tokens or {})
            workers.append(MemoryWorker(settings.url, assignment, records))
            await stack.enter_async_context(
                serving(Roles(dict.fromkeys(ROLES, workers[-1])), settings)
            )
        assignment += [workers[partition % 2].url for partition in range(PARTITIONS)]
        yield Pair(await stack.enter_async_context(aiohttp.ClientSession()), *workers)
