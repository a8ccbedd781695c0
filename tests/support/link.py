"""A loopback link to the broker that can be cut. What was sent meanwhile arrives late."""

import socket
import threading
from contextlib import suppress

from stream_app.local.child import LOOPBACK


class Link:
    def __init__(self, target_port):
        self._target = (LOOPBACK, target_port)
        self._server = socket.create_server((LOOPBACK, 0))
        self.address = f"{LOOPBACK}:{self._server.getsockname()[1]}"
        self._whole = threading.Event()
        self.mend()
        _in_background(self._accept)

    def cut(self):
        self._whole.clear()

    def mend(self):
        self._whole.set()

    def close(self):
        self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()

    def _accept(self):
        with suppress(OSError):
            while True:
                _in_background(self._connect, self._server.accept()[0])

    def _connect(self, client):
        with client, suppress(OSError), socket.create_connection(self._target) as broker:
            replies = _in_background(self._carry, broker, client)
            self._carry(client, broker)
            replies.join()

    def _carry(self, source, sink):
        with suppress(OSError):
            sink.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            while data := source.recv(2**16):
                self._whole.wait()
                sink.sendall(data)
        self._whole.wait()
        with suppress(OSError):
            sink.shutdown(socket.SHUT_WR)


def _in_background(function, *arguments):
    thread = threading.Thread(target=function, args=arguments, daemon=True)
    thread.start()
    return thread
