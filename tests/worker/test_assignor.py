import random
from types import SimpleNamespace

import pytest
from faust.assignor import PartitionAssignor

from stream_app.kafka.faust.app import App
from stream_app.kafka.faust.assignor import Assignor
from stream_app.kafka.settings import KafkaSettings

KAFKA = KafkaSettings()
PARTITIONS = 8


def cold_takeovers(assignor_type, chat_partitions, tmp_path):
    """Of workers that come and go, how often a lost partition went to one with no copy of it."""
    app = App(KAFKA, PARTITIONS, 1, tmp_path, "http://worker")
    sizes = {**dict.fromkeys(KAFKA.copartitioned, PARTITIONS), KAFKA.chat: chat_partitions}
    cluster = SimpleNamespace(partitions_for_topic=lambda topic: set(range(sizes[topic])))
    members, chance, cold = {}, random.Random(1), 0

    def held(partitions, topic=KAFKA.admitted):
        return {tp.partition for tp in partitions if tp.topic == topic}

    for step in range(60):
        lost = set()
        if len(members) > chance.randint(2, 5):
            lost = held(members.pop(chance.choice(list(members))).assigned_actives())
        else:
            members[f"member-{step}"] = assignor_type(app, replicas=1)
        copies = {name: held(member.assigned_standbys()) for name, member in members.items()}
        claims = {name: member.metadata(set(sizes)) for name, member in members.items()}
        for name, assignment in next(iter(members.values())).assign(cluster, claims).items():
            members[name].on_assignment(assignment)
            owned, standby = members[name].assigned_actives(), members[name].assigned_standbys()
            cold += len(held(owned) & lost - copies[name])
            assert not owned & standby
            assert all(held(owned, topic) == held(owned) for topic in KAFKA.copartitioned)
        for topic, size in sizes.items():
            owners = [
                n for member in members.values() for n in held(member.assigned_actives(), topic)
            ]
            assert sorted(owners) == list(range(size))
    return cold


@pytest.mark.parametrize("chat_partitions", [3, PARTITIONS])
async def test_a_lost_worker_s_partitions_go_to_their_standbys(chat_partitions, tmp_path):
    assert cold_takeovers(Assignor, chat_partitions, tmp_path) == 0
    assert cold_takeovers(PartitionAssignor, chat_partitions, tmp_path) > 0
