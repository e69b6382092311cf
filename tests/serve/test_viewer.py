import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import expect, sync_playwright

from swarms_ray.testing import Call, Failure, Reply
from tests.serve.client import KEY
from tests.support import require

MARKUP = '<img src=x onerror="document.title=1"> <script>document.title=2</script> ![a](/x.png)'

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser():
    chromium = require(shutil.which("chromium"), "Chromium is not installed.")
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium) as it,
    ):
        yield it


@pytest.fixture
def page(browser, url, server):
    """It fails the test if it throws, or loads anything but the server's own files and routes."""
    page, faults, requests = browser.new_page(), [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    page.close()
    assert faults == []
    own = (f"{url}/viewer/", f"{url}/v1/")
    assert [each for each in requests if not each.startswith(own)] == [f"{url}/"]


def start(page, swarm, task):
    page.get_by_role("combobox", name="Swarm", exact=True).select_option(swarm)
    page.get_by_label("Task").fill(task)
    page.get_by_role("button", name="Start").click()


def test_a_run_is_started_watched_and_approved(page, url, server, gate):
    steps = iter(
        [
            Failure(500, "A hiccup.", retry_after=0.01),
            Reply("Passing you on.", [Call("transfer_to_refunds")]),
            Reply(calls=[Call("refund", {"order": "seen-in-a-browser"})]),
        ]
    )
    server.script = lambda _: next(steps, None) or gate.passed("It is **paid** back.")
    page.goto(f"{url}/#key={KEY}")
    start(page, "shop", "I want my money back.")
    expect(page.locator(".decision")).to_contain_text("seen-in-a-browser")
    assert KEY not in page.url
    page.get_by_role("button", name="Approve").click()
    expect(page.locator("#timeline .bar.model.live")).to_have_count(1)
    expect(page.locator("#run-status")).to_have_text("running")
    gate.set()
    expect(page.locator("#outcome strong")).to_have_text("paid")
    expect(page.locator(".lane .name")).to_have_text(["shop", "Refunds"])
    for mark in "retry", "handoff", "approval":
        expect(page.locator(f"#timeline .mark.{mark}")).to_have_count(1)
    # The resumed run told its first steps again, and they are shown and counted once.
    expect(page.locator("#activity").get_by_text("Passing you on.")).to_have_count(1)
    expect(page.locator("#totals dd").last).to_have_text("$0.0600")
    expect(page.locator(".spent")).to_have_text(["15 tokens · $0.0200", "30 tokens · $0.0400"])


def test_a_past_run_is_browsed_and_its_text_stays_text(page, url, api, server):
    server.script = [Reply(MARKUP, [Call("look_up", {"order": MARKUP})]), MARKUP]
    api.start("shop", MARKUP)
    page.goto(url)
    page.get_by_label("API key").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("does not accept")
    page.get_by_label("API key").fill(KEY)
    page.keyboard.press("Enter")
    page.locator("nav a").first.click()
    expect(page.locator("#outcome .prose")).to_have_text(MARKUP)
    expect(page.locator("#activity .result")).to_contain_text(MARKUP)
    assert page.locator("main img, main script, main a, nav img").count() == 0
    assert page.title() == "swarms-ray"


def refunds(*orders):
    return Reply(calls=[Call("refund", {"order": order}) for order in orders])


@contextmanager
def events_held_back(page):
    """The page first draws the run as it is stored, and again once its events have come."""
    held = []
    page.route("**/events", lambda route: held.append(route), times=1)
    yield
    while not held:
        page.wait_for_timeout(10)
    held[0].continue_()


def after_its_events(page):
    """The page lists the runs when it has drawn the last of them."""
    expect(page.locator("#activity li").first).to_be_visible()
    with page.expect_response("**/v1/runs?*"):
        pass


def test_a_reason_being_typed_outlasts_a_redraw(page, url, api, server):
    server.script = [Reply(calls=[Call("transfer_to_refunds")]), refunds("x"), "Sorry."]
    with events_held_back(page):
        page.goto(f"{url}/#key={KEY}&run={api.start('shop')['id']}")
        page.get_by_label("Reason").fill("Not ")
    after_its_events(page)
    page.keyboard.type("ours.")
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#outcome")).to_contain_text("Sorry.")
    assert server.requests[-1].last == "Not ours."


def test_a_reason_outlasts_the_decisions_on_other_calls(page, url, api, server):
    calls = refunds("first", "second", "third")
    server.script = [Reply(calls=[Call("transfer_to_refunds")]), calls, "Sorry."]
    run = api.start("shop")
    page.goto(f"{url}/#key={KEY}&run={run['id']}")
    cards = page.locator(".decision")
    cards.filter(has_text="third").get_by_label("Reason").fill("Not ours.")
    cards.filter(has_text="first").get_by_role("button", name="Reject").click()
    expect(cards).to_have_count(2)
    [second] = [each["id"] for each in run["interruptions"] if "second" in each["arguments"]]
    api.post(f"/v1/runs/{run['id']}/reject", json={"call": second}).raise_for_status()
    expect(cards).to_have_count(1)
    page.get_by_role("button", name="Reject").click()
    expect(page.locator("#outcome")).to_contain_text("Sorry.")
    assert server.requests[-1].last == "Not ours."


@pytest.mark.parametrize("part", ["#outcome p", "#run-task", "#run-id", "#totals dd >> nth=-1"])
def test_a_selection_outlasts_a_redraw(page, url, api, server, part):
    server.script = ["Here it is."]
    with events_held_back(page):
        page.goto(f"{url}/#key={KEY}&run={api.start('shop')['id']}")
        expect(page.locator("#outcome")).to_contain_text("Here it is.")
        page.locator(part).select_text()
    after_its_events(page)
    assert page.evaluate("getSelection().toString()") == page.locator(part).inner_text()


def test_the_list_keeps_the_focus_as_runs_come_and_end(page, url, api, server, gate):
    server.script = lambda _: gate.passed("Done.")
    run = api.start("Agent", background=True)
    page.goto(f"{url}/#key={KEY}")
    link = page.locator(f"nav a[href$='{run['id']}']")
    link.focus()
    gate.set()
    api.start("Agent", "A later one.")
    expect(page.locator("nav a").first).to_contain_text("A later one.")
    expect(link.locator(".status")).to_have_text("done")
    expect(link).to_be_focused()
