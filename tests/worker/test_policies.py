"""Changing the policy of running workers."""

import itertools
import json
from concurrent.futures import ThreadPoolExecutor

from playwright.async_api import expect

from tests.support.browser import button, console, open_as
from tests.support.cluster import event, eventually
from tests.support.commands import run

_numbers = itertools.count()
STRICT_ON_MID = """
name = "no-mid"
terms = { deny = ["mid"], toxic = true }
standing = { points = { denied_term = 50 } }
"""


def action_of(worker, text="push mid"):
    """Never a refusal, since a change must lose no request."""
    number = next(_numbers)
    status, verdict = worker.request("/v1/moderate", event(number, text, match_id=f"m{number}"))
    assert status == 200
    return verdict["action"]


def test_a_published_policy_reaches_every_worker_outlasts_restarts_and_rolls_back(
    deployment, tmp_path
):
    judging = deployment.start_worker("--role", "judging", "--policy", "mature")
    ledger = deployment.start_worker("--role", "ledger")
    (file := tmp_path / "policy.toml").write_text(STRICT_ON_MID)

    def policy(*arguments):
        return run("policy", *arguments, "--url", ledger.url)

    assert (action_of(judging), action_of(judging, "oh shit")) == ("allow", "allow")
    assert "none to undo" in policy("rollback").stderr
    assert (
        "Policy 1 is in force: no-mid-"
        in policy("publish", file, "--by", "Kim", "--note", "why").stdout
    )
    eventually(lambda: action_of(judging) == "mask", "the new policy")
    eventually(lambda: ledger.ask("/v1/players/p/standing")["sanction"], "its ladder")
    assert policy("show").stdout == STRICT_ON_MID == judging.ask("/v1/policy")

    assert judging.request("/v1/policy", "not = toml", "PUT")[0] == 400
    judging.kill(wipe=True)
    assert action_of(judging.start("--role", "judging", "--policy", "mature")) == "mask"
    changes = run(
        "compare",
        "--recent",
        100,
        "--candidate-policy",
        "default",
        "--format",
        "jsonl",
        *deployment.options[:4],
    )
    differing = {
        (row["text"], row["candidate"]["action"])
        for row in map(json.loads, changes.stdout.splitlines())
    }
    assert differing == {("push mid", "allow")}

    assert "Policy 2 is in force: each worker's --policy" in policy("rollback").stdout
    eventually(lambda: action_of(judging) == "allow", "the old policy")
    assert action_of(judging, "oh shit") == "allow"
    assert policy("history").stdout.splitlines()[1].endswith("Kim  why")

    def publish(worker):
        return worker.request("/v1/policy?by=Kim&replaces=2", STRICT_ON_MID.encode(), "PUT")[0]

    with ThreadPoolExecutor() as pool:
        assert sorted(pool.map(publish, (judging, ledger))) == [200, 409]


async def test_the_console_publishes_and_rolls_back_and_overwrites_nothing_unseen(shared):
    worker = shared.workers[0]
    async with console(worker.url) as page:
        await open_as(page, f"{worker.url}/#policy", "Kim")
        await page.get_by_label("in TOML").fill("terms.denny = []")
        await button(page, "Publish").click()
        await expect(page.get_by_role("alert")).to_contain_text("Did you mean deny?")

        run("policy", "publish", "strict", "--url", worker.url)
        await page.get_by_label("in TOML").fill(STRICT_ON_MID)
        await button(page, "Publish").click()
        await expect(page.get_by_role("alert")).to_contain_text("Policy 1 has been published since")
        await button(page, "I have taken it in").click()
        await button(page, "Publish").click()
        await expect(page.locator("li").first).to_contain_text("Kim")
        assert action_of(worker) == "mask"
        await button(page, "Put in force again").click()
        await expect(page.locator("li").first).to_contain_text("Back to policy 1.")
        assert action_of(worker) == "allow"
