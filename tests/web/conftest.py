import contextlib
import subprocess
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.agents.conftest import claude, codex
from tests.support.pages import Served

__all__ = ["claude", "codex"]

PATIENCE_MS = 60_000


@pytest.fixture
def serve(home):
    with contextlib.ExitStack() as stack:
        yield lambda *arguments, **more: stack.enter_context(
            contextlib.closing(Served(home, *arguments, **more))
        )


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Not for the whole session, since Playwright keeps an event loop running that other tests would trip over."""
    found = subprocess.run(
        [Path(__file__).parents[2] / "scripts/find-browser"], capture_output=True, text=True
    )
    if found.returncode:
        pytest.skip("no Chromium or Chrome is on the PATH; scripts/install-browser tries to get one")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        env = {"HOME": str(tmp_path_factory.mktemp("browser")), "PATH": "/usr/bin:/bin"}
        yield playwright.chromium.launch(
            executable_path=found.stdout.strip(), env=env, timeout=2 * PATIENCE_MS
        )


@pytest.fixture
def browse(browser, serve):
    """Opens a page of the project. No page may raise an error, break its policy or ask another host for anything."""
    faults, contexts = [], []

    def open_page(path="", served=None, **options):
        served = served or serve()
        contexts.append(browser.new_context(**options))
        page = contexts[-1].new_page()
        page.set_default_timeout(PATIENCE_MS)
        page.on("pageerror", faults.append)
        page.on("dialog", faults.append)
        page.on("console", lambda message: "Content Security" in message.text and faults.append(message.text))
        page.on(
            "request", lambda request: request.url.startswith(served.origin) or faults.append(request.url)
        )
        page.served, page.go = served, lambda path: page.goto(served.origin + served.base + path)
        page.goto(served.url)
        page.go(path)
        return page

    yield open_page
    for each in contexts:
        each.close()
    assert faults == []
