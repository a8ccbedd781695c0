"""Faust's assignor, with partitions placed by `kafka/placement.py`.

Fault: Faust moves a partition to a worker that has no copy of it, when one joins and often when
one is lost. That worker then does nothing until it has recovered the whole changelog.
"""

from typing import Any

import msgspec
from aiokafka.coordinator.protocol import (
    ConsumerProtocolMemberAssignment,
    ConsumerProtocolMemberMetadata,
)
from faust.assignor import PartitionAssignor
from faust.types import TP

from stream_app.kafka.groups import PROTOCOL
from stream_app.kafka.placement import Claim, Share, place


class Assignor(PartitionAssignor):
    app: Any
    name = PROTOCOL
    share = Share()
    # The URL of each partition's owner.
    owners: tuple[str, ...] = ()

    def metadata(self, topics: set[str]) -> Any:
        claim = msgspec.json.encode(self.app.consumer.claim())
        return ConsumerProtocolMemberMetadata(self.version, list(topics), claim)

    def assign(self, cluster: Any, member_metadata: Any) -> Any:
        app, assignments = self.app, {}
        claims = {
            name: msgspec.json.decode(metadata.user_data, type=Claim)
            for name, metadata in member_metadata.items()
        }
        shares = place(claims, app.partitions, self.replicas)
        owners = {n: claims[name].url for name, share in shares.items() for n in share.owned}
        urls = [owners[partition] for partition in range(app.partitions)]
        for name, share in shares.items():
            topics = [(app.changelog, sorted(share.owned | share.standby))]
            for topic in app.inboxes:
                # The chat topic has any size, and goes to workers that know the erasures.
                existing = sorted(cluster.partitions_for_topic(topic) or ())
                topics.append((topic, [n for n in existing if n % app.partitions in share.owned]))
            told = msgspec.json.encode((share, urls))
            assignments[name] = ConsumerProtocolMemberAssignment(self.version, topics, told)
        return assignments

    def on_assignment(self, assignment: Any) -> None:
        told = tuple[Share, tuple[str, ...]]
        self.share, self.owners = msgspec.json.decode(assignment.user_data, type=told)

    def assigned_actives(self) -> set[TP]:
        return {TP(self.app.changelog, partition) for partition in self.share.owned}

    def assigned_standbys(self) -> set[TP]:
        return {TP(self.app.changelog, partition) for partition in self.share.standby}
