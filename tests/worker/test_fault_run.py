"""Mixed faults, on brokers of their own."""

import signal
from contextlib import ExitStack

from stream_app.local.broker import Broker, new_cluster_id
from stream_app.local.child import free_port
from tests.support import fault_run
from tests.support.cluster import Deployment, conversation, event, eventually


def test_one_of_each_fault_loses_and_doubles_nothing(tmp_path):
    fault_run.run(tmp_path, faults=len(fault_run.FAULTS), events=7000, seed=1)


def test_three_brokers_get_three_copies_and_survive_a_lost_or_frozen_one(tmp_path):
    controllers, cluster_id = {node: free_port() for node in (1, 2, 3)}, new_cluster_id()
    overrides = {
        "controller.quorum.voters": ",".join(f"{n}@127.0.0.1:{p}" for n, p in controllers.items()),
        "offsets.topic.replication.factor": 3,
        "transaction.state.log.replication.factor": 3,
    }
    brokers = {
        node: Broker(
            tmp_path / f"broker-{node}",
            overrides=overrides,
            node_id=node,
            controller_port=port,
            cluster_id=cluster_id,
        )
        for node, port in controllers.items()
    }
    with ExitStack() as stack:
        for broker in brokers.values():
            stack.callback(broker.kill)
            broker.start(wait=False)
        for broker in brokers.values():
            broker.wait_ready()
        addresses = ",".join(broker.address for broker in brokers.values())
        deployment = stack.enter_context(Deployment(addresses, tmp_path, partitions=3))
        brokers[3].stop()
        worker = deployment.start_worker(wait=False)
        eventually(lambda: "Serving at" in worker.child.output() or not worker.child.running)
        brokers[3].start()
        worker.wait_ready()
        topics = deployment.admin.list_topics(timeout=30).topics
        ours = [topic for name, topic in topics.items() if name.startswith(deployment.prefix)]
        assert {len(p.replicas) for topic in ours for p in topic.partitions.values()} == {3}
        events = conversation(6000)

        deployment.publish(events[:4000])
        leader = brokers[topics[deployment.topic("verdicts")].partitions[0].leader]
        leader.kill()
        deployment.publish(events[4000:])
        deployment.assert_exact(events, worker)
        leader.start()

        def in_sync():
            topics = deployment.admin.list_topics(timeout=30).topics.values()
            return all(len(p.isrs) == 3 for topic in topics for p in topic.partitions.values())

        eventually(in_sync, "the broker to catch up")
        group = deployment.admin.describe_consumer_groups([deployment.prefix])[deployment.prefix]
        frozen = brokers[group.result().coordinator.id]._child.process
        frozen.send_signal(signal.SIGSTOP)
        eventually(lambda: worker.request("/readyz/judging")[0] == 503, "the lease to end")
        events.append(event("asked"))
        # aiokafka's own timeout is 40 s.
        eventually(lambda: worker.request("/v1/moderate", events[-1])[0] == 200, "a verdict", 38)
        frozen.send_signal(signal.SIGCONT)

        deployment.assert_exact(events, worker)
        deployment.assert_exact(events, deployment.rebuilt())
