"""The browsers of one test, and all that went wrong in them."""

import re
import signal
import warnings
from contextlib import contextmanager
from urllib.parse import urlsplit

from tests.browser.pages import sign_in, visit

DESKTOP = {"viewport": {"width": 1280, "height": 800}, "reduced_motion": "reduce"}
WATCH = """
addEventListener("securitypolicyviolation", (event) => console.error("CSP", event.violatedDirective, event.blockedURI));
addEventListener("htmx:ws:after:message:incoming", () => (document.documentElement.dataset.live = "yes"));
addEventListener("htmx:ws:close", () => delete document.documentElement.dataset.live);

// Stands in for a screen reader. It takes what is announced out of the page, where tests would find that text twice.
window.heard = [];
addEventListener("DOMContentLoaded", () => {
  const region = document.querySelector("#announcer[aria-live=polite]");
  if (!region) return;
  new MutationObserver(() => {
    heard.push(...[...region.children].map((words) => words.textContent));
    region.replaceChildren();
  }).observe(region, { childList: true });
});
"""


class Browsers:
    def __init__(self, chromium):
        self._chromium = chromium
        self._contexts, self._heard = [], []
        # htmx says this when a page is left while its socket connects. Chromium itself reports a socket that fails.
        self._expected = ["htmx:ws:error"]

    def open(self, url, **options):
        """A blank page in a new browser, which takes paths as relative to `url`."""
        context = self._chromium.new_context(base_url=url, **{**DESKTOP, **options})
        self._contexts.append(context)
        context.set_default_timeout(20_000)
        context.add_init_script(WATCH)
        context.on("console", lambda message: message.type == "error" and self._heard.append(message.text))
        context.on("weberror", lambda error: self._heard.append(str(error.error)))
        context.on("request", self._check_host)
        return context.new_page()

    def signed_in(self, site, username, path="/", **options):
        page = self.open(site.url, **options)
        page.context.add_cookies(site.cookies.get(username, []))
        # An earlier test may have signed out of the session that was kept.
        if page.request.get("/accounts/", max_redirects=0).status != 200:
            page.context.clear_cookies()
            page.goto("/accounts/login/")
            sign_in(page, username)
            page.wait_for_url("/")
            site.cookies[username] = page.context.cookies()
        return visit(page, path)

    def expect_error(self, pattern):
        """Chromium logs each refused request and lost socket as an error, also those that a test causes."""
        self._expected.append(pattern)

    @property
    def problems(self):
        return [text for text in self._heard if not any(re.search(pattern, text) for pattern in self._expected)]

    def close(self, seconds=20):
        """Playwright would wait for ever. A browser that does not close says nothing about the product."""
        for context in self._contexts:
            try:
                with _at_most(seconds):
                    context.close()
            except TimeoutError:
                warnings.warn(f"Chromium did not close a context in {seconds} s", stacklevel=1)

    def _check_host(self, request):
        if urlsplit(request.url).hostname != "127.0.0.1":
            self._heard.append(f"The page asked for {request.url}")


@contextmanager
def _at_most(seconds):
    """Borrows pytest-timeout's alarm, and gives it back with the time that it had left."""

    def ring(*_):
        raise TimeoutError

    left, _ = signal.setitimer(signal.ITIMER_REAL, seconds)
    handler = signal.signal(signal.SIGALRM, ring)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_REAL, left)
        signal.signal(signal.SIGALRM, handler)
