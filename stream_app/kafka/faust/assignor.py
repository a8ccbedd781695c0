"""Faust's assignor, with a lost worker's partitions going to their standbys.

Fault: Faust promotes a standby only while its worker has room, and otherwise makes another
worker recover the partition from its start. Here the next rebalance evens the load instead.
"""

from typing import Any

from faust.assignor import PartitionAssignor


class Assignor(PartitionAssignor):
    app: Any

    def _update_member_urls(self, clients_metadata: Any) -> None:
        super()._update_member_urls(clients_metadata)
        self._before = {member: known.assignment for member, known in clients_metadata.items()}

    def _global_table_standby_assignments(self, assignments: Any, partitions_by_topic: Any) -> Any:
        """Faust's last chance to change an assignment. We have no global tables."""
        admitted = self.app.kafka.admitted
        size = partitions_by_topic.get(admitted)
        topics = [topic for topic, count in partitions_by_topic.items() if count == size]
        owned = {n for held in self._before.values() for n in held.actives.get(admitted, ())}
        for member, held in self._before.items():
            heir = assignments[member]
            for partition in set(held.standbys.get(admitted, ())) - owned:
                owned.add(partition)
                for chosen in assignments.values():
                    if chosen is not heir and partition in chosen.actives.get(admitted, ()):
                        for topic in topics:
                            _hand_over(topic, partition, chosen, heir)
        return assignments


def _hand_over(topic: str, partition: int, owner: Any, heir: Any) -> None:
    owner.actives[topic].remove(partition)
    heir.actives[topic].append(partition)
    if partition in heir.standbys[topic]:
        heir.standbys[topic].remove(partition)
        owner.standbys[topic].append(partition)
