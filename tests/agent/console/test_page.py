"""The page in real Chromium."""

import re

import pytest
from playwright.async_api import expect

from betimes.agent.store.records import Records
from betimes.plugins.contracts.events import ItemChange, Location, Request
from betimes.plugins.contracts.item import Item

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="alert(1)"><b>Bo</b> &amp; "Co"</script>'
PLACES = [
    {"id": id, "name": name, "category": "cafe", "lat": 40.75, "lon": lon, "attributes": {"price": price}}
    for id, name, lon, price in [
        ("west", "West End", -73.9930, "cheap"),
        ("middle", "Midway", -73.9915, "moderate"),
        ("east", "East Side", -73.9900, "expensive"),
    ]
]


async def drag(page, right):
    box = await page.locator("#marker").bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    await page.mouse.move(x, y)
    await page.mouse.down()
    await page.mouse.move(x + right, y, steps=3)
    await page.mouse.up()


async def enter(page, form, text):
    await page.fill(f"#{form} input", text)
    await page.press(f"#{form} input", "Enter")


async def hears(page, text):
    await expect(page.locator("#messages li").last).to_contain_text(text)


async def test_drag_answer_talk_and_start_over_at_night(serve, visit):
    async with serve(PLACES) as service:
        page = await visit(service)
        await expect(page.locator("#small-talk")).to_be_disabled()
        await drag(page, 90)
        await hears(page, "East Side is")
        await expect(page.locator("#why")).to_contain_text("heard nothing: it is quiet hours")
        await enter(page, "say", "something cheaper")
        await hears(page, "How about")
        await page.get_by_role("button", name="Yes, please").click()
        await hears(page, "Enjoy")
        await expect(page.locator("#why .verdict")).to_contain_text("refused")

        await drag(page, -20)
        await expect(page.locator("#why .vetoes")).to_contain_text("lately refusedEast Side")
        await page.get_by_role("button", name="No, thanks").click()
        await expect(page.locator("#log .badge")).to_have_text(["refused", "refused"])
        decisions = await service.read(Records.recent)
        assert [(each["test"], each["delivery"]) for each in decisions] == [(True, "delivered")] * 2

        await page.uncheck("#waive")
        await page.focus("#marker")
        await page.keyboard.press("ArrowLeft")
        await page.keyboard.press("Enter")
        await hears(page, "Held back: it is quiet hours")
        await page.click("#restart")
        await expect(page.locator("#log")).to_have_text("No decisions.")
        await page.click("#ask")
        await hears(page, "Fancy it?")
        assert [each["test"] for each in await service.read(Records.recent)] == [True]


async def test_help_me_choose_small_talk_and_context(serve, visit):
    async with serve(dialog={"smalltalk": "parrot", "smalltalk_seconds": 60}) as service:
        page = await visit(service)
        await enter(page, "say", "zebras yodel")
        await hears(page, "You said zebras yodel.")
        await page.uncheck("#small-talk")
        await enter(page, "say", "zebras yodel")
        await hears(page, "Sorry, I can't help with that.")
        await page.click("#choose")
        await page.get_by_role("button", name="Not sure").click()
        await expect(page.locator("#messages .user").last).to_have_text("Not sure")
        await expect(page.locator(".replies")).to_have_count(1)

        await enter(page, "context", "hush")
        await hears(page, "Write context as key=value")
        await enter(page, "context", "hush=true, heat=31.5")
        await hears(page, "Stayed silent")
        await expect(page.locator("#why .chips")).to_contain_text("heat: 31.5")
        assert (await service.read(Records.recent))[0]["context"]["hush"] is True


async def test_markup_stays_text_in_every_pane_with_the_default_learner(serve, visit):
    items = [
        {"id": f"{MARKUP}{n}", "name": MARKUP, "category": MARKUP, "keywords": [MARKUP, word]}
        | {"lat": 40.75, "lon": -73.99 + n / 1000}
        for n, word in enumerate(["jazz", "tea", "jazz", "tea"])
    ]
    async with serve(items, learner="bandit") as service:
        page = await visit(service)
        await page.click("#ask")
        await expect(page.locator("#messages .user")).to_have_text("Suggest something")
        await hears(page, MARKUP)
        await page.get_by_role("button", name="Yes, please").click()
        await hears(page, "Learned as accepted.")
        await page.click("#ask")
        for pane in ("#legend", "#log", "#why .verdict", "#why .vetoes", "#why .memories"):
            await expect(page.locator(pane)).to_contain_text(MARKUP)
        await expect(page.locator("#tastes .row").first).to_have_attribute("title", re.compile("90% from"))
        await enter(page, "say", MARKUP)
        await expect(page.locator("#messages .user").last).to_have_text(MARKUP)

        # The marker is put down on the place, and is then moved off it.
        await enter(page, "find", f"{MARKUP}0")
        await expect(page.locator("#log li")).to_have_count(4)
        await drag(page, 100)
        await page.hover("#map canvas")
        await expect(page.locator("#tip strong")).to_have_text(MARKUP)

        await service.backend.submit([Request(MARKUP, [items[0]["id"]], {MARKUP: MARKUP})])
        await enter(page, "filter", MARKUP)
        await expect(page.locator("#log li")).to_have_count(1)
        await page.click("#log button")
        await expect(page.locator("#why .chips")).to_contain_text(f"{MARKUP}: {MARKUP}")
        await expect(page.locator("#tastes-about")).to_contain_text(MARKUP)
        await expect(page.locator("main img, main b, main script")).to_have_count(0)
        with pytest.raises(Exception, match="TrustedHTML"):
            await page.evaluate("document.body.innerHTML = '<b></b>'")


async def test_behind_a_token_with_real_users_and_events_from_elsewhere(serve, visit):
    async with serve(PLACES, token="s3cret", guards=[]) as service:
        await service.backend.submit([Location(f"user {n}", 40.75, -73.99) for n in range(30)])
        await visit(service, service.url.replace("//", "//any:s3cret@"))
        page = await visit(service, http_credentials={"username": "", "password": "s3cret"})
        await expect(page.locator(".rate.silence")).to_contain_text("0%silentof 30 decisions")
        await page.click("#older")
        await expect(page.locator("#log li")).to_have_count(5)
        await page.click("#newest")
        await drag(page, -90)
        await hears(page, "West End is")
        await service.backend.submit([Location(await page.inner_text("#tester"), 40.75, -73.99)])
        await hears(page, "East Side is")
        await page.reload()
        await expect(page.locator("#log .test")).to_have_count(2)
        await expect(page.locator(".rate.silence")).to_contain_text("of 30 decisions")
    await expect(page.locator("#health")).to_have_text("unreachable")
    await drag(page, 50)
    await hears(page, "The service cannot be reached.")


async def test_an_empty_catalog_and_then_a_large_one(serve, visit):
    async with serve(PLACES) as service:
        await service.backend.submit([ItemChange(remove=[place["id"] for place in PLACES])])
        page = await visit(service, viewport={"width": 390, "height": 800})
        await expect(page.locator("#map-note")).to_contain_text("The catalog is empty")
        await drag(page, 50)
        await hears(page, "there was no candidate")
        assert await page.evaluate("document.documentElement.scrollWidth") == 390
        await page.click("#restart")
        await expect(page.locator("#log")).to_have_text("No decisions.")

        grid = [Item(f"p{n}", lat=10 + n // 150 / 2000, lon=20 + n % 150 / 2000) for n in range(22_500)]
        await service.backend.submit([ItemChange(put=grid)])
        async with page.expect_response("**/console/places?*") as arriving:
            await page.reload()
        close = await (await arriving.value).json()
        assert 0 < len(close["places"]) == close["count"] < 1500
        for _ in range(5):
            await page.click("#zoom-out")
        await expect(page.locator("#map-note")).to_contain_text("Showing 1,500 of 22,500 places")
