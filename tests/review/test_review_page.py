"""The review page in Chromium."""

import errno
import shutil
import sys
import threading
from contextlib import ExitStack

import pytest

from surglavi_hf._records import Span
from surglavi_hf._release.reader import open_release
from surglavi_hf._release.review_folder import Flag, read_review, review_folder_of, save_flags
from surglavi_hf._review.app import Site
from surglavi_hf._review.desk import Desk
from surglavi_hf._review.server import open_server
from tests.support.inputs import STEPS, add_video, steady_cues
from tests.support.review_command import running_review

playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
expect = playwright.expect
expect.set_options(timeout=15_000)
_BROWSERS = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
CHROMIUM = next(filter(None, map(shutil.which, _BROWSERS)), None)
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="Chromium is not installed")

MARKUP = "<img src=x> The duct is <b>clipped</b> & cut."


@pytest.fixture(scope="module")
def browser():
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=CHROMIUM)


@pytest.fixture
def open_page(browser):
    """A script error, or a request to anywhere else, fails the test."""
    faults = []

    def run(address):
        page = stack.enter_context(browser.new_page())
        page.on("pageerror", faults.append)
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda r: r.url.startswith((address, "blob:", "data:")) or faults.append(r.url))
        page.goto(address)
        press(page)
        return page

    with ExitStack() as stack:
        yield run
    assert not faults


@pytest.fixture
def visit(open_page):
    """Serves a release from this process and opens its page."""

    def run(release, **places):
        server = stack.enter_context(open_server(Site(release, **places), 0))
        threading.Thread(target=server.serve_forever, daemon=True).start()
        stack.callback(server.shutdown)
        return open_page(f"http://127.0.0.1:{server.port}/")

    with ExitStack() as stack:
        yield run


def press(page, *keys):
    for key in keys:
        page.keyboard.press(key)
    expect(page.locator("body")).to_have_attribute("aria-busy", "false")


def test_decisions_from_the_keyboard_reach_the_next_build(visit, cli, tmp_path):
    add_video(tmp_path / "videos", "a.avi", 30, steady_cues(30), codec="mpeg4", options={"b": "1M"}, sound=True)
    command = "build", "windows", tmp_path / "videos", "--out", tmp_path / "out", "--workers", 1
    assert cli(*command).status == 0
    page = visit(tmp_path / "out")
    expect(page.locator("#frames img")).to_have_count(5)
    expect(page.locator("#timeline button")).to_have_count(4)

    expect(page.locator("video")).to_have_js_property("readyState", 4)
    page.locator("#position").fill("13800")
    press(page, " ")
    expect(page.locator("#clock")).to_have_text("0:15")  # it has played over the join of two parts, at 14.4 s
    expect(page.locator("video")).to_have_js_property("paused", True)
    assert page.evaluate("document.querySelector('video').webkitAudioDecodedByteCount") > 0

    press(page, "r", "2", "2", "e")
    page.locator("#draft").fill(MARKUP)
    press(page, "Enter", "3")
    expect(page.locator("#caption")).to_have_text(MARKUP)
    press(page, "a", "r", "z")
    expect(page.locator("#status")).to_contain_text("Not reviewed yet")
    expect(page.locator("#list li").nth(1)).to_contain_text(MARKUP)

    assert cli(*command).status == 0
    rows = [
        (row["id"], row["t_start"], row["t_end"]) for row in open_release(tmp_path / "out").rows("windows", "train")
    ]
    assert rows == [
        ("a:window:5000-20000", 6, 19.5),
        ("a:window:10000-25000", 10, 25),
        ("a:window:15000-30000", 15, 30),
    ]
    page.reload()
    press(page)
    press(page, "ArrowUp")
    expect(page.locator("#caption")).to_have_text(MARKUP)
    expect(page.locator("#original")).to_contain_text(STEPS[1])
    page.locator("#timeline button.rejected").click()
    page.get_by_role("button", name="Restore").click()
    expect(page.locator("#tally")).to_contain_text("4 of 4 clips")


def test_search_and_a_sample_without_the_videos(visit, beta_release):
    page = visit(beta_release)
    expect(page.locator(".track > span")).to_have_text(["Phase", "Step", "Task", ""])
    expect(page.get_by_role("link", name="Watch on YouTube")).to_be_visible()
    press(page, "/")
    page.keyboard.type("organ 3,")  # its r and a are not decisions
    expect(page.locator("#list li")).to_have_count(1)
    page.click("#clear-filters")
    page.select_option("[name=reason]", "not_surgical")
    expect(page.locator("#status")).to_contain_text("the picture is not surgical")
    assert not review_folder_of(beta_release).exists()

    page.click("#tab-sample")
    page.fill("#sample-size", "4")
    page.click("#draw")
    press(page)
    expect(page.locator("#list li")).to_have_count(4)
    press(page, "a", "r", "a", "a")
    expect(page.locator("#sample-result")).to_contain_text(
        "75.0% accepted without an edit (95% interval 30.1% to 95.4%)"
    )
    page.fill("#start", "soon")
    press(page, "Enter")
    expect(page.get_by_role("alert")).to_contain_text("Write a time")


def test_a_filter_that_is_set_while_the_page_is_busy_is_kept(visit, beta_release, monkeypatch):
    page, answering, refresh = visit(beta_release), threading.Lock(), Desk.refresh

    def wait_and_refresh(desk):
        with answering:
            refresh(desk)

    monkeypatch.setattr(Desk, "refresh", wait_and_refresh)
    with answering:
        page.reload()
        page.fill("[name=words]", "organ 3,")
    expect(page.locator("#list li")).to_have_count(1)

    with answering:
        page.click("#list li")
        page.click("#clear-filters")
        page.select_option("[name=reason]", "not_surgical")
    expect(page.locator("#status")).to_contain_text("the picture is not surgical")
    expect(page.locator("[name=words]")).to_have_value("")


def test_keys_that_wait_behind_a_failed_save_are_dropped(visit, beta_release, monkeypatch):
    page, keys_pressed, decide = visit(beta_release), threading.Event(), Desk.decide

    # The server holds the save, since `page.route` can return before it is in force and let a request through.
    def fail_once(desk, change):
        monkeypatch.setattr(Desk, "decide", decide)
        keys_pressed.wait()
        raise OSError(errno.ENOSPC, "No space left on device", "decisions")

    monkeypatch.setattr(Desk, "decide", fail_once)
    page.keyboard.press("a")
    page.keyboard.press("r")  # meant for the next clip
    keys_pressed.set()
    press(page)
    expect(page.get_by_role("alert")).to_contain_text("No space left on device")
    assert not review_folder_of(beta_release).exists()

    press(page, "a")
    expect(page.get_by_role("alert")).to_be_hidden()
    expect(page.locator("#tally")).to_contain_text("1 accepted, 0 rejected")


@pytest.mark.skipif(sys.platform == "win32", reason="the command is started with a signal handler")
def test_the_page_says_when_the_command_has_stopped(open_page, beta_release):
    with running_review(beta_release) as (_, address):
        page = open_page(address)
    press(page, "a")
    expect(page.get_by_role("alert")).to_contain_text("That was not saved. The review program has stopped.")


def test_privacy_flags_are_settled(visit, windows_release, clinic_source):
    flags = [
        Flag(id="title", video="a", kind="name", place="details", text="Jane <i>Doe</i>"),
        Flag(id="text", video="b", kind="overlay", place="picture", spans=[Span(0, 9000)], box=(0, 0, 0.5, 0.2)),
    ]
    page = visit(windows_release, videos=clinic_source)
    expect(page.locator("#open-flags")).to_be_hidden()
    save_flags(review_folder_of(windows_release), flags)
    page.evaluate("window.dispatchEvent(new Event('focus'))")  # back from the terminal, after a build
    expect(page.locator("#status")).to_contain_text("has a privacy flag")
    expect(page.locator("#row-flags")).to_contain_text("Jane <i>Doe</i>")
    page.locator("#row-flags").get_by_role("button", name="Confirm").click()
    expect(page.locator("#open-flags")).to_have_text("1")
    page.click("#tab-flags")
    expect(page.locator("#frames .box")).to_have_count(4)
    press(page, "c")
    expect(page.locator("#open-flags")).to_be_hidden()
    assert read_review(review_folder_of(windows_release)).flags == {"title": "confirmed", "text": "cleared"}
