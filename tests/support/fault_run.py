"""A seeded run of mixed faults under load, after which nothing may be lost or doubled.

    python -m tests.support.fault_run --faults 200 --events 500000 --seed 1

The seed fixes the events and the order of the faults, though not the races that they meet.
"""

import argparse
import json
import random
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from statistics import median
from subprocess import TimeoutExpired

from stream_app.clock import now_ms
from stream_app.local.broker import Broker
from tests.support.cluster import INSULT, Deployment, event, eventually, name_of

PARTITIONS = 4
FAULTS = ("kill", "wipe", "terminate", "freeze", "join_or_leave", "restart_broker", "fail_model")
TEXTS = (INSULT, "gg ez", "push mid", "wp", "ты дебил", "need wards", "", "nice ult 👍")
# Faults after which another worker must take over without being told.
UNANNOUNCED = ("kill", "wipe", "freeze")


class FaultRun:
    def __init__(self, broker, deployment, seed):
        self.broker = broker
        self.deployment = deployment
        self.random = random.Random(seed)
        self.events = []
        self.bad_records = 0
        self.resent = 0
        self.takeovers = []
        self.workers = [deployment.worker() for _ in range(3)]
        self.members = self.workers[:2]

    def run(self, faults, events, say=lambda line: None):
        self.deployment.create_topic(self.deployment.chat, 6)
        self.revive()
        plan = []
        while len(plan) < faults:
            plan += self.random.sample(FAULTS, len(FAULTS))
        for number, fault in enumerate(plan[:faults], 1):
            # Half before the fault, so that it strikes work in flight, and half during it.
            self.publish(events * (2 * number - 1) // (2 * faults))
            time.sleep(self.random.uniform(0, 0.3))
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

    def revive(self):
        """As a supervisor would. A worker may also exit by itself, as a thawed one does."""

        def all_ready():
            for worker in self.members:
                if worker.child is None or not worker.child.running:
                    if worker.child:
                        worker.kill()
                    worker.start(wait=False)
            return all(worker.request("/readyz")[0] == 200 for worker in self.members)

        eventually(all_ready, "the workers to be ready", 300)

    def owned(self, worker):
        """How many partitions a worker is ready to serve."""
        status, metrics = worker.request("/metrics")
        if status != 200 or "matchwarden_ready 1.0" not in metrics:
            return 0
        return metrics.count(f'topic="{self.deployment.topic("verdicts")}"')

    def await_takeover(self, victim):
        others = [worker for worker in self.members if worker is not victim]
        eventually(lambda: sum(map(self.owned, others)) == PARTITIONS, "a takeover", 300)

    def kill(self, victim):
        victim.kill()

    def wipe(self, victim):
        victim.kill(wipe=True)

    def terminate(self, victim):
        assert victim.stop() == 0, victim.child.output()

    def freeze(self, victim):
        victim.freeze()
        return victim.thaw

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
        judged = set()
        for message in deployment.messages(deployment.topic("verdicts")):
            judged.add(name_of(json.loads(message.value())))
        assert judged == {name_of(sent) for sent in self.events}
        letters = deployment.read("dead-letters")
        assert len({(d["partition"], d["offset"]) for d in letters}) == self.bad_records
        expected = deployment.recount()
        assert sum(c["messages"] + c["unassessed"] for c in expected.values()) == len(self.events)
        for worker in self.members:
            assert worker.counts() == expected
        assert deployment.rebuilt().counts() == expected


def run(folder, faults, events, seed, say=lambda line: None):
    with (
        Broker(folder / "broker") as broker,
        Deployment(broker.address, folder, partitions=PARTITIONS) as deployment,
    ):
        fault_run = FaultRun(broker, deployment, seed)
        struck = fault_run.run(faults, events, say)
        fault_run.check()
        takeovers = fault_run.takeovers
        verdicts = sum(deployment.ends(deployment.topic("verdicts")).values())
        say(f"Exact after {dict(struck)}: {events} events, {fault_run.resent} resent,")
        say(f"{fault_run.bad_records} bad records, {verdicts} verdicts.")
        if takeovers:
            say(f"Takeover: median {median(takeovers):.1f} s, most {max(takeovers):.1f} s.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=200)
    parser.add_argument("--events", type=int, default=500_000)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        run(Path(scratch), **vars(arguments), say=lambda line: print(line, flush=True))
