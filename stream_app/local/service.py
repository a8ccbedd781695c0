"""The whole service on one machine, in a temporary folder: what the demo runs."""

import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from http.client import HTTPConnection
from pathlib import Path
from typing import Self

from stream_app.contract.errors import UserError
from stream_app.local.broker import Broker
from stream_app.local.child import LOOPBACK, Child, free_port, require_free

SAMPLE = Path(__file__).with_name("sample.csv")
_READY_SECONDS = 120


class LocalService:
    """A broker and a worker. Their data is thrown away, so they are killed rather than stopped."""

    def __init__(self, folder: Path, port: int | None) -> None:
        self._folder = folder
        self._port = port or free_port()
        self._stack = ExitStack()
        self._children: dict[str, Child] = {}
        self.broker = Broker(folder / "broker")
        self.url = f"http://{LOOPBACK}:{self._port}"

    def __enter__(self) -> Self:
        require_free(self._port)
        self._stack.callback(self.broker.kill)
        return self

    def __exit__(self, *exception: object) -> None:
        self._stack.close()

    def start_worker(self, options: Sequence[str]) -> None:
        own = [f"--port={self._port}", f"--data-dir={self._folder / 'worker'}", "--partitions=2"]
        self.run("worker", *own, *options)
        deadline = time.monotonic() + _READY_SECONDS
        while not self._worker_is_ready():
            self.check()
            if time.monotonic() > deadline:
                raise UserError(f"the worker was not ready within {_READY_SECONDS} s")
            time.sleep(0.1)

    def run(self, command: str, *arguments: str) -> Child:
        """Start one of our commands against the broker."""
        # The user's variables may name a real cluster, or open the worker to the network.
        env = {
            key: value for key, value in os.environ.items() if not key.startswith("MATCHWARDEN_")
        }
        python = [sys.executable, "-P", "-m", "stream_app"]
        child = Child(
            [*python, command, f"--brokers={self.broker.address}", *arguments],
            self._folder / f"{command}.log",
            env=env,
        )
        self._stack.callback(child.kill)
        self._children[command] = child
        return child

    def check(self) -> None:
        """Raise the last words of whatever has failed."""
        if not self.broker.running:
            raise UserError("Kafka stopped unexpectedly")
        for command, child in self._children.items():
            if not child.running and (child.process.returncode or command == "worker"):
                cause = child.output().strip().rpartition("\n")[2].removeprefix("Error: ")
                raise UserError(f"the {command} stopped: {cause}")

    def _worker_is_ready(self) -> bool:
        with closing(HTTPConnection(LOOPBACK, self._port, timeout=5)) as worker:
            try:
                worker.request("GET", "/readyz")
                return worker.getresponse().status == 200
            except OSError:
                return False
