"""Judging and the ledger: together in one worker, or apart."""

import pytest

from tests.support.cluster import INSULT, conversation, event, eventually
from tests.support.commands import assert_ended


def test_verdicts_flow_while_the_ledger_recovers(deployment):
    worker = deployment.worker()
    worker.inject("ledger-recovery-hangs")
    worker.start(wait=False).ask("/readyz/judging")
    worker.wait_for("ledger-recovery-hangs")
    events = [event("asked", INSULT), event("published", INSULT)]

    assert worker.request("/v1/moderate", events[0])[1]["toxic"]
    deployment.publish(events[1:])
    eventually(lambda: len(deployment.verdicts()) == 2, "the verdicts")
    for path in ("/readyz", "/readyz/ledger", "/v1/players/p/propensity"):
        status, body = worker.request(path)
        assert status == 503 and "ledger" in body["error"]
    assert "matchwarden_ready 0.0" in worker.ask("/metrics")

    worker.heal("ledger-recovery-hangs")
    deployment.assert_exact(events, worker.wait_ready())
    assert "matchwarden_ready 1.0" in worker.ask("/metrics")


def test_verdicts_flow_while_the_ledger_s_process_is_frozen(deployment):
    worker = deployment.start_worker()
    _, ledger = worker.processes()
    ledger.suspend()

    assert worker.request("/v1/moderate", event(1, INSULT))[1]["toxic"]
    for path in ("/healthz", "/v1/propensity"):
        assert worker.request(path) == (503, {"error": "The ledger process does not answer."})

    ledger.resume()
    deployment.assert_exact([event(1)], worker)


@pytest.mark.parametrize("victim", [0, 1], ids=["judging", "ledger"])
def test_neither_process_outlives_the_other(deployment, victim):
    worker = deployment.start_worker()
    processes = worker.processes()

    processes[victim].kill()

    assert worker.exit_status() == (-9, 1)[victim]
    assert_ended(processes)
    assert ("its ledger process ended" in worker.child.output()) == bool(victim)


def test_roles_that_run_apart_answer_for_each_other(deployment):
    judging = deployment.start_worker("--role", "judging")
    assert len(judging.processes()) == 1
    assert judging.request("/v1/verdicts") == (
        503,
        {"error": "No worker runs the ledger role now."},
    )
    assert judging.request("/readyz/ledger")[0] == 404
    events = conversation(100)
    deployment.publish(events)
    ledger = deployment.start_worker("--role", "ledger", "--model", "no-model-is-needed")

    events.append(event("asked", INSULT))
    assert ledger.ask("/v1/moderate", events[-1])["toxic"]
    for worker in (judging, ledger):
        deployment.assert_exact(events, worker)
    assert judging.ask("/v1/players/p", method="DELETE")["done"]
    assert ledger.propensity("p")["messages"] == 0
    assert (judging.stop(), ledger.stop()) == (0, 0)


def test_expiry_empties_both_tables(deployment):
    worker = deployment.start_worker()
    deployment.publish(conversation(300))
    deployment.settle()
    assert worker.counts() and worker.ask("/v1/verdicts")["cases"]

    worker.inject("six-weeks-pass")

    for role in ("judging", "ledger"):
        eventually(lambda role=role: {key for _, key in deployment.rows(role)} == {b"head"}, role)
    assert not worker.counts() and not worker.ask("/v1/verdicts")["cases"]
