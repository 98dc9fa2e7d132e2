import os
import shutil

import pytest

from harness.store import Store
from tests.harness.viewer.example import small_ablation, small_campaign
from tests.harness.viewer.hostile import hostile_campaign
from tests.harness.viewer.serving import CHROMIUM_FLAGS, serving


@pytest.fixture
def store(tmp_path):
    with Store(tmp_path / "results.db", create=True) as store:
        small_campaign(store)
        yield store


@pytest.fixture
def url(store):
    with serving(store) as url:
        yield url


@pytest.fixture(scope="session")
def shared_store(tmp_path_factory):
    """For tests that change nothing. Campaign 1 is the small one, 2 the hostile one, and 3 an ablation."""
    with Store(tmp_path_factory.mktemp("shared") / "results.db", create=True) as store:
        small_campaign(store)
        hostile_campaign(store)
        small_ablation(store)
        yield store


@pytest.fixture(scope="session")
def shared_url(shared_store):
    with serving(shared_store) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session, since Playwright keeps an event loop running in this thread."""
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on PATH.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=CHROMIUM_FLAGS)


@pytest.fixture
def page(browser):
    """Fails the test on any script error, refused load or dialog."""
    page, trouble = browser.new_page(), []
    page.on("pageerror", trouble.append)
    page.on("dialog", lambda dialog: (trouble.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: message.type == "error" and trouble.append(message.text))
    yield page
    page.close()
    assert not trouble
