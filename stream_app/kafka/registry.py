"""Avro, Protobuf and JSON in Confluent's framing, with their schemas from a registry."""

import asyncio
import logging
from collections.abc import Iterable
from typing import Any
from urllib.parse import quote

import aiohttp
from yarl import URL

from stream_app.contract.errors import UserError
from stream_app.contract.events import InvalidEventError

log = logging.getLogger(__name__)

# A zero, and the schema's id.
_FRAME = 5
_PATIENCE = aiohttp.ClientTimeout(total=5)
# The registry's own codes for a subject, a version and a schema, unlike a wrong address's 404.
_NOT_FOUND = (40401, 40402, 40403)
# No registry gives out a larger one.
_LARGEST_ID = 2**31 - 1


def is_framed(value: bytes) -> bool:
    return len(value) >= _FRAME and value[0] == 0


class _UnknownSchemaError(Exception):
    pass


class Registry:
    def __init__(self, url: str, login: str | None) -> None:
        """`login` is USER:PASSWORD."""
        try:
            from stream_app.kafka import schemas
        except ImportError:
            raise UserError(
                "--schema-registry needs: pip install 'matchwarden[registry]'"
            ) from None
        self._decoder = schemas.decoder
        self._url = URL(url)
        if self._url.scheme not in ("http", "https") or self._url.user:
            raise UserError(
                "--schema-registry takes http(s)://HOST, and a login has its own option."
            )
        user, _, password = (login or "").partition(":")
        self._headers = (
            {"Authorization": aiohttp.encode_basic_auth(user, password)} if login else {}
        )
        # By id. A string says why that schema cannot be used.
        self._decoders: dict[int, schemas.Decoder | str] = {}
        self._is_down = False

    async def learn(self, values: Iterable[bytes]) -> bool:
        """Fetch the schemas that these records need. False if the registry does not answer."""
        ids = {int.from_bytes(value[1:_FRAME]) for value in values if is_framed(value)}
        if not (new := [each for each in ids - self._decoders.keys() if each <= _LARGEST_ID]):
            return True
        try:
            async with aiohttp.ClientSession(headers=self._headers, timeout=_PATIENCE) as session:
                await asyncio.gather(*(self._learn(session, schema_id) for schema_id in new))
        except (aiohttp.ClientError, TimeoutError, LookupError, ValueError) as error:
            if not self._is_down:
                cause = getattr(error, "status", type(error).__name__)
                log.error("Chat waits for the schema registry, which failed (%s).", cause)
            self._is_down = True
            return False
        self._is_down = False
        return True

    def decode(self, value: bytes) -> Any:
        schema_id = int.from_bytes(value[1:_FRAME])
        decoder = self._decoders.get(schema_id, "is not in the registry")
        if isinstance(decoder, str):
            raise InvalidEventError(f"The schema {schema_id} {decoder}")
        try:
            return decoder(value[_FRAME:])
        # The decoders raise whatever a wrong byte leads them to.
        except Exception as error:
            cause = type(error).__name__
            raise InvalidEventError(f"It does not fit its schema {schema_id} ({cause})") from None

    async def _learn(self, session: aiohttp.ClientSession, schema_id: int) -> None:
        try:
            schemas = await self._with_references(session, f"schemas/ids/{schema_id}")
        except _UnknownSchemaError:
            return
        try:
            self._decoders[schema_id] = self._decoder(schemas)
        except Exception as error:
            self._decoders[schema_id] = f"cannot be used ({type(error).__name__})"

    async def _with_references(
        self, session: aiohttp.ClientSession, path: str, name: str = ""
    ) -> list[dict[str, Any]]:
        """A schema, after those that it needs."""
        # Protobuf then comes compiled. The other kinds ignore the question.
        url = URL(f"{str(self._url).rstrip('/')}/{path}?format=serialized", encoded=True)
        async with session.get(url, allow_redirects=False) as response:
            if (
                response.status == 404
                and (await response.json(content_type=None))["error_code"] in _NOT_FOUND
            ):
                raise _UnknownSchemaError
            response.raise_for_status()
            schema = await response.json(content_type=None)
        needed = []
        for reference in schema.get("references") or ():
            path = (
                f"subjects/{quote(reference['subject'], safe='')}/versions/{reference['version']}"
            )
            needed += await self._with_references(session, path, reference["name"])
        return [
            *needed,
            {"name": name, "kind": schema.get("schemaType", "AVRO"), "text": schema["schema"]},
        ]
