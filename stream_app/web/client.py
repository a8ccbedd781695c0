"""How the commands ask a worker."""

import io
import shutil
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, field
from http.client import HTTPConnection, HTTPException, HTTPSConnection, IncompleteRead
from typing import IO, Any
from urllib.parse import urlencode

import msgspec
from yarl import URL

from stream_app.contract.errors import UserError
from stream_app.contract.roles import UnavailableError
from stream_app.web.replies import reason_of

_CONNECT_S = 5
# A scan of every player sends nothing until it is done.
_READ_S = 600


@dataclass(frozen=True)
class Client:
    """Tries again for `wait_s` while the workers have no complete answer."""

    url: URL
    token: str | None = field(repr=False)
    wait_s: float

    def ask(self, method: str, path: str, sent: bytes | None = None, /, **query: Any) -> Any:
        body = io.BytesIO()
        self._fetch(method, path, query, body, sent)
        return self._parse(body.getvalue())

    def lines(self, path: str, **query: Any) -> Iterator[Any]:
        """The records of a JSON Lines response, once all of it has arrived."""
        with tempfile.TemporaryFile() as body:
            self._fetch("GET", path, query, body)
            body.seek(0)
            yield from map(self._parse, body)

    def _fetch(
        self,
        method: str,
        path: str,
        query: dict[str, Any],
        body: IO[bytes],
        sent: bytes | None = None,
    ) -> None:
        given = urlencode({name: value for name, value in query.items() if value is not None})
        deadline = None
        while True:
            try:
                return self._attempt(
                    method, f"{self.url.raw_path.rstrip('/')}{path}?{given}", body, sent
                )
            except UnavailableError as error:
                deadline = deadline or time.monotonic() + self.wait_s
                if time.monotonic() >= deadline:
                    raise UserError(f"No complete answer from {self.url}: {error}") from None
            body.seek(0)
            body.truncate()
            time.sleep(1)

    def _attempt(self, method: str, target: str, body: IO[bytes], sent: bytes | None) -> None:
        kind = HTTPSConnection if self.url.scheme == "https" else HTTPConnection
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        try:
            with closing(kind(self.url.raw_host or "", self.url.port, timeout=_CONNECT_S)) as peer:
                peer.request(method, target, sent, headers)
                peer.sock.settimeout(_READ_S)
                response = peer.getresponse()
                if response.status >= 300:
                    raise self._refusal(response.status, response.read())
                shutil.copyfileobj(response, body)
        except IncompleteRead:
            raise UnavailableError("The response broke off.") from None
        except (OSError, HTTPException) as error:
            raise UserError(
                f"No worker answers at {self.url} ({error}). Start one, or name another with --url."
            ) from None

    def _refusal(self, status: int, body: bytes) -> UserError:
        reason = reason_of(body, status)
        if status == 503:
            return UnavailableError(reason)
        if status == 401:
            reason = "The token is not known." if self.token else "A token is needed."
            reason += " Set MATCHWARDEN_TOKEN or --token."
        return UserError(f"{self.url} refused: {reason}")

    def _parse(self, body: bytes) -> Any:
        try:
            return msgspec.json.decode(body)
        except ValueError:
            raise UserError(f"{self.url} sent something other than a complete answer.") from None
