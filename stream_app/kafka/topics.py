"""Creating our topics, and checking those that an operator created."""

import asyncio
import logging
from collections.abc import AsyncIterator, Collection, Iterable, Mapping
from contextlib import asynccontextmanager
from functools import lru_cache

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType
from aiokafka.partitioner import murmur2

from stream_app.contract.errors import UserError
from stream_app.contract.roles import ROLES, RoleName
from stream_app.kafka.groups import check_coordinators, skip_old_chat, wait_for_old_workers
from stream_app.kafka.settings import DEFAULT_PARTITIONS, KafkaSettings, Topics, WorkerSettings

log = logging.getLogger(__name__)

MAX_RECORD_BYTES = 1_000_000
_DAY_MS = 86_400_000
_LONGEST_RETENTION_MS = 30 * _DAY_MS
_CONNECT_SECONDS = 20
_REPLICAS = 3
_TIMESTAMPS = "message.timestamp.type"
# An error's code, and any words on it.
_Outcome = tuple[int, list[str]]
_POLICY = "cleanup.policy"
_REFUSED_SETTING = (errors.InvalidConfigurationError.errno, errors.PolicyViolationError.errno)

# Kafka deletes and compacts only closed segments, so each closes within a day.
_COMMON = {"segment.ms": _DAY_MS, "max.message.bytes": 1_048_588}
_EXPIRING = {**_COMMON, "cleanup.policy": "delete", "retention.ms": 14 * _DAY_MS}
_STAMPED = {**_EXPIRING, _TIMESTAMPS: "LogAppendTime"}
_COMPACTED = {
    **_COMMON,
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": 7 * _DAY_MS,
    # A recovery reads every tombstone. A copy that has missed one notices, and is rebuilt.
    "delete.retention.ms": _DAY_MS,
}
# Verdicts wait while this changelog is read, so Kafka is to compact it early and often.
_COMPACTED_EARLY = {**_COMPACTED, "segment.bytes": 4 * 2**20, "delete.retention.ms": _DAY_MS // 24}


@lru_cache(maxsize=32_768)
def key_hash(key: str) -> int:
    """Modulo the partitions, this is where Java clients put a key."""
    hashed: int = murmur2(key.encode()) & 0x7FFFFFFF
    return hashed


@asynccontextmanager
async def admin_client(kafka: KafkaSettings) -> AsyncIterator[AIOKafkaAdminClient]:
    """A first connection, whose failures become errors that a user can act on."""
    admin = AIOKafkaAdminClient(**kafka.connection())
    causes = _ConnectionFailures()
    try:
        try:
            logging.getLogger("aiokafka").addFilter(causes)
            await asyncio.wait_for(admin.start(), _CONNECT_SECONDS)
        except (errors.KafkaError, TimeoutError):
            raise UserError(
                f"Cannot connect to Kafka at {kafka.brokers} ({causes.latest}). Check --brokers "
                "and the TLS and SASL options, or start one with `matchwarden broker`."
            ) from None
        finally:
            logging.getLogger("aiokafka").removeFilter(causes)
        yield admin
    except errors.KafkaError as error:
        raise UserError(f"Kafka at {kafka.brokers} failed: {error}") from None
    finally:
        await admin.close()


class _ConnectionFailures(logging.Filter):
    """aiokafka only logs why it could not connect."""

    latest = "no answer"

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno >= logging.WARNING and isinstance(record.args, tuple) and record.args:
            self.latest = str(record.args[-1]) or self.latest
        return False


async def prepare_topics(
    kafka: KafkaSettings, settings: WorkerSettings, roles: Collection[RoleName]
) -> Topics:
    ours = (*kafka.copartitioned, kafka.dead_letters, kafka.policies)
    async with admin_client(kafka) as admin:
        for role in roles:
            await check_coordinators(admin, kafka, role)
        sizes = await topic_sizes(admin)
        old = frozenset(map(kafka.old_changelog, ROLES)).intersection(sizes)
        if old:
            await wait_for_old_workers(admin, kafka)
        existing = [sizes[topic] for topic in kafka.copartitioned if topic in sizes]
        partitions = existing[0] if existing else settings.partitions or DEFAULT_PARTITIONS
        if existing:
            _check_sizes(kafka.copartitioned, sizes, settings.partitions)
        created = await create_topics(
            admin, kafka, (*ours, kafka.chat), partitions, settings.replication
        )
        # Another worker may have been first.
        sizes = await topic_sizes(admin, (*ours, kafka.chat))
        # With one partition it is no changelog: a client's late question made it again, empty.
        old = frozenset(t for t in old if sizes.get(t, 0) > 1 or sizes[kafka.verdicts] == 1)
        _check_sizes((*kafka.copartitioned, *old), sizes, settings.partitions)
        await _check_configs(admin, kafka, ours)
        if kafka.chat_topic and kafka.chat in created:
            log.warning("The chat topic %s did not exist, and was created empty.", kafka.chat)
        if settings.read_from == "now" and "judging" in roles:
            await skip_old_chat(admin, kafka, sizes, migrating=bool(old))
    return Topics(sizes[kafka.verdicts], sizes[kafka.dead_letters], old)


async def create_topics(
    admin: AIOKafkaAdminClient,
    kafka: KafkaSettings,
    topics: tuple[str, ...],
    partitions: int = DEFAULT_PARTITIONS,
    replication: int | None = None,
) -> frozenset[str]:
    """Create those that are absent, and return their names."""
    absent = set(topics) - set(await admin.list_topics())
    if not absent:
        return frozenset()
    # Kafka lists only the brokers that are up, but it places replicas on the others too.
    known = await _known_brokers(admin)
    choices = (
        [replication] if replication else list(range(_REPLICAS, min(known, _REPLICAS) - 1, -1))
    )
    configs = {
        kafka.changelog("judging"): _COMPACTED_EARLY,
        kafka.changelog("ledger"): _COMPACTED,
        kafka.erasures: _STAMPED,
        kafka.policies: _COMPACTED,
    }
    created = set()
    for topic in sorted(absent):
        size = 1 if topic == kafka.policies else partitions
        while True:
            # With three copies a write survives the loss of a broker, and goes on without it.
            durability = {"min.insync.replicas": 2 if choices[0] >= _REPLICAS else 1}
            config = {**configs.get(topic, _EXPIRING), **durability}
            code, message = await _create(admin, NewTopic(topic, size, choices[0]), config)
            if code != errors.InvalidReplicationFactorError.errno or len(choices) == 1:
                break
            del choices[0]
        if code == errors.NoError.errno:
            created.add(topic)
        elif code != errors.TopicAlreadyExistsError.errno:
            cause = " ".join(filter(None, [errors.for_code(code).__name__, *message]))
            raise UserError(
                f"Cannot create the topic {topic} ({cause}). See docs/reference/kafka.md."
            )
    await topic_sizes(admin, topics)
    return frozenset(created)


async def _known_brokers(admin: AIOKafkaAdminClient) -> int:
    brokers = {broker["node_id"] for broker in (await admin.describe_cluster())["brokers"]}
    for topic in await admin.describe_topics():
        brokers.update(*(partition["replicas"] for partition in topic["partitions"]))
    return len(brokers)


async def _create(
    admin: AIOKafkaAdminClient, topic: NewTopic, config: dict[str, object]
) -> _Outcome:
    """Settings that the broker forbids or lacks are left out."""

    async def outcome(names: Iterable[str], *, trial: bool = False) -> _Outcome:
        topic.topic_configs = {name: str(config[name]) for name in names}
        [(_, code, *message)] = (await admin.create_topics([topic], None, trial)).topic_errors
        return code, message

    code, message = await outcome(config)
    if code in _REFUSED_SETTING:
        # No guarantee holds without the policy. The check that follows judges the others.
        tried = {name: await outcome([_POLICY, name], trial=True) for name in config}
        refused = [
            name for name in config if name != _POLICY and tried[name][0] in _REFUSED_SETTING
        ]
        log.warning("Kafka does not let %s have %s.", topic.name, ", ".join(refused) or _POLICY)
        code, message = await outcome(config.keys() - refused)
    return code, message


async def topic_sizes(admin: AIOKafkaAdminClient, awaited: Iterable[str] = ()) -> dict[str, int]:
    """Partitions by topic. Asking for topics by name would let the broker create them."""
    for _ in range(10 * _CONNECT_SECONDS):
        sizes = {t["topic"]: len(t["partitions"]) for t in await admin.describe_topics()}
        unseen = [topic for topic in awaited if not sizes.get(topic)]
        if not unseen:
            return sizes
        await asyncio.sleep(0.1)
    raise UserError(f"The topic {unseen[0]} exists, but Kafka does not show it to this user.")


def _check_sizes(topics: Iterable[str], sizes: dict[str, int], asked: int | None) -> None:
    found = {topic: sizes[topic] for topic in topics if topic in sizes}
    listing = ", ".join(f"{topic} has {size}" for topic, size in found.items())
    if len(set(found.values())) > 1:
        raise UserError(f"These topics need equal numbers of partitions: {listing}.")
    if asked and asked not in found.values():
        raise UserError(f"--partitions is {asked}, but {listing}. Leave the option out.")


async def _check_configs(
    admin: AIOKafkaAdminClient, kafka: KafkaSettings, topics: Iterable[str]
) -> None:
    resources = [ConfigResource(ConfigResourceType.TOPIC, topic) for topic in topics]
    for response in await admin.describe_configs(resources):
        for code, message, _, topic, entries in response.resources:
            if code:
                log.warning("Cannot check the settings of %s: %s", topic, message)
                continue
            config = {name: value for name, value, *_ in entries if value is not None}
            check_config(topic, config, compacted=topic in (*kafka.changelogs, kafka.policies))
            if topic == kafka.erasures and config.get(_TIMESTAMPS) != _STAMPED[_TIMESTAMPS]:
                log.warning("Workers' clocks go unchecked until %s has LogAppendTime.", topic)


def check_config(topic: str, config: Mapping[str, str], *, compacted: bool) -> None:
    """A setting that the broker does not show is no reason to refuse."""
    policy = "compact" if compacted else "delete"
    if config.get(_POLICY, policy) != policy:
        raise UserError(
            f"{topic} has {_POLICY}={config[_POLICY]}, which would lose records. "
            f"Set it to {policy}."
        )
    if int(config.get("max.message.bytes", MAX_RECORD_BYTES)) < MAX_RECORD_BYTES:
        raise UserError(f"{topic} needs max.message.bytes of {MAX_RECORD_BYTES} or more.")
    kept = "max.compaction.lag.ms" if compacted else "retention.ms"
    if (
        not 0
        <= int(config.get(kept, -1))
        <= _LONGEST_RETENTION_MS - int(config.get("segment.ms", 0))
    ):
        log.warning("%s can keep erased chat for over 30 days: lower %s.", topic, kept)
