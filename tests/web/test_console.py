import re
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import expect

from stream_app.clock import now_ms
from stream_app.web.inputs import WEEK_MS
from tests.support.browser import answer, console
from tests.support.memory_worker import HOSTILE_IDS, history, memory_pair, verdict

MARKUP = '</p><script>alert(1)</script><img src="/x" onerror="alert(1)">'


def line(player_id, text):
    ids = {"message_id": "c", "player_id": player_id, "sent_at": now_ms()}
    return ids | {"team": None, "channel": MARKUP, "text": text}


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")


async def test_hostile_chat_and_ids_stay_text(pair):
    texts = [MARKUP, "\u202egnirts\x00", "W" * 10_000, "z" + "\u0301" * 500]
    for number, player_id in enumerate(HOSTILE_IDS):
        fields = {"text": texts[number % 4], "context": [line(MARKUP, MARKUP)], "game": MARKUP}
        pair.records += history(player_id, 1, 1, match_id=player_id, **fields)
    masks = [{"start": 3, "end": 8, "category": "insult"}]
    async with console(pair.url) as page:
        await page.goto(pair.url)
        await expect(page.locator(".case")).to_have_count(len(HOSTILE_IDS))
        shown = set(await page.locator(".judged p").all_text_contents())
        assert shown == {MARKUP, "‹U+202E›gnirts‹U+0000›", *texts[2:]}
        assert await page.locator("main img, main script").count() == 0 and await fits(page)

        pair.records.append(verdict("new", 1, True, text="🙂🙂 idiot!", masks=masks))
        await expect(page.locator(".case").first.locator("mark")).to_have_text("idiot")
        docs = (Path(__file__).parents[2] / "docs/backends.md").read_text()
        utf16 = re.search(r"const utf16 = (.*);", docs)[1]
        assert await page.evaluate(f"[2, 7].map((n) => ({utf16})('🙂 idiot', n))") == [3, 8]

        await page.get_by_role("link", name="Players").click()
        await page.get_by_role("link", name="Rank everyone").click()
        await expect(page.locator("td a")).to_have_count(len(HOSTILE_IDS) + 1)
        assert await fits(page)
        for link in await page.locator("td a").evaluate_all(
            "all => all.map(a => [a.href, a.text])"
        ):
            await page.goto(link[0])
            await expect(page.locator("h1")).to_have_text(link[1])
            await expect(page.locator(".tile strong").first).to_have_text("100.0%")
            assert await page.locator(".case").count() == 1 and await fits(page)


async def test_a_moderator_signs_in_and_works_the_queue():
    tokens = {"read": ["r" * 16], "correct": ["c" * 16]}
    async with memory_pair(tokens) as pair, console(pair.url) as page:
        pair.records += [
            verdict("a", 1, True, review=True, text="a threat"),
            verdict("d", 2, False, review=True, text="about themselves"),
            verdict("a", 3, True, text="last week", sent_at=now_ms() - WEEK_MS),
            verdict("a", 4, False),
        ]
        await page.goto(f"{pair.url}/#review")
        await answer(page, "Token", "unknown")
        await expect(page.locator("dialog")).to_contain_text("not known")
        await answer(page, "Token", "r" * 16)
        await expect(page.locator(".case")).to_have_count(2)

        threat = page.locator(".case", has_text="a threat")
        await threat.get_by_label("Note").fill(MARKUP)
        await threat.get_by_role("button", name="Overturn: not toxic").click()
        await answer(page, "Your name", "Kim")
        await expect(page.locator("dialog")).to_contain_text("needs a correct token")
        await answer(page, "Token", "c" * 16)
        await expect(threat.locator(".decision")).to_contain_text(MARKUP)
        # Agreeing with a review of a line that is not toxic must not count it as toxic.
        await page.get_by_role("button", name="Confirm: not toxic").click()
        await expect(page.locator(".case.confirmed")).to_have_count(1)
        made = [(r["player_id"], r["toxic"], r["moderator"]) for r in pair.records[4:]]
        assert made == [("a", False, "Kim"), ("d", False, "Kim")]

        pair.records.append(pair.records[4] | {"message_id": "4", "toxic": True})
        await page.get_by_label("Player id").fill("a")
        await page.keyboard.press("Enter")
        await expect(page.locator(".trend b")).to_have_text(["–", "–", "–", "100.0%", "50.0%"])
        await expect(page.locator(".case", has_text="never flagged")).to_have_count(1)
        await page.get_by_role("button", name="Confirm: toxic").click()
        await expect(page.locator(".trend b").last).to_have_text("100.0%")
        await expect(page.get_by_text("last week")).to_have_count(0)
        await page.get_by_role("link", name="1 week earlier").click()
        await expect(page.get_by_text("last week")).to_have_count(1)

        await page.get_by_role("link", name="Players").click()
        async with page.expect_download() as download:
            await page.get_by_role("button", name="CSV").click()
        assert len(Path(await (await download.value).path()).read_text().splitlines()) == 3


async def test_a_page_of_another_origin_can_neither_read_nor_erase(pair):
    async def blank(request):
        return web.Response(text="<!doctype html>", content_type="text/html")

    pair.records += history("a", 1, 1)
    other = web.Application()
    other.router.add_get("/", blank)
    attempts = """async (url) => {
        const body = '{"message_id": 0, "match_id": "match", "player_id": "a", "toxic": false,'
            + '"moderator": "m"}';
        const outcomes = await Promise.allSettled([
            fetch(`${url}/v1/verdicts`),
            fetch(`${url}/metrics`),
            fetch(`${url}/v1/players/a`, { method: "DELETE" }),
            fetch(`${url}/v1/corrections`, { method: "POST", mode: "no-cors", body }),
        ]);
        return outcomes.map((outcome) => outcome.status);
    }"""
    async with TestServer(other) as server, console(pair.url) as page:
        foreign = await page.context.browser.new_page()
        await foreign.goto(str(server.make_url("/")))
        assert await foreign.evaluate(attempts, pair.url) == ["rejected"] * 4
        assert len(pair.records) == 1
        await page.goto(pair.url)
        assert await page.evaluate(attempts, pair.url) == ["fulfilled"] * 4
        assert len(pair.records) == 3
