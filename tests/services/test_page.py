"""The server's page, in real Chromium."""

import json
import time
from pathlib import Path
from types import SimpleNamespace
from uuid import uuid4

import jwt
import pytest
from endpoint import HANG, Endpoint
from oracle import knowing
from playwright.sync_api import expect, sync_playwright
from services import dev_server, program
from talk import calling, eventually, texts

SECRET = "a secret of thirty-two characters"
OFFLINE = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PATIENCE_MS = 60_000


@pytest.fixture(scope="module")
def browser():
    chromium = program("chromium", "chromium-browser", "google-chrome")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium, args=OFFLINE) as browser:
        yield browser


@pytest.fixture(scope="module")
def server(browser):
    env = {"THREADKEEP_JWT_SECRET": SECRET, "THREADKEEP_TOOLS": "threadkeep:memory_tools"}
    with Endpoint() as endpoint, dev_server(endpoint.env | env) as url:
        endpoint.memory = knowing(replaces=[("Porto", "Graz")]).respond
        yield SimpleNamespace(url=url, endpoint=endpoint)


@pytest.fixture
def page(browser, server):
    """Signed in as a user of the test's own. No script may fail, break the CSP or call another site."""
    with browser.new_context() as context:
        page, faults = context.new_page(), []
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda request: server.url in request.url or faults.append(request.url))
        assert "default-src 'none'" in page.goto(server.url).headers["content-security-policy"]
        enter(page, "API key or JWT", jwt.encode({"sub": uuid4().hex, "exp": time.time() + 3600}, SECRET))
        expect(page.get_by_label("Message")).to_be_focused()
        yield page
    assert faults == []


def enter(page, label, text):
    page.get_by_label(label, exact=True).fill(text)
    page.keyboard.press("Enter")


def say(page, text):
    reports = page.locator(".report").count()
    enter(page, "Message", text)
    expect(page.locator(".report")).to_have_count(reports + 1)
    return page.locator(".said.assistant").last


def click(within, name):
    within.get_by_role("button", name=name, exact=True).click()


def tab_to(page, name):
    for _ in range(30):
        page.keyboard.press("Tab")
        if page.evaluate("document.activeElement.textContent") == name:
            return
    raise AssertionError(f"the keyboard cannot reach {name}")


def test_a_fact_is_stated_corrected_recalled_and_forgotten(page):
    facts = page.locator(".fact")
    expect(say(page, "I live in Porto.")).to_contain_text("Learned I live in Porto")
    expect(facts).to_contain_text(["Just learned"])
    expect(facts.locator("q")).to_contain_text(["I live in Porto"])

    expect(say(page, "I live in Graz.")).to_contain_text("Replaced I live in Porto")
    expect(facts.locator(".text")).to_have_text(["I live in Graz"])
    expect(facts.get_by_label("History")).to_contain_text("Replaced I live in Porto")

    click(page, "New thread")
    reply = say(page, "Where do I live?")
    reply.locator("summary").click()
    expect(reply.get_by_role("listitem").first).to_contain_text("I live in GrazFact · matched by")

    click(facts, "Forget")
    click(page.get_by_role("dialog"), "Cancel")
    click(facts, "Forget")
    click(page.get_by_role("dialog"), "Forget")
    expect(facts).to_have_count(0)
    expect(page.locator(".report")).to_have_count(0)
    enter(page, "Search memory", "Graz Porto")
    expect(page.locator("#count")).to_contain_text("result")
    expect(page.locator("body")).not_to_contain_text("Graz")


def test_the_keyboard_alone_edits_pins_restores_and_exports(page):
    enter(page, "New fact", "Has a cat")
    expect(page.locator(".fact")).to_have_count(1)
    tab_to(page, "Edit")
    page.keyboard.press("Enter")
    page.keyboard.type(" called Miso\n")
    expect(page.get_by_role("button", name="Edit")).to_be_focused()
    expect(page.locator(".fact .text")).to_have_text("Has a cat called Miso")
    tab_to(page, "Pin")
    page.keyboard.press("Enter")
    expect(page.get_by_role("button", name="Unpin")).to_be_focused()
    tab_to(page, "Restore")
    page.keyboard.press("Enter")
    expect(page.locator(".fact .text")).to_have_text("Has a cat")
    tab_to(page, "Export")
    with page.expect_download() as download:
        page.keyboard.press("Enter")
    assert texts(json.loads(Path(download.value.path()).read_text())["facts"]) == ["Has a cat"]


def test_html_stays_text_and_fits_a_phone(page, server, monkeypatch):
    html = f"<img src=x onerror=alert(1)><script>alert(2)</script>{'W' * 80}"
    monkeypatch.setattr(server.endpoint, "reply", lambda _: html)
    page.set_viewport_size({"width": 360, "height": 640})
    expect(say(page, f"My name is {html}").locator(".text")).to_have_text(html)
    assert page.evaluate("log.scrollWidth") <= 360
    click(page, "Memory")
    enter(page, "New fact", html)
    expect(page.locator(".fact .text").first).to_have_text(html)
    expect(page.get_by_label("Message")).to_be_hidden()
    assert page.evaluate("Math.max(facts.scrollWidth, document.documentElement.scrollWidth)") <= 360
    assert page.locator("body img, body script").count() == 0


def test_an_approval_outlasts_a_reload_and_is_answered(page, server, monkeypatch):
    enter(page, "New fact", "Has a cat")
    fact_id = page.locator(".fact").get_attribute("id").removeprefix("fact-")

    def reply(messages):
        return "Done." if messages[-1].type == "tool" else calling("forget", fact_id=fact_id)

    monkeypatch.setattr(server.endpoint, "reply", reply)
    enter(page, "Message", "Tidy up")
    expect(page.get_by_role("group", name="Approval needed")).to_contain_text("Forget for good: Has a cat")
    page.reload()
    click(page, "Approve")
    expect(page.locator(".said.assistant").last).to_contain_text("Done.")
    expect(page.locator(".fact, .approval")).to_have_count(0)


def test_a_reply_that_fails_or_is_stopped_leaves_the_thread_usable(page, server, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(server.endpoint, "reply", lambda _: 400)
        enter(page, "Message", "Hello")
        expect(page.get_by_role("log")).to_contain_text("No reply")
        patch.setattr(server.endpoint, "reply", lambda _: HANG)
        enter(page, "Message", "Anyone there?")
        eventually(lambda: page.wait_for_timeout(20) or "Anyone there?" in str(server.endpoint.requests[-1]))
        click(page, "Stop")
        expect(page.get_by_role("log")).to_contain_text("Stopped.")
    expect(say(page, "I like tea.")).to_contain_text("Noted.")


def test_erasing_and_signing_out(page):
    say(page, "I like tea.")
    click(page, "Erase all")
    click(page.get_by_role("dialog"), "Erase")
    expect(page.locator(".fact, .said")).to_have_count(0)
    click(page, "Sign out")
    enter(page, "API key or JWT", "wrong")
    expect(page.get_by_role("alert")).to_have_text("This API key is not known.")
