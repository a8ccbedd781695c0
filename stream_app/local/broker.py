"""Apache Kafka on loopback, for the demo, the tests and trying things out."""

import base64
import fcntl
import subprocess
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self

from stream_app.contract.errors import UserError
from stream_app.local.child import LOOPBACK, Child, free_port, require_free
from stream_app.local.kafka_runtime import java, kafka_jars

_JVM_OPTIONS = (
    "-Xms64m",
    "-Xmx512m",
    "-XX:+UseSerialGC",
    "-XX:TieredStopAtLevel=1",
    "-XX:-UsePerfData",
    "-XX:+ExitOnOutOfMemoryError",
    "-Dorg.slf4j.simpleLogger.showDateTime=true",
    "-Dorg.slf4j.simpleLogger.dateTimeFormat=yyyy-MM-dd'T'HH:mm:ss.SSS",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    "-Dorg.slf4j.simpleLogger.log.kafka.server.KafkaRaftServer=info",
)
_STARTED = "Kafka Server started"
_START_SECONDS = 120

# One small node. Limits that clients can feel, such as record sizes, stay at Kafka's defaults.
_PROPERTIES = {
    "process.roles": "broker,controller",
    "controller.listener.names": "CONTROLLER",
    "group.initial.rebalance.delay.ms": 0,
    "log.cleaner.dedupe.buffer.size": 16 * 2**20,
    "num.io.threads": 4,
    "num.network.threads": 2,
    "offsets.topic.num.partitions": 1,
    "offsets.topic.replication.factor": 1,
    "share.coordinator.state.topic.min.isr": 1,
    "share.coordinator.state.topic.replication.factor": 1,
    "transaction.state.log.min.isr": 1,
    "transaction.state.log.num.partitions": 1,
    "transaction.state.log.replication.factor": 1,
}


def new_cluster_id() -> str:
    return base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")


class Broker:
    """A Kafka node, which can be stopped or killed and started again on the same data.

    `overrides` are Kafka's own properties. The nodes of a cluster share a `cluster_id` and the
    override `controller.quorum.voters`. `format_options` go to Kafka's storage tool.
    """

    def __init__(
        self,
        data_dir: Path,
        port: int | None = None,
        overrides: Mapping[str, object] | None = None,
        *,
        node_id: int = 1,
        controller_port: int | None = None,
        cluster_id: str | None = None,
        format_options: Sequence[str] = (),
    ) -> None:
        self.data_dir = data_dir.absolute()
        self.port = port or free_port()
        self.address = f"{LOOPBACK}:{self.port}"
        self.log = self.data_dir / "kafka.log"
        self._storage = self.data_dir / "kafka-storage"
        self._settings = self.data_dir / "kafka.properties"
        controller = f"{LOOPBACK}:{controller_port or free_port()}"
        self.properties = {
            **_PROPERTIES,
            "node.id": node_id,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "controller.quorum.voters": f"{node_id}@{controller}",
            # Relative, since Kafka reads its settings as Latin-1 and splits this one on commas.
            "log.dirs": self._storage.name,
            **(overrides or {}),
        }
        self._format_options = [f"--cluster-id={cluster_id or new_cluster_id()}", *format_options]
        self._child: Child | None = None
        self._claim = ExitStack()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.running

    def start(self, *, wait: bool = True) -> None:
        """A cluster's nodes need each other: start all with `wait=False`, then `wait_ready`."""
        self.kill()
        require_free(self.port)
        # Kafka unpacks native codecs into its temporary folder, and a kill leaves them there.
        command = [java(), *_JVM_OPTIONS, "-Djava.io.tmpdir=.", "-cp", f"{kafka_jars()}/*"]
        with self._killed_on_failure():
            self._claim_data_dir()
            self._settings.write_text("".join(f"{k}={v}\n" for k, v in self.properties.items()))
            if not (self._storage / "meta.properties").exists():
                self._format(command)
            command += ["kafka.Kafka", str(self._settings)]
            self._child = Child(command, self.log, cwd=self.data_dir)
        if wait:
            self.wait_ready()

    def wait_ready(self) -> None:
        assert self._child is not None
        deadline = time.monotonic() + _START_SECONDS
        with self._killed_on_failure():
            while _STARTED not in (output := self._child.output()):
                if not self.running or time.monotonic() > deadline:
                    raise UserError(f"Kafka did not start: {_cause(output)} (see {self.log})")
                time.sleep(0.05)

    def stop(self) -> None:
        if self._child is not None:
            self._child.stop()
        self._claim.close()

    def kill(self) -> None:
        if self._child is not None:
            self._child.kill()
        self._claim.close()

    @contextmanager
    def _killed_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.kill()
            raise

    def _claim_data_dir(self) -> None:
        """Kafka takes its own lock only after it has written to the other broker's metadata."""
        try:
            self.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
            lock = self._claim.enter_context((self.data_dir / "kafka.lock").open("w"))
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:
            cause = "another broker uses it" if type(error) is BlockingIOError else error.strerror
            raise UserError(
                f"cannot use {self.data_dir} ({cause}): choose another with --data-dir"
            ) from None

    def _format(self, java_command: list[str]) -> None:
        tool = ["kafka.tools.StorageTool", "format", f"--config={self._settings}"]
        done = subprocess.run(
            [*java_command, *tool, *self._format_options],
            cwd=self.data_dir,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise UserError(f"Kafka could not format {self._storage}: {_cause(done.stderr)}")


def _cause(output: str) -> str:
    """The innermost exception in Java's output, or else its last line."""
    lines = [line for line in output.splitlines() if line and not line[0].isspace()]
    exceptions = [line for line in lines if "Exception: " in line]
    return (exceptions or lines or ["it gave no reason"])[-1].rpartition("Exception: ")[2]
