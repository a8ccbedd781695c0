"""The console in Chromium."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

from tests.support.cluster import PATIENCE

expect.set_options(timeout=PATIENCE * 1000 / 2)


@asynccontextmanager
async def console(url, width=1200):
    """A page that fails its test on any script error, CSP violation or request to another host."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "the console's tests need chromium on PATH"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable)
        page = await browser.new_page(viewport={"width": width, "height": 800}, locale="en-GB")
        faults = []

        def logged(message):
            if message.type == "error" and "Failed to load resource" not in message.text:
                faults.append(message.text)

        def requested(request):
            if not request.url.startswith((url, "blob:")):
                faults.append(request.url)

        page.on("console", logged)
        page.on("request", requested)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        yield page
        assert faults == []


async def answer(page, label, value):
    """Fill in the dialog that asks for a token or a name."""
    await page.locator("dialog").get_by_label(label).fill(value)
    await page.keyboard.press("Enter")


async def open_as(page, address, name):
    await page.goto(address)
    await page.get_by_role("button", name="Set your name").click()
    await answer(page, "Your name", name)


def card(page, text):
    return page.locator(".case", has=page.locator(".judged", has_text=text))


def button(within, name):
    return within.get_by_role("button", name=name, exact=True)


def tile(page, name):
    return page.locator(".tile", has=page.get_by_text(name, exact=True)).locator("strong")


async def fits(page):
    return await page.evaluate("document.documentElement.scrollWidth <= innerWidth")
