"""`onelane sandbox`, run as a user runs it. One process serves the whole file."""

import os
import re
import signal
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
import requests
from playwright.async_api import async_playwright, expect

from onelane.sandbox.hubs import ONELANE, clean_environment
from tests.support.browser import NO_NETWORK

HOSTILE = '<img src=x onerror="document.title=1"> & <b>co</b>'


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("sandbox")


@pytest.fixture(scope="module")
def url(folder):
    """When the file is done, Ctrl-C must leave no process and no file behind."""
    with _own_group(
        [*ONELANE, "sandbox"], clean_environment() | {"TMPDIR": str(folder)}
    ) as process:
        process.stdout.readline()
        yield re.search(r"http://\S+/", process.stdout.readline())[0]
        os.killpg(process.pid, signal.SIGINT)
        last_words = process.communicate(timeout=60)[0]
        assert last_words.endswith("Stopped. Nothing was kept.\n")
        assert "Traceback" not in last_words
        assert process.returncode == 0
        assert not list(folder.iterdir())
        with pytest.raises(ProcessLookupError):
            os.killpg(process.pid, 0)


@contextmanager
def _own_group(command, environment):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen(command, env=environment, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


@pytest.fixture
async def page(chromium, url):
    expect.set_options(timeout=30_000)
    async with async_playwright() as playwright:
        browser = await playwright.chromium.launch(executable_path=chromium, args=NO_NETWORK)
        page = await browser.new_page(viewport={"width": 1280, "height": 800})
        faults = []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("request", lambda it: it.url.startswith(url) or faults.append(it.url))
        await page.goto(url)
        yield page
        await browser.close()
        assert not faults


def button(where, name):
    return where.get_by_role("button", name=name, exact=True)


async def become(page, who):
    await page.locator(f"[name=who][value={who}]").check()


async def send(page, line):
    await page.get_by_label("Message", exact=True).fill(line)
    await page.keyboard.press("Enter")


async def test_a_sentence_in_a_channel_ends_as_a_commit_on_main(page, folder):
    thread, request = page.locator("#thread"), "please add gift cards to the checkout"
    card = thread.locator("article", has_text="→ integrate")
    await become(page, "member")
    await page.get_by_role("tab", name="shop").click()
    await send(page, f"@smith {request}")
    await page.locator("#shop article", has_text=request).locator(".replies").click()
    await button(thread, "Add as a task").click()
    await expect(thread).to_contain_text("or behind a flag?")
    await page.get_by_label("Reply", exact=True).fill("Behind a flag, for now")
    await page.keyboard.press("Enter")

    approval = thread.locator("article", has_text="needs approval")
    await expect(approval).to_contain_text("Review: approved by")
    await expect(approval).to_contain_text("1 file changed")
    await expect(approval).to_contain_text("Verify: passed")
    [origin] = folder.glob("onelane-*/shop.git")
    before = _git(origin, "rev-parse", "main")
    await button(approval, "Approve landing").click()
    await expect(card).to_contain_text("Landed")

    assert _git(origin, "rev-parse", "main^") == before
    await expect(card).to_contain_text(f"as {_git(origin, 'rev-parse', 'main')[:12]}")
    assert "Behind a flag, for now" in _git(origin, "show", "main")
    await expect(thread.get_by_role("button", name="Approve landing")).to_have_count(0)


def _git(repository, *arguments):
    command = ["git", "--git-dir", repository, *arguments]
    return subprocess.check_output(command, env=clean_environment(), text=True).strip()


async def test_a_newcomer_sees_a_red_main_through_and_gives_a_worker_a_task(page):
    await expect(page.locator("header")).to_contain_text("This is not Slack")
    await _red_main(page, page.locator("#channel"))
    await _task(page, page.locator("#home"), page.locator("#modal"))


async def _red_main(page, channel):
    await button(page, "Break main").click()
    await become(page, "member")
    await button(channel, "I'll take it").first.click()  # either seat's card may be the one
    await expect(channel).to_contain_text("state: claimed")
    ours = await page.locator("[name=seat]:checked").input_value()
    other = "clara" if ours == "smith" else "smith"
    await expect(channel).to_contain_text("you own")
    await button(page, "Open fix PR").click()
    await page.get_by_role("button", name="pr 2").click()

    await become(page, "bot")
    await expect(channel).not_to_contain_text("you own")
    await page.locator("[name=seat][value=smith]").check()
    await send(page, "/redmain status")
    await expect(page.locator("#problem")).to_contain_text("Try: @smith redmain status")
    await page.locator(f"[name=seat][value={other}]").check()
    await page.get_by_role("button", name=f"@{other} redmain report").click()
    await channel.locator("article", has_text=f"@{other} redmain").locator(".replies").click()
    await expect(page.locator("#thread")).to_contain_text("already assigned to")
    await button(page, "Close the thread").click()
    await page.locator("[name=seat][value=smith]").check()

    await become(page, "admin")
    await expect(
        button(page.locator(".pull", has_text=re.compile("^#2 ")), "Merge")
    ).to_be_enabled()
    await expect(
        button(page.locator(".pull", has_text=re.compile("^#1 ")), "Merge")
    ).to_be_disabled()
    await button(page.locator(".pull", has_text=re.compile("^#2 ")), "Merge").click()
    await expect(channel).to_contain_text("Time to an owner")
    await expect(channel).to_contain_text("state: released")


async def _task(page, home, modal):
    await page.locator("[name=seat][value=clara]").check()
    await page.get_by_role("tab", name="Direct messages").click()
    await send(page, f"allocate add {HOSTILE} --needs gpu")
    await expect(page.locator("#direct article:has(.badge)").last).to_contain_text("<b>co</b>")
    await page.get_by_role("tab", name="Home").click()
    await expect(home).to_contain_text("<b>co</b>")
    await expect(home).to_contain_text("clara-coder")
    await button(home, "Add a task").click()
    await button(modal, "Add").click()
    await expect(modal.locator(".field", has_text="Title")).to_contain_text("This is required")
    await modal.get_by_label("Title").fill("Build gift cards")
    await modal.get_by_label("Needs").fill("python")
    await modal.get_by_label("Waits for").fill("img")
    for _ in ("choose it", "take it off"):
        await modal.get_by_role("button", name="<b>co</b>").click()
    await button(modal, "Add").click()
    await expect(modal).to_contain_text("clara-coder has been working on it")
    await button(modal, "Close").click()
    await expect(modal).to_be_hidden()
    assert await page.locator("img").count() == 0
    assert await page.title() == "Onelane sandbox"


@pytest.fixture
def web():
    with requests.Session() as session:
        session.trust_env = False
        yield session


@pytest.mark.parametrize(
    "headers", [{"Origin": "http://other.test"}, {"Origin": "null"}, {"Host": "other.test"}]
)
def test_other_origins_and_host_names_are_refused(url, web, headers):
    action = {"do": "say", "who": "admin", "seat": "smith", "text": "let me in"}
    assert web.post(f"{url}act", json=action, headers=headers).status_code == 403
    assert web.get(f"{url}state?who=admin&seat=smith", headers=headers).status_code == 403
    assert "let me in" not in web.get(f"{url}state?who=admin&seat=smith").text


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ({"do": "say", "text": "/nothing"}, "Try /redmain"),
        ({"do": "say", "text": "/redmain", "who": "outsider"}, "Use a mention"),
        ({"do": "say", "text": "hi", "seat": "nobody"}, "smith and clara"),
        ({"do": "click", "where": "1.0", "action": "x"}, "no longer on the screen"),
        ({"do": "submit", "values": {}, "who": "bystander"}, "form is closed"),
        ({"do": "home", "who": "bot"}, "It uses mentions"),
        ({"do": "merge", "number": 99}, "not open"),
        ({"do": "dance"}, "dance"),
    ],
)
def test_what_cannot_be_done_is_explained(url, web, action, words):
    response = web.post(f"{url}act", json={"who": "admin", "seat": "smith"} | action)
    assert response.status_code == 400
    assert words in response.json()["error"]


def test_a_taken_port_is_refused_with_the_mend():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        command = [*ONELANE, "sandbox", "--port", str(taken.getsockname()[1])]
        ran = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert ran.returncode == 1
    assert "Choose another" in ran.stderr
