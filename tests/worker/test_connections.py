"""Clients that connect and then say nothing."""

import resource
import socket
from contextlib import ExitStack, suppress

from stream_app.web.connections import REQUEST_SECONDS
from tests.support.cluster import conversation

HALVES = [
    b"",
    b"GET /heal",
    b"POST /v1/moderate HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{",
]


def test_silent_connections_time_out_and_judging_goes_on(deployment):
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    try:
        resource.setrlimit(resource.RLIMIT_NOFILE, (1024, limits[1]))
        worker = deployment.start_worker()
        resource.setrlimit(resource.RLIMIT_NOFILE, (4096, limits[1]))
        with ExitStack() as stack:
            address = ("127.0.0.1", worker.port)
            clients = [stack.enter_context(socket.create_connection(address)) for _ in range(1500)]
            for number, client in enumerate(clients):
                with suppress(ConnectionError):
                    client.sendall(HALVES[number % 3])
            events = conversation(30)
            deployment.publish(events)
            deployment.assert_exact(events, worker)
            for client in clients[-3:]:
                client.settimeout(5 * REQUEST_SECONDS)
                assert client.recv(1) == b""
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)

    assert worker.request("/v1/absent")[0] == 404
    assert 'matchwarden_http_errors_total{status="404"} 1.0' in worker.request("/metrics")[1]
