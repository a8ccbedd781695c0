"""The console in Chromium."""

import shutil
from contextlib import asynccontextmanager

from playwright.async_api import async_playwright, expect

expect.set_options(timeout=30_000)


@asynccontextmanager
async def console(url):
    """A page that fails its test on any script error, CSP violation or request to another host."""
    executable = shutil.which("chromium") or shutil.which("chromium-browser")
    assert executable, "the console's tests need chromium on PATH"
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=executable)
        page = await browser.new_page(viewport={"width": 1200, "height": 800}, locale="en-GB")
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
