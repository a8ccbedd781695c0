"""A mock of a schema registry's HTTP API, on loopback."""

import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        schemas, parts = self.server.schemas, self._parts()
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        known = (
            each
            for each in schemas
            if (each["subject"], each["schema"]) == (parts[1], schema["schema"])
        )
        if not (found := next(known, None)):
            version = 1 + sum(each["subject"] == parts[1] for each in schemas)
            schemas.append(
                found := schema | {"subject": parts[1], "id": len(schemas) + 1, "version": version}
            )
        self._reply(200, found)

    def do_GET(self):
        self.server.asked += 1
        if self.server.down:
            return self._reply(503, {})
        match self._parts():
            case ["schemas", "ids", number]:
                wanted = {"id": int(number)}
            case ["subjects", subject, "versions", version]:
                wanted = {"subject": subject, "version": int(version)}
            case _:
                return self._reply(404, {"error_code": 404, "message": "No such route"})
        found = [each for each in self.server.schemas if each.items() >= wanted.items()]
        return (
            self._reply(200, found[0])
            if found
            else self._reply(404, {"error_code": 40403, "message": "Not found"})
        )

    def _parts(self):
        return list(map(unquote, urlsplit(self.path).path.split("/")[1:]))

    def _reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *arguments):
        pass


@contextmanager
def mock_registry():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.schemas, server.down, server.asked = [], False, 0
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
