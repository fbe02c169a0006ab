"""Take the picture of the console for the docs: `python scripts/console_picture.py docs/console.png`.

A simulated town answers the default agent for a week. Then a test user is walked through it in Chromium.
"""

import asyncio
import shutil
import sys
import tempfile
from dataclasses import replace
from datetime import datetime
from io import BytesIO
from zoneinfo import ZoneInfo

import numpy as np
from PIL import Image
from playwright.async_api import Page, async_playwright

from betimes.agent.service.app import serving
from betimes.agent.service.context import Service, VirtualClock
from betimes.plugins.contracts.events import Delivery, Feedback, ItemChange, Location
from betimes.scenarios.city import City
from betimes.scenarios.spec import CitySpec

ZONE = "Europe/Berlin"
END = datetime(2026, 6, 12, 18, 0, tzinfo=ZoneInfo(ZONE)).timestamp()
PEOPLE, HOURS, LOST = 150, 7 * 24, 0.04
WALK = [(0.2, 0.74), (0.27, 0.6), (0.3, 0.42), (0.38, 0.32), (0.47, 0.4), (0.55, 0.52)]


async def live(service: Service, city: City, rng: np.random.Generator) -> None:
    """Each person says yes to a place as often as it fits their hidden taste, and some never do."""
    assert isinstance(service.now, VirtualClock)
    mixes = {place.item.id: place.mix for place in city.places}
    tastes = {f"user-{n}": rng.dirichlet([0.25] * len(city.places[0].mix)) for n in range(PEOPLE)}
    keenness = {user: rng.choice([0, 7], p=[0.3, 0.7]) for user in tastes}
    for hour in range(HOURS, -1, -1):
        service.now.at = END - 3600 * hour - 600
        out = {user: city.places[rng.integers(len(mixes))].item for user in tastes if rng.random() < 0.2}
        fixes = [Location(user, place.lat or 0, place.lon or 0) for user, place in out.items()]
        answers: list[Delivery | Feedback] = []
        for decision in (await service.backend.submit(fixes)).decisions:
            if decision["item"] and rng.random() < LOST:
                answers.append(Delivery(decision["id"], False))
            elif decision["item"]:
                liked = (
                    rng.random()
                    < keenness[decision["user"]] * tastes[decision["user"]] @ mixes[decision["item"]]
                )
                answers.append(Feedback(decision["id"], outcome="accepted" if liked else "refused"))
        await service.backend.submit(answers)
    service.now.at = END


async def walk(page: Page, service: Service) -> None:
    assert isinstance(service.now, VirtualClock)

    async def settled() -> None:
        await page.wait_for_timeout(1500)
        service.now.at += 240

    await page.select_option("#span", label="Last 7 days")
    await settled()
    box = await page.locator("#map").bounding_box()
    assert box
    for number, (x, y) in enumerate(WALK):
        await page.mouse.click(box["x"] + x * box["width"], box["y"] + y * box["height"])
        await settled()
        if number < len(WALK) - 1 and await page.locator(".replies").count():
            if number == len(WALK) - 2:
                await page.fill("#say input", "anything closer?")
                await page.press("#say input", "Enter")
                await settled()
            await page.locator(".replies button").nth(number % 2).click()
            await settled()
    await page.mouse.move(0, 0)
    await page.evaluate("document.activeElement.blur()")


async def main(picture: str) -> None:
    rng = np.random.default_rng(1)
    city = City.build(CitySpec(waypoints=150, places=330, width=1900, categories=True), rng)
    items = [
        replace(
            place.item,
            attributes={"price": str(rng.choice(["cheap", "moderate", "expensive"]))},
            opening_hours="08:00-18:00" if rng.random() < 0.08 else None,
        )
        for place in city.places
    ]
    with tempfile.TemporaryDirectory() as folder:
        settings = {"store": f"{folder}/store.db", "service": {"port": 0}, "nearby": {"radius_metres": 250}}
        async with serving(settings, virtual_clock=True) as service, async_playwright() as playwright:
            demo = [item.id for item in service.records.items()]
            await service.backend.submit([ItemChange(put=items, remove=demo)])
            await live(service, city, rng)
            browser = await playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-lcd-text"]
            )
            page = await browser.new_page(
                viewport={"width": 1440, "height": 940}, device_scale_factor=1.25, timezone_id=ZONE
            )
            await page.add_init_script("localStorage.tester = 'test-ada'")
            await page.goto(service.url)
            await walk(page, service)
            Image.open(BytesIO(await page.screenshot())).save(picture, optimize=True)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
