"""The bearer tokens of SASL's OAUTHBEARER. A failure is one of connecting, so clients retry it."""

import asyncio
import ssl
from base64 import b64encode
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from time import monotonic
from urllib.parse import quote_plus

import aiohttp
from aiokafka.abc import AbstractTokenProvider
from aiokafka.errors import KafkaConnectionError

from stream_app.contract.errors import UserError

_PATIENCE = aiohttp.ClientTimeout(total=10)
# A token is used for this share of its life, so that none expires while a client logs in.
_USED_SHARE = 0.7


class _OidcTokens(AbstractTokenProvider):
    """By the client credentials grant."""

    def __init__(
        self, url: str, client_id: str, secret: str, scope: str | None, authority: Path | None
    ) -> None:
        self._url = url
        login = b64encode(f"{quote_plus(client_id)}:{quote_plus(secret)}".encode()).decode()
        self._headers = {"Authorization": f"Basic {login}"}
        self._form = {"grant_type": "client_credentials"} | ({"scope": scope} if scope else {})
        self._trust = ssl.create_default_context()
        self._trust.verify_flags &= ~ssl.VERIFY_X509_STRICT
        if authority:
            self._trust.load_verify_locations(authority)
        self._token, self._stale_at = "", 0.0

    async def token(self) -> str:
        if monotonic() >= self._stale_at:
            try:
                async with (
                    aiohttp.ClientSession(timeout=_PATIENCE, raise_for_status=True) as session,
                    session.post(
                        self._url, data=self._form, headers=self._headers, ssl=self._trust
                    ) as response,
                ):
                    granted = await response.json()
                self._token = granted["access_token"]
                self._stale_at = monotonic() + _USED_SHARE * float(granted.get("expires_in", 0))
            except (aiohttp.ClientError, TimeoutError, ValueError, KeyError, TypeError) as error:
                cause = str(error) or type(error).__name__
                raise KafkaConnectionError(f"--sasl-token-url gave no token: {cause}") from None
        return self._token


# A worker has many clients, which share one token.
oidc_tokens = cache(_OidcTokens)


class FunctionTokens(AbstractTokenProvider):
    """From the operator's own function, such as one that signs for AWS IAM."""

    def __init__(self, name: str) -> None:
        try:
            self._function = resolve_name(name)
        except (ImportError, AttributeError, ValueError) as error:
            raise UserError(f"--sasl-token-function {name}: {error}") from None

    async def token(self) -> str:
        try:
            return str(await asyncio.to_thread(self._function))
        except Exception as error:
            raise KafkaConnectionError(f"--sasl-token-function failed: {error!r}") from None
