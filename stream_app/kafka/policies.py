"""Which records of the policies topic take effect."""

import logging
from collections.abc import Iterable

import msgspec
from aiokafka import ConsumerRecord

from stream_app.contract.policies import PublishedPolicy

log = logging.getLogger(__name__)


def accepted(records: Iterable[ConsumerRecord], in_force: int) -> list[PublishedPolicy]:
    """In order, after the policy with this number. One that lost a race is left out."""
    policies: list[PublishedPolicy] = []
    for record in records:
        try:
            published = msgspec.json.decode(record.value or b"", type=PublishedPolicy)
        except (ValueError, RecursionError):
            log.error("Record %d of %s is no policy.", record.offset, record.topic)
            continue
        if published.replaces in (None, in_force):
            in_force = published.number = record.offset + 1
            policies.append(published)
    return policies
