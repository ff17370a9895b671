"""A real Chromium, for tests of pages. tests/conftest.py makes these fixtures available."""

import os
import shutil
from pathlib import Path

import pytest

# The browser should talk to the page under test and to nobody else.
_QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-first-run",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
]


def launch_chromium(playwright):
    """The system's Chromium, else Playwright's own, else None."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    path = path or playwright.chromium.executable_path
    if not Path(path).exists():
        return None
    return playwright.chromium.launch(executable_path=path, args=_QUIET)


# One a file: while Playwright is open its event loop runs, and Dagster cannot run its own.
@pytest.fixture(scope="module")
def browser():
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = launch_chromium(playwright)
        if chromium is None:
            stop = pytest.fail if os.environ.get("CI") == "true" else pytest.skip
            stop("Chromium is absent; install it, or run `playwright install chromium`")
        yield chromium
        chromium.close()


@pytest.fixture
def page(browser):
    """A tab. A script error or a breach of the content security policy fails the test."""
    tab, faults = browser.new_page(), []
    tab.on("pageerror", lambda error: faults.append(str(error)))
    tab.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    yield tab
    tab.close()
    assert faults == []
