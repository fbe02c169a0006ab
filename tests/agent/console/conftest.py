import json
import shutil
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path

import pytest
from playwright.async_api import async_playwright, expect

from betimes.agent.service.app import serving

NIGHT = datetime.fromisoformat("2030-06-12T03:00-04:00").timestamp()  # quiet hours in New York


@pytest.fixture
def serve(tmp_path, monkeypatch):
    """A service with the default guards, at night. With no `items` it has the demo catalog."""
    monkeypatch.delenv("BETIMES_TOKEN", raising=False)

    @asynccontextmanager
    async def start(items=None, token=None, **given):
        settings = {"store": str(tmp_path / "store.db"), "service": {"port": 0, "token": token}}
        if items:
            settings["items"] = tmp_path / "items.jsonl"
            settings["items"].write_text("\n".join(map(json.dumps, items)))
        settings |= {"learner": "nearest", "plugins": [Path(__file__).with_name("stand_ins.py")]}
        async with serving(settings | given, virtual_clock=True) as service:
            service.now.at = NIGHT
            yield service

    return start


@pytest.fixture
async def visit():
    """Opens a service's page in Chromium. The test fails on any script error, or request to elsewhere."""
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if chromium is None:
        pytest.skip("Chromium is not on the PATH.")
    expect.set_options(timeout=60_000)
    faults = []
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium)

        async def open_page(service, url=None, **options):
            page = await browser.new_page(**{"viewport": {"width": 1400, "height": 900}} | options)
            page.set_default_timeout(60_000)
            page.on("pageerror", lambda error: faults.append(error.message))
            page.on("dialog", lambda dialog: faults.append(dialog.message))
            page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
            origin = service.url.removeprefix("http://")
            page.on("request", lambda request: origin in request.url or faults.append(request.url))
            await page.goto(url or service.url)
            await expect(page.locator("#health")).to_have_text("ok")
            return page

        yield open_page
        await browser.close()
    assert faults == []
