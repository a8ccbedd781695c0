"""Backing up, restoring, and moving to more partitions."""

from tests.support.cluster import INSULT, THREATS, Deployment, conversation, event
from tests.support.commands import run


def test_a_deployment_moves_to_more_partitions_with_all_that_it_stored(
    deployment, broker, tmp_path
):
    old, file = deployment.start_worker(), tmp_path / "backup"
    events = conversation(300) + [event(f"t{n}", text) for n, text in enumerate(THREATS)]
    gone = event("gone", INSULT, player_id="gone")
    deployment.publish([*events, gone])
    deployment.settle()
    old.ask("/v1/players/gone", method="DELETE")
    old.ask("/v1/reports", {"reporter_id": "q", "player_id": "p", "match_id": "m"})
    for toxic in (True, False):
        old.ask("/v1/corrections", events[0] | {"toxic": toxic, "moderator": "kim"})
    run("policy", "publish", "default", "--note", "kept", "--url", old.url)
    stored = old.cases(), old.ask("/v1/sanctions?player_id=p")["sanctions"]

    assert run("backup", file, *deployment.options[:4]).returncode == 0
    assert file.stat().st_mode & 0o077 == 0
    later = [event(n, player_id="later") for n in range(10)]
    deployment.publish(later)
    deployment.settle()
    counts = old.counts()
    assert old.stop() == 0

    with Deployment(broker.address, tmp_path, "--chat-topic", deployment.chat, partitions=5) as new:
        new.chat = deployment.chat
        (cut := tmp_path / "cut").write_bytes(file.read_bytes()[:-9])
        assert "damaged" in run("restore", cut, *new.options).stderr
        assert "with 5 partitions" in run("restore", file, "--resume", *new.options).stdout
        assert "has tables already" in run("restore", file, *new.options).stderr
        worker = new.start_worker()
        new.settle()
        assert len(new.read("verdicts")) == len(later)
        new.publish([*events, gone])
        new.settle()

        assert worker.counts() == counts
        assert (worker.cases(), worker.ask("/v1/sanctions?player_id=p")["sanctions"]) == stored
        assert new.verdicts()["gone"]["erased"] and new.read("sanctions") == []
        assert worker.ask("/v1/policy/history")["published"][0]["note"] == "kept"
