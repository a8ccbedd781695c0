"""A deployment on a real broker: worker processes, and a backend's view of the topics."""

import json
import os
import re
import shutil
import signal
import sys
import time
import urllib.error
import urllib.request
import uuid
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import quote

import confluent_kafka as ck
import psutil
from confluent_kafka.admin import (
    AdminClient,
    AlterConfigOpType,
    ConfigEntry,
    ConfigResource,
    NewTopic,
)

from stream_app.clock import now_ms
from stream_app.ledger.recount import Recount
from stream_app.local.child import Child, free_port

ROOT = Path(__file__).parents[2]
COUNTS = ("messages", "toxic_messages", "unassessed", "categories")
INSULT = "you are a fucking idiot"
THREATS = (
    "i will find you and kill you in real life",
    "i know where you live and i will kill you",
    "i will come to your house and stab you",
)
# Fails the model under the fault `poison`.
POISON = "this line breaks the model"
PATIENCE = float(os.environ.get("PATIENCE", 90))
EAGER_CLEANER = {"log.cleaner.backoff.ms": 500}
_opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def eventually(condition, what="the condition", seconds=PATIENCE):
    """The condition's first true value. The deadline only ends a test that would hang."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return value


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def event(message_id, text="hello team", *, match_id="m", player_id="p", **fields):
    ids = {"message_id": str(message_id), "match_id": match_id, "player_id": player_id}
    return {**ids, "text": text, "sent_at": now_ms(), **fields}


def conversation(count, *, matches=20, start=0):
    """Interleaved matches of five players, in which every third line is an insult."""
    return [
        event(
            n,
            INSULT if n % 3 == 0 else f"push mid {n % 50}",
            match_id=f"m{n % matches}",
            player_id=f"p{n % matches}-{n // matches % 5}",
        )
        for n in range(start, start + count)
    ]


def name_of(record):
    return record.get("game"), record["match_id"], record["player_id"], record["message_id"]


def counts_of(propensities):
    return {p["player_id"]: {name: p[name] for name in COUNTS} for p in propensities}


class Worker:
    """`matchwarden worker` as a process. `faults` are those of tests/support/faulty_worker.py."""

    def __init__(self, folder, options):
        self.folder = folder
        self.data_dir = folder / "data"
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self._options = options
        self.child = None
        folder.mkdir(parents=True)

    def start(self, *options, wait=True, env=None, faulty=True, source=ROOT):
        """`source` is the checkout to run, which can be an earlier release's."""
        program = ["tests.support.faulty_worker", self.folder] if faulty else ["stream_app"]
        command = [sys.executable, "-m", *program, "worker"]
        command += ["--port", str(self.port), "--data-dir", self.data_dir]
        command += [*self._options, *options]
        environment = {**os.environ, **(env or {})}
        self.child = Child(command, self.folder / "worker.log", cwd=source, env=environment)
        return self.wait_ready() if wait else self

    def wait_ready(self):
        def ready():
            assert self.child.running, self.child.output()
            return self.request("/readyz")[0] == 200

        eventually(ready, "the worker to be ready")
        return self

    def request(self, path, body=None, method=None):
        """The status and the body, parsed if it is JSON. Status 0 means no answer."""
        data = body if isinstance(body, bytes | None) else json.dumps(body).encode()
        headers = {"Content-Type": "application/json"}
        request = urllib.request.Request(self.url + path, data, headers, method=method)
        try:
            response = _opener.open(request, timeout=30)
        except urllib.error.HTTPError as error:
            response = error
        except OSError:
            return 0, None
        with response:
            text = response.read().decode(errors="replace")
            is_json = response.headers.get_content_type() == "application/json"
            return response.status, json.loads(text) if is_json else text

    def ask(self, path, body=None, method=None):
        """The body of a good answer, retrying while the workers rebalance."""

        def answered():
            assert self.child.running, self.child.output()
            status, answer = self.request(path, body, method)
            assert status in (0, 200, 201, 202, 503), (status, answer)
            return [answer] if 200 <= status < 300 else None

        return eventually(answered, path)[0]

    def propensity(self, player_id, query=""):
        return self.ask(f"/v1/players/{quote(player_id, safe='')}/propensity{query}")

    def counts(self, query=""):
        """Every player's, through the export."""
        export = self.ask(f"/v1/propensity?format=jsonl&min_messages=0{query}")
        return counts_of(json.loads(line) for line in export.splitlines())

    def cases(self, query=""):
        cases, before = [], ""
        while before is not None:
            page = self.ask(f"/v1/verdicts?limit=200{query}{before}")
            cases += page["cases"]
            before = page["next"] and f"&before={page['next']}"
        return cases

    def inject(self, fault, setting=""):
        (self.folder / "new").write_text(str(setting))
        (self.folder / "new").replace(self.folder / fault)

    def commit_rounds(self, group):
        """How often a role has set about committing."""
        rounds = self.folder / f"{group}.commits"
        return rounds.stat().st_size if rounds.exists() else 0

    def metric(self, name):
        """The sum over its labels."""
        found = re.findall(rf"^{name}(?:{{.*}})? (\S+)$", self.ask("/metrics"), re.MULTILINE)
        return sum(map(float, found))

    def heal(self, fault):
        (self.folder / fault).unlink()

    def wait_for(self, fault):
        """Until an injected fault has struck."""
        eventually((self.folder / f"{fault}.struck").exists, f"{fault} to strike")

    def exit_status(self):
        eventually(lambda: not self.child.running, "the worker to exit")
        return self.child.process.returncode

    def stop(self):
        self.child.stop()
        return self.child.process.returncode

    def kill(self, *, wipe=False):
        processes = self.processes()
        self.child.kill()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        eventually(lambda: all(map(has_ended, processes)), "the worker's processes to end")
        if wipe:
            shutil.rmtree(self.data_dir, ignore_errors=True)

    def processes(self):
        """Judging's first."""
        with suppress(psutil.NoSuchProcess):
            if self.child.running:
                first = psutil.Process(self.child.process.pid)
                return [first, *first.children()]
        return []

    def freeze(self):
        os.killpg(self.child.process.pid, signal.SIGSTOP)

    def thaw(self):
        os.killpg(self.child.process.pid, signal.SIGCONT)

    def owned(self, topic):
        """The partitions of an input topic that it is reading."""
        status, metrics = self.request("/metrics")
        found = re.findall(rf'partition="(\d+)",topic="{topic}"', metrics if status == 200 else "")
        return set(map(int, found))


class Deployment:
    """Its own prefix on a shared broker. `client` is extra librdkafka configuration."""

    def __init__(self, brokers, folder, *options, partitions=2, client=None):
        self.prefix = f"t{uuid.uuid4().hex[:8]}"
        self.chat = f"{self.prefix}.chat"
        self.ledger_group = f"{self.prefix}.ledger"
        self.client = {"bootstrap.servers": brokers, "log_level": 0, **(client or {})}
        self.options = ["--brokers", brokers, "--prefix", self.prefix, *options]
        if partitions:
            self.options += ["--partitions", str(partitions)]
        self.folder = folder / self.prefix
        self.workers = []
        self.admin = AdminClient(self.client)
        self._producer = self.producer()
        self._askers = {}

    def __enter__(self):
        return self

    def __exit__(self, kind, *exception):
        for worker in self.workers:
            if worker.child:
                worker.kill()
                if kind:
                    print(worker.child.log.read_text()[-6000:])
        self._askers.clear()

    def worker(self, *options):
        folder = self.folder / f"worker-{len(self.workers)}"
        self.workers.append(Worker(folder, [*self.options, *options]))
        return self.workers[-1]

    def start_worker(self, *options, **how):
        return self.worker().start(*options, **how)

    def topic(self, name):
        return f"{self.prefix}.{name}"

    def create_topic(self, topic, partitions, config=None):
        self.admin.create_topics([NewTopic(topic, partitions, config=config or {})])[topic].result()

    def producer(self, **config):
        settings = {"enable.idempotence": True, "message.max.bytes": 2_000_000, **config}
        return ck.Producer({**self.client, **settings})

    @staticmethod
    def encode(record):
        return json.dumps(record).encode()

    def publish(self, records, *, topic=None, key="match_id", producer=None, partition=-1):
        """Events, or raw values, from librdkafka with its default partitioner."""
        producer = self._producer if producer is None else producer
        failures = []

        def delivered(error, message):
            if error:
                failures.append(error)

        for record in records:
            is_event = isinstance(record, dict)
            while len(producer) > 50_000:
                producer.poll(0.05)
            producer.produce(
                topic or self.chat,
                self.encode(record) if is_event else record,
                record[key] if is_event and key else None,
                partition=partition,
                on_delivery=delivered,
            )
        assert producer.flush(120) == 0 and not failures, failures

    def ends(self, topic):
        def known():
            # A new or restarted partition has no leader at first.
            with suppress(ck.KafkaException, KeyError):
                partitions = self.admin.list_topics(timeout=30).topics[topic].partitions
                marks = consumer.get_watermark_offsets
                return {p: marks(ck.TopicPartition(topic, p), timeout=30)[1] for p in partitions}
            return None

        with closing(ck.Consumer({**self.client, "group.id": "observer"})) as consumer:
            return eventually(known, f"the offsets of {topic}")

    def group_of(self, topic):
        is_ledger_s = topic in (self.topic("verdicts"), self.topic("erasures"))
        return self.ledger_group if is_ledger_s else self.prefix

    def committed(self, topic):
        # Through a consumer, since librdkafka's admin client can crash when the coordinator moves.
        name = self.group_of(topic)

        def known():
            if name not in self._askers:
                self._askers[name] = ck.Consumer(self.client | {"group.id": name})
            with suppress(ck.KafkaException, KeyError):
                partitions = self.admin.list_topics(timeout=30).topics[topic].partitions
                asked = [ck.TopicPartition(topic, partition) for partition in partitions]
                found = self._askers[name].committed(asked, timeout=5)
                return not any(tp.error for tp in found) and found
            return None

        found = eventually(known, "the committed offsets")
        return {tp.partition: tp.offset for tp in found if tp.offset >= 0}

    def rewind(self, topic):
        name, start = (
            self.group_of(topic),
            [ck.TopicPartition(topic, p, 0) for p in self.ends(topic)],
        )
        offsets = ck.ConsumerGroupTopicPartitions(name, start)
        self.admin.alter_consumer_group_offsets([offsets])[name].result()

    def expire_offsets(self):
        """As Kafka does when a group has been empty for a week."""
        for deleted in self.admin.delete_consumer_groups([self.prefix, self.ledger_group]).values():
            deleted.result()

    def messages(self, topic):
        """Everything that a topic holds now."""
        config = {"group.id": "observer", "enable.partition.eof": True, "fetch.wait.max.ms": 10}
        consumer = ck.Consumer({**self.client, **config, "enable.auto.commit": False})
        unread = set(self.admin.list_topics(timeout=30).topics[topic].partitions)
        consumer.assign([ck.TopicPartition(topic, p, ck.OFFSET_BEGINNING) for p in unread])
        try:
            while unread:
                for message in consumer.consume(5000, 0.02):
                    if not message.error():
                        yield message
                    elif message.error().code() == ck.KafkaError._PARTITION_EOF:
                        unread.discard(message.partition())
        finally:
            consumer.close()

    def read(self, name):
        return [json.loads(message.value()) for message in self.messages(self.topic(name))]

    def rows(self, role):
        """What compaction will leave of a role's changelog, by partition and key."""
        changelog = self.messages(self.topic(f"{role}-changelog"))
        latest = {(m.partition(), m.key()): m.value() for m in changelog}
        return {place: value for place, value in latest.items() if value is not None}

    def configure(self, topic, config):
        entries = [
            ConfigEntry(name, str(value), incremental_operation=AlterConfigOpType.SET)
            for name, value in config.items()
        ]
        resource = ConfigResource("topic", topic, incremental_configs=entries)
        self.admin.incremental_alter_configs([resource])[resource].result()

    def compact_eagerly(self, ms=1000):
        """Tombstones too. A segment closes with the first write after its time."""
        eager = {"segment.ms": ms, "min.cleanable.dirty.ratio": 0, "delete.retention.ms": ms}
        for role in ("judging", "ledger"):
            self.configure(self.topic(f"{role}-changelog"), eager)

    def verdicts(self):
        """The first verdict of each message, by message id."""
        first = {}
        for record in self.read("verdicts"):
            if record["kind"] == "verdict":
                first.setdefault(name_of(record), record)
        return {verdict["message_id"]: verdict for verdict in first.values()}

    def settle(self, seconds=PATIENCE):
        """Until the workers have committed every input to its end, in the order of the flow."""
        for topic in (self.chat, self.topic("admitted"), self.topic("verdicts")):

            def done(topic=topic):
                ends, committed = self.ends(topic), self.committed(topic)
                return all(committed.get(p, 0) >= end for p, end in ends.items())

            eventually(done, f"{topic} to be finished", seconds)

    def recount(self):
        records = (json.loads(m.value()) for m in self.messages(self.topic("verdicts")))
        return counts_of(Recount(records).propensities(now_ms(), now_ms()))

    def rebuilt(self):
        """A new worker with an empty disk, in place of all the others."""
        for worker in self.workers:
            if worker.child:
                worker.stop()
        return self.start_worker()

    def assert_exact(self, events, worker):
        """Each event has a verdict, and the worker's counts are those of the verdict topic."""
        self.settle()
        assert {name_of(v) for v in self.verdicts().values()} == {name_of(e) for e in events}
        counts = worker.counts()
        assert counts == self.recount()
        counted = sum(c["messages"] + c["unassessed"] for c in counts.values())
        assert counted == len({name_of(e) for e in events})
