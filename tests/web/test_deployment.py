"""Backends, moderators, analysts and operators, on two real workers and Apache Kafka."""

import json
import subprocess
import sys
from collections import Counter

from click.testing import CliRunner
from playwright.async_api import expect

from stream_app.cli.main import main
from stream_app.local.child import Child, free_port
from stream_app.web.inputs import player_path
from tests.support.browser import button, card, console, open_as, tile
from tests.support.cluster import INSULT, ROOT, counts_of, event, eventually
from tests.support.memory_worker import HOSTILE_IDS


def run(worker, *arguments):
    result = CliRunner().invoke(main, [*arguments, "--url", worker.url], catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def example(name, *arguments):
    return [sys.executable, ROOT / "examples" / f"{name}.py", *arguments]


def test_either_worker_answers_for_any_id_and_a_retry_counts_once(two):
    events = [event(1, INSULT, match_id=name, player_id=name) for name in HOSTILE_IDS]
    for worker in two.workers:
        for one in events:
            verdict = worker.ask("/v1/moderate", one)
            assert verdict["toxic"] and "evidence" not in verdict
    two.settle()
    recount = two.recount()
    for worker in two.workers:
        export = run(worker, "propensity", "--format", "jsonl").split("\n")[:-1]
        assert counts_of(map(json.loads, export)) == recount
        summary = worker.ask("/v1/propensity/summary")
        offences = sum((Counter(counts["categories"]) for counts in recount.values()), Counter())
        assert (summary["players"], summary["categories"]) == (len(recount), offences)
        ranked = worker.ask("/v1/propensity?min_messages=1")["players"]
        assert counts_of(ranked) == recount
        for name in HOSTILE_IDS:
            week = worker.ask(f"{player_path(name)}/propensity")
            assert (week["player_id"], week["messages"], week["toxic_messages"]) == (name, 1, 1)


async def test_decisions_in_the_console_count_once_and_become_labels(two, tmp_path):
    first, second = two.workers
    for number, text in enumerate(["good luck", f"🙂 {INSULT}", f"{INSULT} again"]):
        first.ask("/v1/moderate", event(number, text, match_id="review", player_id="kit/..?"))
    async with console(second.url) as page:
        await open_as(page, second.url, "Kim")
        await card(page, "again").locator(".judged").get_by_role("link").click()
        await expect(tile(page, "Toxic that week")).to_have_text("66.7%")
        await button(card(page, "again"), "Overturn: not toxic").click()
        await expect(tile(page, "Toxic that week")).to_have_text("33.3%")
        await button(card(page, "🙂"), "Confirm: toxic").click()
        await expect(page.locator(".case.confirmed")).to_have_count(1)
        await expect(page.locator(".saving")).to_have_count(0)

        await page.get_by_role("link", name="Try a conversation").click()
        await page.get_by_label("Conversation").fill(f"A:hello\n[12:01] B: {INSULT}\nnobody")
        await button(page, "Judge").click()
        await expect(page.get_by_role("alert")).to_contain_text("Line 3 names no speaker")
        await page.get_by_label("Conversation").fill(f"A:hello\n[12:01] [team] B: {INSULT}")
        await page.get_by_label("Game").fill("mistyped")
        await expect(page.get_by_text("does not name this game")).to_be_visible()
        await button(page, "Judge").click()
        await expect(page.locator(".tried.toxic .sender")).to_have_text(["Bteam"])
        await expect(page.locator(".tried .grounds")).to_contain_text(
            ["It set off no rule", "for insult, where the threshold is 0.50"]
        )

    corrections = [record for record in two.read("verdicts") if record["kind"] == "correction"]
    assert [(one["toxic"], one["moderator"]) for one in corrections] == [
        (False, "Kim"),
        (True, "Kim"),
    ]
    for worker in two.workers:
        worker.ask("/v1/corrections", corrections[0])
        assert worker.propensity("kit/..?")["toxic_messages"] == 1
    assert first.propensity("B")["messages"] == 0
    (labels := tmp_path / "labels.jsonl").write_text(run(first, "labels"))
    assert [json.loads(row)["label"] for row in labels.read_text().splitlines()] == [None, 1, 0]
    assert CliRunner().invoke(main, ["evaluate", str(labels)]).exit_code == 0


def test_a_batch_is_answered_in_order_by_every_owner_and_counts_once(two):
    events = [
        event(n, "gg ez", match_id=f"batch {n % 40}", player_id="batcher", metadata=n)
        for n in range(80)
    ]
    for worker in two.workers:
        verdicts = worker.ask("/v1/moderate/batch", {"events": events})["verdicts"]
        assert [(v["metadata"], v["toxic"], "evidence" in v) for v in verdicts] == [
            (n, n >= 40, False) for n in range(80)
        ]
    assert worker.ask("/v1/moderate/batch", {"events": []}) == {"verdicts": []}
    status, refusal = worker.request(
        "/v1/moderate/batch", {"events": [event("x", player_id="batcher"), {}]}
    )
    assert status == 400 and refusal["error"].startswith("events.1.message_id")
    two.settle()
    assert worker.propensity("batcher")["messages"] == 80


def test_erase_leaves_no_trace_of_the_player(two):
    first, second = two.workers
    name = "../gone 🙂"
    for number in range(8):
        first.ask("/v1/moderate", event(1, "my secret", match_id=f"e{number}", player_id=name))
        first.ask("/v1/moderate", event(2, INSULT, match_id=f"e{number}", player_id=f"e{number}"))
    two.settle()

    def evidence():
        return json.dumps(second.ask("/v1/verdicts?limit=200"))

    assert evidence().count("my secret") == first.propensity(name)["messages"] == 8
    assert "your own chat topic" in run(second, "erase", name)
    assert evidence().count("my secret") == first.propensity(name)["messages"] == 0


def test_the_examples_work(two, broker, tmp_path):
    producer = example("producer", broker.address, "example", "ana", two.chat)
    subprocess.run(producer, input="good luck all\n", text=True, check=True)

    def before_delivery(url):
        command = example("before_delivery", url, "example", "bo", INSULT)
        return subprocess.run(command, text=True, capture_output=True)

    judged = before_delivery(two.workers[0].url)
    assert judged.stdout.startswith(("deliver", "withhold")) and "idiot" not in judged.stdout
    unjudged = before_delivery(f"http://127.0.0.1:{free_port()}")
    assert (unjudged.returncode, unjudged.stdout) == (1, "") and "hold the line" in unjudged.stderr

    for text in ("said twice", "said twice", "the end"):
        two.workers[1].ask("/v1/moderate", event(text, text, match_id="example", player_id="cy"))
    consumer = Child(example("consumer", broker.address, two.topic("verdicts")), tmp_path / "log")
    try:
        for deed in ("deliver 'good luck all' from 'ana'", "deliver 'the end' from 'cy'"):
            eventually(lambda deed=deed: deed in consumer.log.read_text(), deed)
        assert consumer.log.read_text().count("said twice") == 1
    finally:
        consumer.kill()
