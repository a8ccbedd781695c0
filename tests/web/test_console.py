import re
from pathlib import Path

from aiohttp import web
from aiohttp.test_utils import TestServer
from playwright.async_api import expect

from stream_app.clock import now_ms
from stream_app.web.inputs import WEEK_MS
from tests.support.browser import answer, button, card, console, fits, open_as, tile
from tests.support.memory_worker import HOSTILE_IDS, history, memory_pair, verdict

MARKUP = '</p><script>alert(1)</script><img src="/x" onerror="alert(1)">'


def line(player_id, text):
    ids = {"message_id": "c", "player_id": player_id, "sent_at": now_ms()}
    return ids | {"team": None, "channel": MARKUP, "text": text}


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
        docs = (Path(__file__).parents[2] / "docs/guides/connect-a-game.md").read_text()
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
            await expect(tile(page, "Toxic that week")).to_have_text("100.0%")
            await expect(page.locator(".case")).to_have_count(1)
            assert await fits(page)


async def test_signing_in_and_out_never_loses_a_good_token():
    async with (
        memory_pair({"read": ["r" * 16]}, ["Kim:" + "k" * 16]) as pair,
        console(pair.url) as page,
    ):
        pair.records.append(verdict("a", 1, False, review=True, text="about themselves"))
        await page.goto(f"{pair.url}/#review")
        await answer(page, "Token", "unknown")
        await expect(page.locator("dialog")).to_contain_text("not known")
        await answer(page, "Token", "r" * 16)

        # Agreeing with a review of a line that is not toxic must not count it as toxic.
        agree = button(page, "Confirm: not toxic")
        await agree.click()
        await expect(page.locator("dialog")).to_contain_text("can only read")
        await answer(page, "Token", "typo")
        await expect(page.locator("dialog")).to_contain_text("not known")
        await button(page, "Cancel").click()
        await page.reload()
        await agree.click()
        await answer(page, "Token", "k" * 16)
        await expect(page.locator(".account")).to_have_text("Kim")
        await page.get_by_label("Note").fill(MARKUP)
        await agree.click()
        await expect(page.get_by_text("Nothing is waiting.")).to_be_visible()
        assert [(r["toxic"], r["moderator"], r["note"]) for r in pair.records[1:]] == [
            (False, "Kim", MARKUP)
        ]

        await button(page, "Sign out").click()
        await page.reload()
        await expect(page.get_by_label("Token")).to_be_visible()


async def test_a_note_outlasts_a_change_of_mind_and_a_name_stays_with_its_tab(pair):
    pair.records.append(verdict("a", 1, True))
    async with console(pair.url) as page:
        await open_as(page, pair.url, "Kim")
        await page.evaluate("localStorage.setItem('name', 'Another tab')")
        await page.get_by_label("Note").fill("banter")
        await button(page, "Confirm: toxic").click()
        await button(page, "Overturn: not toxic").click()
        await expect(page.locator(".case > .decision")).to_contain_text("judged it not toxic")
        await page.get_by_label("Note").fill("banter, among friends")
        await button(page, "Save note").click()
        await expect(page.locator(".history summary")).to_have_text("2 earlier decisions")
    assert [(r["moderator"], r["toxic"], r["note"]) for r in pair.records[1:]] == [
        ("Kim", True, "banter"),
        ("Kim", False, "banter"),
        ("Kim", False, "banter, among friends"),
    ]


async def test_a_player_s_page_names_its_week_and_lists_what_counts_in_order(pair):
    now = now_ms()
    pair.records += [
        verdict("Ana", 1, True, text="newer", sent_at=now - 1000, judged_at=now - 500),
        verdict("Ana", 2, True, text="older", sent_at=now - 9000),
        verdict("Ana", 3, False, text="sad", review=True, reasons=["self_harm"]),
        verdict("Ana", 4, True, text="last week", sent_at=now - WEEK_MS),
    ]
    async with console(pair.url) as page:
        await open_as(page, pair.url, "Kim")
        await expect(card(page, "sad").locator(".chip.grave")).to_have_text("self-harm")
        await expect(card(page, "sad").locator(".chip.allow")).to_have_count(0)
        for typed in ("Ana ", "'Ana", "ana"):
            await page.get_by_label("Player id").fill(typed)
            await page.keyboard.press("Enter")
            await expect(page.get_by_text("Nothing is stored under this id.")).to_be_visible()
            await expect(page.get_by_text("Did you mean")).to_have_text("Did you mean Ana?")
        await page.get_by_role("link", name="Ana").click()
        counting = page.get_by_label("Lines that count").locator(".judged p")
        await expect(counting).to_have_text(["newer", "older"])
        assert "until=" in page.url
        await page.get_by_role("link", name="Earlier").click()
        await expect(counting).to_have_text(["last week"])
        await page.goto(f"{pair.url}/#player?id=Ana&weeks_ago=5")
        await expect(page.locator("main")).to_contain_text("5 weeks that are kept")
        await page.get_by_role("link", name="Up to now").click()

        await button(page, "Warn, mute or ban").click()
        await page.get_by_label("Step").select_option(label="Mute for 4 hours")
        await button(page, "Impose").click()
        await expect(tile(page, "In force")).to_have_text("Mute")
        await button(page, "Lift").click()
        await answer(page, "Note", "my mistake")
        await expect(tile(page, "In force")).to_have_text("Nothing")
        await expect(page.locator(".sanctions")).to_contain_text("my mistake")
        await button(page, "Erase").click()
        await answer(page, "Type their id", "Ana")
        await expect(page.get_by_text("Nothing is stored under this id.")).to_be_visible()


async def test_a_ranking_shows_and_saves_what_its_filters_chose(pair):
    async with console(pair.url) as page:
        for view in ("overview", "review", "live", "ranking"):
            await page.goto(f"{pair.url}/#{view}")
            await expect(page.get_by_text("No chat has arrived yet.")).to_be_visible()
        for n in range(60):
            pair.records += history(f"p{n}", 1, 1 + n, offences=["threat"])
        pair.records += [verdict("p0", "more", True), *history("rude", 20, 20)]

        await page.get_by_label("Rank by").select_option("threat")
        await expect(page.get_by_text("The first 50 of 60 players.")).to_be_visible()
        await expect(page.locator("tr").nth(1).locator("td")).to_have_text(
            ["1", "p0", "2", "1", "50.0%"]
        )
        async with page.expect_download() as download:
            await button(page, "Save this ranking as CSV").click()
        rows = Path(await (await download.value).path()).read_text().splitlines()[1:]
        assert [row.split(",")[0] for row in rows] == [f'"p{n}"' for n in range(60)]


async def test_the_feed_holds_still_for_a_reader(pair):
    pair.records.append(verdict("a", 0, True, text="being read"))
    async with console(pair.url) as page:
        await page.goto(pair.url)
        holds = [
            button(page, "Pause").click,
            card(page, "being read").hover,
            card(page, "being read").focus,
        ]
        for shown, hold in enumerate(holds, 1):
            await hold()
            pair.records.append(verdict("a", shown, True))
            await expect(button(page, "Show 1 new case")).to_be_visible()
            await expect(page.locator(".case")).to_have_count(shown)
            await page.mouse.move(0, 0)
            await (button(page, "Resume").click() if shown == 1 else page.keyboard.press("r"))
            await expect(page.locator(".case")).to_have_count(shown + 1)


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
        assert "erasure" in [record["kind"] for record in pair.records]
