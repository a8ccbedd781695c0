"""How to reach Kafka, what our topics are called, and how a worker is deployed."""

import re
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from aiokafka.abc import AbstractTokenProvider

from stream_app.contract.errors import UserError
from stream_app.contract.roles import RoleName
from stream_app.kafka.outbox import PRODUCER_SETTINGS
from stream_app.kafka.tokens import FunctionTokens, oidc_tokens

DEFAULT_PARTITIONS = 8
_NAME = re.compile(r"[A-Za-z0-9_-][A-Za-z0-9._-]{0,199}")
_ADDRESS = re.compile(r"(\[[0-9A-Fa-f:.]+\]|[\w.-]+)(:\d{1,5})?")


@dataclass(frozen=True)
class KafkaSettings:
    # HOST:PORT, separated by commas.
    brokers: str = "127.0.0.1:9092"
    prefix: str = "matchwarden"
    chat_topic: str | None = None
    tls: bool = False
    tls_ca: Path | None = None
    tls_cert: Path | None = None
    tls_key: Path | None = None
    sasl_mechanism: str | None = None
    sasl_username: str | None = None
    sasl_password: str | None = field(default=None, repr=False)
    # For OAUTHBEARER: an OIDC token endpoint with its scope, or else MODULE:FUNCTION.
    sasl_token_url: str | None = None
    sasl_scope: str | None = None
    sasl_token_function: str | None = None
    # aiokafka's lz4 is the slow, dense kind: ten times the cost for a tenth fewer bytes.
    compression: str = "snappy"

    def __post_init__(self) -> None:
        if not all(_ADDRESS.fullmatch(address) for address in self.addresses):
            raise UserError("--brokers takes HOST:PORT, or several separated by commas.")
        for flag, name in (("--prefix", self.prefix), ("--chat-topic", self.chat)):
            if not _NAME.fullmatch(name):
                raise UserError(f"{flag} may hold up to 200 letters, digits, '.', '_' and '-'.")
        if self.chat in (*self.copartitioned, self.dead_letters, self.policies):
            raise UserError(f"--chat-topic cannot be {self.chat}, which the workers write.")
        sasl = (self.sasl_mechanism, self.sasl_username, self.sasl_password)
        sources = [self.sasl_token_url, self.sasl_token_function]
        if sum(map(bool, sources)) != (self.sasl_mechanism == "OAUTHBEARER"):
            raise UserError(
                "--sasl-mechanism OAUTHBEARER goes with one of --sasl-token-url and "
                "--sasl-token-function."
            )
        if any(sasl) and not all(sasl) and not self.sasl_token_function:
            raise UserError("SASL needs --sasl-mechanism, --sasl-username and --sasl-password.")
        if self.tls_key and not self.tls_cert:
            raise UserError("--tls-key needs --tls-cert.")

    @property
    def addresses(self) -> list[str]:
        return [address.strip() for address in self.brokers.split(",")]

    @property
    def chat(self) -> str:
        return self.chat_topic or f"{self.prefix}.chat"

    @property
    def admitted(self) -> str:
        return f"{self.prefix}.admitted"

    @property
    def verdicts(self) -> str:
        return f"{self.prefix}.verdicts"

    @property
    def dead_letters(self) -> str:
        return f"{self.prefix}.dead-letters"

    @property
    def sanctions(self) -> str:
        return f"{self.prefix}.sanctions"

    @property
    def policies(self) -> str:
        return f"{self.prefix}.policies"

    @property
    def erasures(self) -> str:
        return f"{self.prefix}.erasures"

    def changelog(self, role: RoleName) -> str:
        return f"{self.prefix}.{role}-changelog"

    def old_changelog(self, role: RoleName) -> str:
        """Of format version 1."""
        return f"{self.prefix}.{'contexts' if role == 'judging' else 'players'}-changelog"

    @property
    def changelogs(self) -> tuple[str, str]:
        return self.changelog("judging"), self.changelog("ledger")

    @property
    def copartitioned(self) -> tuple[str, ...]:
        """Topics of one size, of which a role owns the same partitions."""
        return self.admitted, self.verdicts, self.sanctions, self.erasures, *self.changelogs

    def group(self, role: RoleName) -> str:
        return self.prefix if role == "judging" else f"{self.prefix}.{role}"

    def transactional_id(self, role: RoleName, partition: int) -> str:
        return f"{self.prefix}.{role}-{partition}"

    def connection(self) -> dict[str, Any]:
        """The arguments that every aiokafka client takes."""
        tls = bool(self.tls or self.tls_ca or self.tls_cert)
        protocol = "SSL" if tls else "PLAINTEXT"
        return {
            "bootstrap_servers": self.addresses,
            "client_id": self.prefix,
            "security_protocol": f"SASL_{protocol}" if self.sasl_mechanism else protocol,
            "ssl_context": self._tls_context() if tls else None,
            "sasl_mechanism": self.sasl_mechanism or "PLAIN",
            "sasl_plain_username": self.sasl_username,
            "sasl_plain_password": self.sasl_password,
            "sasl_oauth_token_provider": self._tokens,
        }

    def producing(self) -> dict[str, Any]:
        """What every producer takes besides."""
        compression = None if self.compression == "none" else self.compression
        return {**PRODUCER_SETTINGS, "compression_type": compression}

    @property
    def _tokens(self) -> AbstractTokenProvider | None:
        if self.sasl_token_function:
            return FunctionTokens(self.sasl_token_function)
        if not self.sasl_token_url:
            return None
        client = self.sasl_username or "", self.sasl_password or ""
        return oidc_tokens(self.sasl_token_url, *client, self.sasl_scope, self.tls_ca)

    def _tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            # From Python 3.13 this refuses an authority that plain `openssl req -x509` made.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if self.tls_cert:
                context.load_cert_chain(self.tls_cert, self.tls_key)
        except OSError as error:
            raise UserError(f"The TLS files should be in PEM format: {error}") from None
        return context


@dataclass(frozen=True)
class WorkerSettings:
    data_dir: Path
    # For the topics that the worker creates. None follows existing topics and the cluster.
    partitions: int | None = None
    replication: int | None = None
    # Where a new deployment begins to read the chat topic.
    read_from: Literal["start", "now"] = "start"
    # How many other workers keep a current copy of each partition's tables.
    standbys: int = 1
    context_hours: float = 24
    moderate_timeout: float = 1
    stall_timeout: float = 120


@dataclass(frozen=True)
class Topics:
    """What a worker found on Kafka when it started."""

    partitions: int
    dead_letter_partitions: int
    # The changelogs of format version 1 that still existed.
    old: frozenset[str]


@dataclass(frozen=True)
class Deployment:
    """All that a role needs to know of its surroundings."""

    kafka: KafkaSettings
    worker: WorkerSettings
    topics: Topics
    # Where the other workers reach this one.
    url: str
