"""Chromium, and the product for it to visit. Package scope: Playwright's event loop would break later ORM tests."""

import shutil
from contextlib import ExitStack
from functools import cache, partial

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.browser.browsers import Browsers
from tests.browser.site import running_site

WHOLE_BROWSERS = ["chromium", "chromium-browser", "google-chrome"]
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]

expect.set_options(timeout=20_000)


@pytest.fixture(scope="package")
def launch():
    """`launch(*programs)` starts the first of them that is on the path."""

    def start(*programs):
        path = next(filter(None, map(shutil.which, programs)), None)
        if not path:
            pytest.skip("There is no Chromium on PATH")
        return playwright.chromium.launch(executable_path=path, args=[*QUIET, "--disable-gpu"])

    with sync_playwright() as playwright:
        yield start


@pytest.fixture(scope="package")
def chromium(launch):
    """The whole browser draws a toolbar for each context, which makes a context cost four times the shell's."""
    with launch("chromium-headless-shell", *WHOLE_BROWSERS) as browser:
        yield browser


@pytest.fixture
def whole_chromium(launch):
    with launch(*WHOLE_BROWSERS) as browser:
        yield browser


@pytest.fixture(scope="package")
def sites(chromium, tmp_path_factory):
    """Starting the product takes seconds, so there is one for each mode, started when a test first needs it."""
    with ExitStack() as stack:
        yield cache(lambda mode: stack.enter_context(running_site(tmp_path_factory.mktemp(mode), mode)))


@pytest.fixture
def site(sites, request):
    """In direct mode, unless the test is marked `in_both_modes`. It has no script and nothing waiting."""
    site = sites(getattr(request, "param", "direct"))
    yield site
    site.tidy()


@pytest.fixture
def browsers(chromium, request):
    """Fails the test on a console error, an uncaught exception, a CSP violation or a request to another host."""
    if "whole_chromium" in request.fixturenames:
        chromium = request.getfixturevalue("whole_chromium")
    browsers = Browsers(chromium)
    yield browsers
    browsers.close()
    assert browsers.problems == []


@pytest.fixture
def page_for(site, browsers):
    """`page_for(username, path)` is a live page in a browser of its own. Keywords go to Playwright's `new_context`."""
    return partial(browsers.signed_in, site)


@pytest.fixture
def support(page_for):
    """At a new chat."""
    return page_for("support")


@pytest.fixture
def finance(page_for):
    """`finance-1`, at the queue."""
    return page_for("finance-1", "/approvals/")
