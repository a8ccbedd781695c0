"""Running the Quix Streams peer, in two processes as a worker has."""

import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from benchmarks.chat import Fields
from stream_app.kafka.settings import DEFAULT_PARTITIONS
from stream_app.local.child import Child
from tests.support.cluster import Deployment, eventually

_PACKAGE = "quixstreams==3.28.1"
_PATIENCE_SECONDS = 300


class Quix:
    def __init__(self, environment: Path) -> None:
        self._python = environment / "bin" / "python"
        if not self._python.exists():
            subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([self._python, "-m", "pip", "install", "-q", _PACKAGE], check=True)

    @contextmanager
    def running(self, deployment: Deployment, first: Fields) -> Iterator[Child]:
        """Gives its ledger's process, once a verdict has been published."""
        verdicts, folder = deployment.topic("verdicts"), deployment.folder
        deployment.create_topic(verdicts, DEFAULT_PARTITIONS)
        folder.mkdir(exist_ok=True)
        command = [self._python, "-P", Path(__file__).with_name("quix_app.py")]
        command += [deployment.client["bootstrap.servers"], deployment.chat, verdicts, folder]
        with ExitStack() as stack:
            for role in ("judging", "ledger"):
                child = Child([*command, role], folder / f"{role}.log")
                stack.callback(child.kill)
            deployment.publish([first])
            eventually(lambda: any(deployment.ends(verdicts).values()), "Quix Streams to start")
            yield child

    def backlog(self, deployment: Deployment, events: list[Fields]) -> float:
        """Messages a second, from the first count that it reports to the last."""
        deployment.publish(events[1:])
        with self.running(deployment, events[0]) as ledger:
            end = f"counted {len(events) // 1000 * 1000} "
            eventually(lambda: end in ledger.output(), "Quix Streams to count", _PATIENCE_SECONDS)
            lines = [line for line in ledger.output().splitlines() if line.startswith("counted")]
        (_, first, start), (_, last, stop) = lines[0].split(), lines[-1].split()
        return (int(last) - int(first)) / (float(stop) - float(start))
