"""Where a worker listens, and who may ask it what."""

import re
import socket
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Literal

from yarl import URL

from stream_app.contract.errors import UserError
from stream_app.contract.events import MAX_ID

Scope = Literal["moderate", "read", "correct", "erase", "policy"]
# `rules` is to read the policy, which holds no chat.
Right = Scope | Literal["rules"]

DEFAULT_PORT = 6066
TOKEN = re.compile(r"[!-~]{16,}")


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def base_url(text: str) -> URL:
    """A worker's address, as people type it."""
    try:
        url = URL(text if "://" in text else f"http://{text}")
    except ValueError:
        url = URL()
    if url.scheme not in ("http", "https") or not url.host or url.user or url.query:
        raise UserError("A worker's URL should look like http://HOST:PORT.")
    return url


@dataclass(frozen=True)
class WebSettings:
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    advertised_url: str | None = None
    tokens: Mapping[Scope, Sequence[str]] = field(default_factory=dict, repr=False)
    # Each is NAME:TOKEN.
    moderators: Sequence[str] = field(default=(), repr=False)

    def __post_init__(self) -> None:
        if not all(0 < len(name) <= MAX_ID for name in self.names.values()):
            raise UserError("A moderator's token should be given as NAME:TOKEN.")
        if len(self.names) < len(self.moderators):
            raise UserError("Each moderator needs a token of their own.")
        for scope, tokens in (*self.tokens.items(), ("moderator's", list(self.names))):
            if not all(map(TOKEN.fullmatch, tokens)):
                raise UserError(
                    f"A {scope} token should be 16 or more ASCII characters without spaces. "
                    "Make one with `openssl rand -hex 24`."
                )
        for host in (self.host, URL(self.url).host or ""):
            if not self.needs_token and not is_loopback(host):
                raise UserError(
                    f"{host!r} is beyond loopback, so the worker needs tokens: set "
                    "MATCHWARDEN_MODERATE_TOKEN, MATCHWARDEN_READ_TOKEN and "
                    "MATCHWARDEN_CORRECT_TOKEN, or those of them that you use."
                )

    @property
    def needs_token(self) -> bool:
        return any(self.tokens.values()) or bool(self.moderators)

    @property
    def names(self) -> dict[str, str]:
        """Each moderator's, by their token."""
        pairs = (entry.partition(":") for entry in self.moderators)
        return {token: name if colon else "" for name, colon, token in pairs}

    @property
    def url(self) -> str:
        """Where the other workers reach this one."""
        if self.advertised_url:
            return str(base_url(self.advertised_url)).rstrip("/")
        host = socket.gethostname() if self.host in ("", "0.0.0.0", "::") else self.host
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"
