"""Topics, keys and producers that we do not choose."""

import pytest
from confluent_kafka.admin import ConfigResource, NewPartitions

from stream_app.kafka import topics
from stream_app.kafka.settings import KafkaSettings
from tests.support.cluster import INSULT, Deployment, conversation, event


def test_a_chat_topic_of_any_name_and_size_may_grow(deployment):
    deployment.chat = f"studio_{deployment.prefix}-chat"
    deployment.create_topic(deployment.chat, 12)
    deployment.publish(conversation(100, start=10_000))
    worker = deployment.start_worker("--chat-topic", deployment.chat, "--read-from", "now")
    events = conversation(600)
    deployment.publish(events[:300], producer=deployment.producer(**{"compression.type": "zstd"}))
    deployment.admin.create_partitions([NewPartitions(deployment.chat, 14)])[
        deployment.chat
    ].result()
    deployment.publish(events[300:400], producer=deployment.producer(), partition=13)
    deployment.assert_exact(events[:400], worker)

    worker.stop()
    deployment.publish(events[400:])
    worker.start("--chat-topic", deployment.chat, "--read-from", "now")
    deployment.assert_exact(events, worker)


@pytest.mark.parametrize("codec", ["gzip", "snappy", "lz4", "zstd"])
def test_every_codec_is_read(shared, codec):
    producer = shared.producer(**{"compression.type": codec, "linger.ms": 50})
    shared.publish([event(f"{codec}-{n}", match_id=codec) for n in range(50)], producer=producer)
    shared.settle()
    assert sum(v["match_id"] == codec for v in shared.verdicts().values()) == 50


def test_a_backlog_spread_over_partitions_keeps_each_context_whole(deployment):
    deployment.create_topic(deployment.chat, 3)
    producer, start = deployment.producer(**{"batch.size": 8000}), event(0)["sent_at"] - 50_000
    events = [{**e, "sent_at": start + 10 * n} for n, e in enumerate(conversation(4000, matches=4))]
    for n, record in enumerate(events):
        # Uneven partitions, so that an equal share of each reaches to different times.
        partition = (0, 0, 0, 0, 1, 1, 2)[n % 7]
        value = deployment.encode(record)
        producer.produce(deployment.chat, value, partition=partition, timestamp=record["sent_at"])
    producer.flush()

    deployment.assert_exact(events, deployment.start_worker())

    flagged = [v for v in deployment.verdicts().values() if v["toxic"]]
    assert len(flagged) > 1000
    for verdict in flagged:
        n = int(verdict["message_id"])
        earlier = [str(before) for before in range(n % 4, n, 4)][-24:]
        assert [line["message_id"] for line in verdict["evidence"]["context"]][-24:] == earlier


def test_aborted_transactions_are_never_judged(deployment):
    worker = deployment.start_worker()
    producer = deployment.producer(**{"transactional.id": deployment.prefix})
    producer.init_transactions()
    committed = []
    for n in range(6):
        producer.begin_transaction()
        events = conversation(20, start=20 * n)
        deployment.publish(events, producer=producer)
        if n % 2:
            producer.abort_transaction()
        else:
            producer.commit_transaction()
            committed += events

    deployment.assert_exact(committed, worker)


def test_topics_made_by_an_operator_are_followed(broker, tmp_path):
    with Deployment(broker.address, tmp_path, partitions=None) as deployment:
        deployment.create_topic(deployment.topic("verdicts"), 3)
        deployment.create_topic(deployment.topic("dead-letters"), 1)
        worker = deployment.start_worker()
        events = conversation(100)
        deployment.publish([*events, b"no event"])

        deployment.assert_exact(events, worker)
        assert len(deployment.read("dead-letters")) == 1
        assert len(deployment.ends(deployment.topic("ledger-changelog"))) == 3


@pytest.mark.parametrize(
    ("topic", "partitions", "config", "cause"),
    [
        ("ledger-changelog", 2, {}, "cleanup.policy=delete, which would lose records"),
        ("verdicts", 2, {"cleanup.policy": "compact"}, "Set it to delete"),
        ("admitted", 5, {}, "--partitions is 2"),
    ],
)
def test_a_topic_that_would_lose_data_is_refused(deployment, topic, partitions, config, cause):
    deployment.create_topic(deployment.topic(topic), partitions, config)
    worker = deployment.start_worker(wait=False)
    assert worker.exit_status() == 1
    assert cause in worker.child.output()


def test_our_topics_forget_within_thirty_days(shared):
    for name in (
        "admitted",
        "verdicts",
        "dead-letters",
        "erasures",
        "sanctions",
        "judging-changelog",
        "ledger-changelog",
    ):
        resource = ConfigResource("topic", shared.topic(name))
        config = {
            k: v.value
            for k, v in shared.admin.describe_configs([resource])[resource].result().items()
        }
        compacted = name.endswith("changelog")
        assert config["cleanup.policy"] == ("compact" if compacted else "delete")
        lags = ("max.compaction.lag.ms", "delete.retention.ms") if compacted else ("retention.ms",)
        assert 0 < sum(int(config[lag]) for lag in (*lags, "segment.ms")) <= 30 * 86_400_000


def test_a_second_deployment_trials_a_policy_on_the_same_chat(broker, deployment, tmp_path):
    live = deployment.start_worker()
    policy = tmp_path / "candidate.toml"
    policy.write_text('version = 1\nname = "candidate"\n[terms]\ndeny = ["mid"]\n')
    options = ("--chat-topic", deployment.chat, "--policy", str(policy))
    with Deployment(broker.address, tmp_path, *options) as trial:
        trial.chat = deployment.chat
        candidate = trial.start_worker()
        events = [event(1, "push mid"), event(2, INSULT)]
        deployment.publish(events)

        deployment.assert_exact(events, live)
        trial.assert_exact(events, candidate)
        assert trial.verdicts()["1"]["action"] != "allow"
        assert deployment.verdicts()["1"]["action"] == "allow"
        assert len(deployment.read("verdicts")) == 2


def test_an_absent_broker_or_a_shared_data_dir_gets_one_line(shared, tmp_path):
    with Deployment(shared.client["bootstrap.servers"], tmp_path) as deployment:
        absent = deployment.worker()
        absent.start("--brokers", f"127.0.0.1:{absent.port}", wait=False)
        twin = deployment.start_worker("--data-dir", shared.workers[0].data_dir, wait=False)
        for worker, cause in ((absent, "Cannot connect to Kafka"), (twin, "Another worker uses")):
            assert worker.exit_status() == 1
            (line,) = worker.child.output().splitlines()
            assert cause in line


async def test_a_setting_that_the_broker_lacks_is_left_out(broker, deployment, monkeypatch, caplog):
    monkeypatch.setitem(topics._COMPACTED, "setting.of.another.broker", 1)
    kafka = KafkaSettings(broker.address, deployment.prefix)
    name = kafka.changelog("ledger")
    async with topics.admin_client(kafka) as admin:
        assert await topics.create_topics(admin, kafka, (name,), 1) == {name}

    resource = ConfigResource("topic", name)
    config = deployment.admin.describe_configs([resource])[resource].result()
    assert (config["cleanup.policy"].value, config["segment.ms"].value) == ("compact", "86400000")
    assert "have setting.of.another.broker." in caplog.text


def test_a_setting_that_the_broker_does_not_show_stops_nothing(caplog):
    topics.check_config("t", {"cleanup.policy": "compact"}, compacted=True)
    assert "can keep erased chat" in caplog.text
