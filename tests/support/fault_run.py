"""A seeded run of mixed faults under load, after which nothing may be lost or doubled.

    python -m tests.support.fault_run --faults 500 --events 500000 --seed 1

The seed fixes the events and the order of the faults, though not the races that they meet.
"""

import argparse
import json
import random
import shutil
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager, suppress
from pathlib import Path
from statistics import median
from subprocess import TimeoutExpired

from stream_app.clock import now_ms
from stream_app.local.broker import Broker
from stream_app.local.child import LOOPBACK, free_port
from stream_app.moderation.context import CONTEXT_LINES
from tests.support.cluster import (
    EAGER_CLEANER,
    INSULT,
    THREATS,
    Deployment,
    event,
    eventually,
    name_of,
)
from tests.support.link import Link

PARTITIONS = 4
FAULTS = (
    "kill",
    "wipe",
    "terminate",
    "freeze",
    "join_or_leave",
    "restart_broker",
    "fail_model",
    "cut_network",
)
TEXTS = (INSULT, "gg ez", "push mid", "wp", "ты дебил", "need wards", "", "nice ult 👍")
# Faults after which another worker must take over without being told.
UNANNOUNCED = ("kill", "wipe", "freeze", "cut_network")
_requests = ThreadPoolExecutor(3)


class FaultRun:
    def __init__(self, broker, deployment, links, seed):
        self.broker = broker
        self.deployment = deployment
        self.random = random.Random(seed)
        self.events = []
        self.bad_records = 0
        self.resent = 0
        self.takeovers = []
        self.corrections = []
        self.erased = []
        self.offences = []
        self.links = {deployment.worker("--brokers", link.address): link for link in links}
        self.workers = list(self.links)
        self.members = self.workers[:2]

    def run(self, faults, events, say=lambda line: None):
        self.deployment.create_topic(self.deployment.chat, 6)
        self.revive()
        self.deployment.compact_eagerly(10_000)
        plan = []
        while len(plan) < faults:
            plan += self.random.sample(FAULTS, len(FAULTS))
        for number, fault in enumerate(plan[:faults], 1):
            # Half before the fault, so that it strikes work in flight, and half during it.
            self.publish(events * (2 * number - 1) // (2 * faults))
            requests = self.send_requests(number)
            time.sleep(self.random.uniform(0, 0.6))
            victim = self.random.choice(self.members)
            had_partitions, struck_at = self.owned(victim), time.monotonic()
            after = getattr(self, fault)(victim)
            self.publish(events * number // faults)
            if fault in UNANNOUNCED:
                self.await_takeover(victim)
            if fault in UNANNOUNCED and had_partitions:
                self.takeovers.append(time.monotonic() - struck_at)
                say(f"taken over in {self.takeovers[-1]:.1f} s")
            if after:
                after()
            self.revive()
            for request in requests:
                request.result()
            say(f"{number} {fault}: {len(self.events)} events")
        return Counter(plan[:faults])

    def publish(self, total):
        new = []
        for n in range(len(self.events), total):
            match = n // 2000 * 50 + self.random.randrange(100)
            player = (match * 7 + self.random.randrange(10)) % 5000
            text = self.random.choice(TEXTS)
            new.append(event(n, text, match_id=f"m{match}", player_id=f"p{player}"))
        self.events += new
        resent = self.random.sample(self.events, len(new) // 20)
        resent = [
            {**old, "sent_at": self.random.choice([old["sent_at"], now_ms()])} for old in resent
        ]
        self.deployment.publish([*new, b"not an event", *resent])
        self.resent += len(resent)
        self.bad_records += 1

    def send_requests(self, number):
        """A correction, an erasure, sanctions and a lift, which the fault strikes in flight."""
        correction = {**self.random.choice(self.events), "moderator": "kim", "note": str(number)}
        correction["toxic"] = self.random.random() < 0.5
        self.corrections.append(correction)
        leaver = f"leaver-{number}-"
        matches = [each["match_id"] for each in self.events[-20:]]
        said = [event(f"x{n}", INSULT, match_id=m, player_id=leaver) for n, m in enumerate(matches)]
        self.deployment.publish([*said, *self.erased[-20:]])
        self.erased += said
        threats = [
            event(n, text, match_id=f"t{number}", player_id=f"t{number}")
            for n, text in enumerate(THREATS)
        ]
        self.deployment.publish([*threats, *self.offences[-3:]])
        self.offences += threats
        pardon = {**threats[0], "toxic": False, "moderator": "kim", "note": None}
        return [
            _requests.submit(self.insist, "/v1/corrections", correction, "POST"),
            *([_requests.submit(self.pardon, pardon)] if number % 2 else []),
            _requests.submit(self.insist, f"/v1/players/{leaver}", None, "DELETE"),
        ]

    def pardon(self, correction):
        """Of one of three threats, once they have brought a mute."""

        def is_muted():
            path = f"/v1/players/{correction['player_id']}/standing"
            status, standing = random.choice(self.members).request(path)
            return status == 200 and standing["sanction"]

        eventually(is_muted, "a mute", 600)
        self.insist("/v1/corrections", correction, "POST")
        self.corrections.append(correction)

    def insist(self, path, body, method):
        def accepted():
            status, _ = random.choice(self.members).request(path, body, method)
            # A correction is refused until its message is judged.
            assert status in (0, 200, 202, 404, 503), status
            return status in (200, 202)

        eventually(accepted, path, 600)

    def revive(self):
        def all_ready():
            self.restart(self.members)
            return all(worker.request("/readyz")[0] == 200 for worker in self.members)

        eventually(all_ready, "the workers to be ready", 300)

    def restart(self, workers):
        """As a supervisor would."""
        for worker in workers:
            if worker.child is None or not worker.child.running:
                if worker.child:
                    worker.kill()
                worker.start(wait=False)

    def owned(self, worker):
        """How many partitions a worker judges, and how many it counts."""
        topics = map(self.deployment.topic, ("admitted", "verdicts"))
        return sum(len(worker.owned(topic)) for topic in topics)

    def await_takeover(self, victim):
        others = [worker for worker in self.members if worker is not victim]

        def taken_over():
            self.restart(others)
            ready = [worker for worker in others if worker.request("/readyz")[0] == 200]
            return sum(map(self.owned, ready)) == 2 * PARTITIONS

        eventually(taken_over, "a takeover", 300)

    def kill(self, victim):
        victim.kill()

    def wipe(self, victim):
        victim.kill(wipe=True)

    def terminate(self, victim):
        assert victim.stop() == 0, victim.child.output()

    def freeze(self, victim):
        victim.freeze()
        return victim.thaw

    def cut_network(self, victim):
        self.links[victim].cut()
        return self.links[victim].mend

    def join_or_leave(self, victim):
        if len(self.members) == len(self.workers):
            self.members.remove(victim)
            self.terminate(victim)
        else:
            self.members = list(self.workers)

    def restart_broker(self, victim):
        self.random.choice([self.broker.stop, self.broker.kill])()
        self.broker.start()

    def fail_model(self, victim):
        victim.inject("model-fails")

        def heal():
            # A third worker may own no partition, and then judges nothing.
            with suppress(TimeoutExpired):
                assert victim.child.process.wait(3) == 1
            victim.heal("model-fails")

        return heal

    def check(self):
        deployment = self.deployment
        self.revive()
        deployment.settle(600)
        self.check_verdicts()
        letters = deployment.read("dead-letters")
        assert len({(d["partition"], d["offset"]) for d in letters}) == self.bad_records
        for player in dict.fromkeys(each["player_id"] for each in self.erased):
            progress = f"/v1/players/{player}/erasure?erased_at=1"
            eventually(lambda path=progress: self.members[0].ask(path)["done"], progress)
        eventually(self.holds_no_erased_player, "the erased players' last rows to go")
        expected = deployment.recount()
        assert sum(c["messages"] + c["unassessed"] for c in expected.values()) == len(
            self.events + self.offences
        )
        eventually(lambda: not any(b"outgoing/" in key for _, key in deployment.rows("ledger")))
        self.check_sanctions()
        for worker in self.members:
            self.check_worker(worker, expected)
        self.check_worker(deployment.rebuilt(), expected)

    def check_verdicts(self):
        """Each message has one, and its first has the lines just before it as context."""
        matches, places, judged = defaultdict(list), {}, set()
        for each in self.events:
            places[name_of(each)] = len(matches[each["match_id"]])
            matches[each["match_id"]].append(each["message_id"])
        for message in self.deployment.messages(self.deployment.topic("verdicts")):
            record = json.loads(message.value())
            if record["kind"] != "verdict" or (name := name_of(record)) in judged:
                continue
            judged.add(name)
            if "evidence" in record and name in places:
                # Before these stand only the sender's own older lines.
                context = record["evidence"]["context"][-CONTEXT_LINES:]
                quoted = [e["message_id"] for e in context if "leaver" not in e["player_id"]]
                earlier = matches[record["match_id"]][: places[name]]
                assert quoted == earlier[len(earlier) - len(quoted) :], record
                assert len(context) >= min(len(earlier), CONTEXT_LINES), record
        assert judged == {name_of(sent) for sent in self.events + self.erased + self.offences}

    def check_sanctions(self):
        """Each has one content under its id, and the topic holds just what the table does."""
        once = {}
        for record in self.deployment.read("sanctions"):
            name = record["player_id"], record["sanction_id"], record["kind"]
            assert once.setdefault(name, record) == record
        by_player = defaultdict(list)
        for (player_id, _, _), record in once.items():
            by_player[player_id].append(record)
        for player_id in dict.fromkeys(each["player_id"] for each in self.offences):
            lifted = [("lift", "mute")] * (int(player_id[1:]) % 2)
            steps = [(record["kind"], record["step"]) for record in by_player[player_id]]
            assert steps == [("sanction", "warn"), ("sanction", "mute"), *lifted], player_id
        for player_id, records in by_player.items():
            if "leaver" not in player_id:
                stored = self.members[0].ask(f"/v1/sanctions?player_id={player_id}")["sanctions"]
                kept = [
                    each[part] for each in stored for part in ("sanction", "lift") if each[part]
                ]
                assert sorted(kept, key=str) == sorted(records, key=str)
        self.sanctions = len(once)

    def holds_no_erased_player(self):
        rows = (self.deployment.rows(role).values() for role in ("judging", "ledger"))
        return not any(b"leaver-" in value for values in rows for value in values)

    def check_worker(self, worker, expected):
        assert worker.counts() == expected
        decided = worker.cases("&state=confirmed") + worker.cases("&state=overturned")
        standing = {name_of(case["correction"]): case["correction"]["note"] for case in decided}
        assert standing == {name_of(each): each["note"] for each in self.corrections}


@contextmanager
def linked_broker(folder, count):
    """A broker with a listener for each worker, which it advertises as that worker's link."""
    ports = {name: free_port() for name in ("PLAINTEXT", "CONTROLLER")}
    ports |= {f"LINK{number}": free_port() for number in range(count)}
    with ExitStack() as stack:
        links = {n: stack.enter_context(closing(Link(p))) for n, p in ports.items() if "LINK" in n}
        direct = {name: f"{LOOPBACK}:{port}" for name, port in ports.items()}
        advertised = direct | {name: link.address for name, link in links.items()}
        overrides = {
            **EAGER_CLEANER,
            "listeners": ",".join(map("://".join, direct.items())),
            "advertised.listeners": ",".join(map("://".join, advertised.items())),
            "listener.security.protocol.map": ",".join(f"{name}:PLAINTEXT" for name in ports),
        }
        with Broker(
            folder, ports["PLAINTEXT"], overrides, controller_port=ports["CONTROLLER"]
        ) as broker:
            yield broker, list(links.values())


def run(folder, faults, events, seed, say=lambda line: None):
    with (
        linked_broker(folder / "broker", 3) as (broker, links),
        Deployment(broker.address, folder, partitions=PARTITIONS) as deployment,
    ):
        fault_run = FaultRun(broker, deployment, links, seed)
        struck = fault_run.run(faults, events, say)
        fault_run.check()
        takeovers = fault_run.takeovers
        verdicts = sum(deployment.ends(deployment.topic("verdicts")).values())
        say(f"Exact after {dict(struck)}: {events} events, {fault_run.resent} resent,")
        say(f"{fault_run.bad_records} bad records, {verdicts} verdicts.")
        say(f"{fault_run.sanctions} sanctions and lifts.")
        logs = "".join(w.child.log.read_text() for w in fault_run.workers if w.child)
        for words in ("Kafka refused a write", "is rebuilt", "cannot go on"):
            say(f"Log lines that say {words!r}: {logs.count(words)}.")
        if takeovers:
            say(f"Takeover: median {median(takeovers):.1f} s, most {max(takeovers):.1f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=500)
    parser.add_argument("--events", type=int, default=500_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    scratch = Path(tempfile.mkdtemp())
    print(f"If the run fails, its broker's data and its workers' stay in {scratch}.")
    run(scratch, **vars(arguments), say=lambda line: print(line, flush=True))
    shutil.rmtree(scratch)
