"""Moderators at work in Chromium, on real workers and through their faults."""

import asyncio
import signal
from contextlib import AsyncExitStack, asynccontextmanager

from playwright.async_api import expect

from tests.support.browser import button, card, console, fits, open_as
from tests.support.cluster import INSULT, THREATS, Deployment, event, eventually

SAD = "i want to kill myself, i can't go on anymore"


def say(worker, match_id, texts, start=0):
    for n, text in enumerate(texts, start):
        worker.ask("/v1/moderate", event(n, text, match_id=match_id, player_id=f"{match_id}-{n}"))


def decisions(deployment, match_id):
    records = (each for each in deployment.read("verdicts") if each["kind"] == "correction")
    return [(r["moderator"], r["toxic"], r["note"]) for r in records if r["match_id"] == match_id]


@asynccontextmanager
async def moderator(worker, name, address, **how):
    async with console(worker.url, **how) as page:
        await open_as(page, f"{worker.url}/#{address}", name)
        await expect(page.locator(".case").first).to_be_visible()
        yield page


async def test_two_moderators_never_overwrite_each_other_unknowingly(two):
    say(two.workers[0], "both", THREATS[:2])
    async with (
        moderator(two.workers[0], "Kim", "review?match_id=both") as kim,
        moderator(two.workers[1], "Lee", "review?match_id=both") as lee,
    ):
        await card(lee, THREATS[0]).get_by_label("Note").fill("a quote")
        await card(kim, THREATS[0]).get_by_label("Note").fill("plain threat")
        await button(card(kim, THREATS[0]), "Confirm: toxic").click()
        await expect(kim.locator(".case")).to_have_count(1)
        await expect(card(lee, THREATS[0])).to_contain_text("Kim judged it toxic")

        await button(card(lee, THREATS[0]), "Overturn: not toxic").click()
        await expect(lee.get_by_role("alert")).to_contain_text("plain threat")
        assert decisions(two, "both") == [("Kim", True, "plain threat")]
        await button(lee, "Replace it with mine").click()
        await expect(lee.locator(".case")).to_have_count(1)

        await kim.get_by_role("link", name="Overview").click()
        await expect(kim.locator("tr", has_text="threat")).to_contain_text("100.0%")
    assert decisions(two, "both") == [("Kim", True, "plain threat"), ("Lee", False, "a quote")]


async def test_on_a_slow_link_the_last_click_stands(two):
    say(two.workers[0], "slow", [INSULT])
    async with moderator(two.workers[0], "Kim", "live?match_id=slow") as page:
        arrive = asyncio.Event()

        async def delay(route):
            await arrive.wait()
            await route.continue_()

        await page.route("**/v1/corrections*", delay)
        await button(page, "Confirm: toxic").click()
        await button(page, "Overturn: not toxic").click()
        await expect(page.locator(".saving")).to_be_visible()
        arrive.set()
        await expect(page.locator(".saving")).to_have_count(0)
        await expect(page.locator(".case.overturned")).to_be_visible()
    assert decisions(two, "slow") == [("Kim", True, None), ("Kim", False, None)]


async def test_the_queue_is_worked_by_keyboard_alone_at_a_phone_s_width(two):
    worker = two.workers[0]
    say(worker, "keys", [THREATS[0], SAD, THREATS[1], f"{'push mid now ' * 70}{INSULT}"])
    async with moderator(worker, "Kim", "review?match_id=keys", width=375) as page:
        await expect(page.locator(".judged p")).to_have_text([SAD, THREATS[1], THREATS[0]])
        focused, keys = page.locator(".case:focus .judged p"), page.keyboard
        await keys.type("jjehalf a note")
        await keys.press("Escape")
        await keys.press("p")
        await expect(page.locator("h1")).to_have_text("keys-2")
        await expect(page.locator(".case")).to_have_count(1)
        assert await fits(page)
        await page.go_back()
        await expect(focused).to_have_text(THREATS[1])
        await keys.press("t")
        await expect(focused).to_have_text(THREATS[0])

        say(worker, "keys", [THREATS[2]], start=9)
        await expect(button(page, "Show 1 new case, 1 urgent")).to_be_visible()
        await keys.press("n")
        await expect(page.locator(".judged p")).to_have_text([SAD, THREATS[2]])
        await expect(focused).to_have_count(1)

        await page.goto(f"{worker.url}/#live?match_id=keys&category=insult&player_id=keys-3")
        await expect(page.locator(".judged")).to_contain_text("Show the whole line")
        await keys.press("j")
        await expect(page.locator("mark").last).to_be_in_viewport()
        assert await fits(page)
    assert decisions(two, "keys") == [("Kim", True, "half a note"), ("Kim", False, None)]


async def test_a_reported_player_s_other_lines_can_be_marked(two):
    worker, ids = two.workers[0], {"match_id": "report", "player_id": "bo"}
    for n, text in enumerate(["nice farm, for a beginner", "push mid"]):
        worker.ask("/v1/moderate", event(n, text, **ids))
    worker.ask("/v1/reports", {**ids, "reporter_id": "ana", "message_id": 1, "note": "rude"})
    async with moderator(worker, "Kim", "review?category=reported") as page:
        await expect(page.get_by_text("Reported by")).to_contain_text("rude")
        await button(page, "Mark toxic").click()
        await expect(page.get_by_text("Saved as toxic.")).to_be_visible()
        await button(page, "Confirm: not toxic").click()
        await expect(page.locator(".case")).to_have_count(0)
    assert worker.propensity("bo")["toxic_messages"] == 1


async def test_no_decision_is_lost_or_doubled_in_an_outage_or_a_rebalance(broker, tmp_path):
    with Deployment(broker.address, tmp_path) as deployment:
        worker, kafka = deployment.start_worker(), broker._child.process
        say(worker, "out", [f"{INSULT} {n}" for n in range(4)])
        faults = [
            (worker.freeze, worker.thaw),
            (worker.stop, worker.start),
            (lambda: kafka.send_signal(signal.SIGSTOP), lambda: kafka.send_signal(signal.SIGCONT)),
        ]
        async with AsyncExitStack() as stack:
            stack.callback(kafka.send_signal, signal.SIGCONT)
            page = await stack.enter_async_context(moderator(worker, "Kim", "live"))
            for n, (strike, heal) in enumerate(faults):
                strike()
                await button(card(page, f"{INSULT} {n}"), "Confirm: toxic").click()
                await expect(
                    page.get_by_text("Waiting to hear that 1 decision is saved")
                ).to_be_visible()
                await expect(page.get_by_role("status")).to_contain_text("No answer since")
                heal()
                await expect(page.locator(".saving")).to_have_count(0)
                await expect(page.get_by_role("status")).to_have_text("Live")

            joining = deployment.worker()
            joining.inject("ledger-recovery-hangs")
            worker.inject("ledger-recovery-hangs")
            joining.start(wait=False)
            eventually(lambda: worker.request("/readyz/ledger")[0] == 503, "the rebalance")
            await button(card(page, f"{INSULT} 3"), "Confirm: toxic").click()
            await expect(page.get_by_text("Waiting to hear")).to_be_visible()
            for each in (worker, joining):
                each.heal("ledger-recovery-hangs")
            await expect(page.locator(".case.confirmed")).to_have_count(4)
            await expect(page.locator(".saving")).to_have_count(0)
        assert decisions(deployment, "out") == [("Kim", True, None)] * 4
