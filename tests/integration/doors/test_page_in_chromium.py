"""One sitting at the fleet page, since a browser costs more to start than all that follows."""

import os

import pytest
from playwright.async_api import async_playwright, expect

from onelane.handlers.web import readings
from tests.support.browser import NO_NETWORK
from tests.support.world import SHA

HOSTILE = '<img src=x onerror="document.title=1"> & <b>co</b>'
LINKS = "Is it javascript:alert(1), or https://example.invalid/a?"


@pytest.fixture
async def page(chromium, api, monkeypatch):
    monkeypatch.setattr(readings, "_READABLE", _hurried(readings._READABLE))
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=NO_NETWORK)
        page, faults = await browser.new_page(viewport={"width": 360, "height": 740}), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda it: "Policy" in it.text and faults.append(it.text))
        page.on("request", lambda it: it.url.startswith(api.url) or faults.append(it.url))
        yield page
        await browser.close()
        assert not faults


def _hurried(paces):
    return {verb: pace._replace(seconds=0.05) for verb, pace in paces.items()}


async def fits(page):
    return await page.locator("html").evaluate("it => it.scrollWidth <= it.clientWidth")


async def test_a_lead_answers_by_keyboard_on_a_phone_through_a_restart(
    world, api, admin, page, onelane
):
    task = (await api.do("task add", title=HOSTILE + "x" * 100))["id"]
    await api.do("task add", title="Comes after", after=task)
    await api.do("agent heartbeat", agent="w1")
    [lease] = (await api.do("agent fetch", agent="w1"))["assignments"]
    run = {"lease_id": lease["lease_id"]}
    await api.do("lease log", **run, text=f"\x1b[31m{HOSTILE}\n", ends=60)
    await api.do("lease ask", **run, fence=lease["fence"], notes=LINKS)

    link = (await onelane("open", "--print", BROWSER=os.devnull)).out.strip()
    await page.goto(link)
    main, needs = (page.get_by_role("region", name=it) for it in ("Main", "Needs a person"))
    await expect(main).to_contain_text("Main is green")
    assert page.url == f"{api.url}/fleet/"
    await expect(needs.get_by_role("heading", level=3)).to_contain_text(HOSTILE)
    outward = page.locator("a:not([href^='#'])")
    await expect(outward).to_have_attribute("href", "https://example.invalid/a")
    assert await fits(page)

    answer = needs.get_by_role("button", name="Answer")
    await answer.focus()
    await api.do("redmain report", sha=SHA, lane="w1")
    await expect(main).to_contain_text("Main is red")
    await page.keyboard.press("Enter")
    await page.keyboard.type("Half")
    await api.do("redmain green", lane="w1")
    await expect(main).to_contain_text("Main is green")

    await world.stop()
    await expect(page.locator(".lost")).to_contain_text("lost the hub")
    assert "green" not in await page.locator("body").inner_text()
    api.hub = await world.start(ONELANE_LISTEN=api.url)
    await expect(main).to_contain_text("Main is green")
    await page.keyboard.type(", then whole")
    await page.keyboard.press("Control+Enter")
    await expect(needs).to_contain_text("Nothing is waiting")

    await page.locator(".card", has_text="Comes after").press("Enter")
    await page.locator(".card.blocks", has_text=HOSTILE).press("Enter")
    await expect(page.get_by_role("heading", level=1)).to_be_focused()
    await expect(page.locator(".history")).to_contain_text("Half, then whole")
    await api.do("lease log", **run, text="More\n", starts=60, ends=65)
    await expect(page.locator(".log pre")).to_have_text(f"{HOSTILE}\nMore\n")
    assert await fits(page)

    await page.get_by_role("button", name="Stop").click()
    await page.get_by_role("dialog").get_by_role("button", name="Stop").click()
    await expect(page.get_by_role("button", name="Retry")).to_be_visible()

    await page.goto(f"{api.url}/fleet/#")
    await world.own(world.ada)
    await expect(main).to_contain_text("@ada")
    await api.do("agent heartbeat", agent="lander", stages="integrate", lands=True)
    await api.do(
        "redmain checked",
        lane="lander",
        sha=SHA,
        passed=False,
        commits=[{"sha": SHA, "title": "Oops"}],
        last_green="a" * 40,
    )
    await expect(main).to_contain_text("Oops")
    await expect(main.get_by_role("button")).to_have_count(0)
    as_admin = await onelane("open", "--print", BROWSER=os.devnull, ONELANE_TOKEN=admin.token)
    await page.goto(as_admin.out.strip())
    await main.get_by_role("button", name=f"Revert {SHA[:9]}").click()
    await page.get_by_role("dialog").get_by_role("button", name="Revert").click()
    await expect(page.locator("body")).to_contain_text("is reverting")

    await page.get_by_role("button", name="Sign out").click()
    await expect(page.locator("main")).to_contain_text("Run onelane open")
    await page.goto(link)
    await expect(page.locator("main")).to_contain_text("That link has been used")
