"""Child processes that never outlive their parent."""

import signal
import socket
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from stream_app.contract.errors import UserError

LOOPBACK = "127.0.0.1"


class Child:
    """A process with its output appended to `log`.

    It has its own session, so Ctrl-C reaches the parent alone, which stops its children in order.
    """

    def __init__(
        self,
        command: Sequence[str | Path],
        log: Path,
        *,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> None:
        self.log = log
        with log.open("ab") as output:
            self._log_start = output.tell()
            self.process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                cwd=cwd,
                env=env,
                start_new_session=True,
            )
        # The pipe closes however the parent ends, kill -9 included.
        self._tether = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -9 {self.process.pid} 2>/dev/null"],
            stdin=subprocess.PIPE,
            start_new_session=True,
        )

    @property
    def running(self) -> bool:
        return self.process.poll() is None

    def output(self) -> str:
        """What this process has written so far."""
        with self.log.open("rb") as log:
            log.seek(self._log_start)
            return log.read().decode(errors="replace")

    def stop(self, patience: float = 30) -> None:
        """Ask it to end, and kill it if it has not within `patience` seconds."""
        try:
            self.process.terminate()
            self.process.wait(patience)
        except subprocess.TimeoutExpired:
            pass
        finally:
            self.kill()

    def kill(self) -> None:
        self.process.kill()
        with self._tether:
            self._tether.kill()
        self.process.wait()


def interrupt_on_signals() -> None:
    """Treat a request to end like Ctrl-C, so that `with` blocks stop their children cleanly."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:  # As under nohup.
            signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))


def ignore_signals() -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)


def free_port() -> int:
    with socket.create_server((LOOPBACK, 0)) as server:
        port: int = server.getsockname()[1]
        return port


def require_free(port: int) -> None:
    try:
        socket.create_server((LOOPBACK, port)).close()
    except OSError as error:
        cause = error.strerror.partition(" (")[0].lower() if error.strerror else error
        raise UserError(
            f"cannot listen on port {port} ({cause}): choose another with --port"
        ) from None
