"""The tests' own browsers."""

import signal

import pytest

from tests.browser.browsers import Browsers


def test_a_browser_that_never_closes_is_a_warning_and_the_others_still_close(chromium):
    browsers = Browsers(chromium)
    stuck, other = browsers.open(None), browsers.open(None)
    stuck.context.close = lambda: stuck.evaluate("new Promise((resolve) => (window.never = resolve))")
    handler = signal.getsignal(signal.SIGALRM)
    with pytest.warns(UserWarning, match="did not close"):
        browsers.close(seconds=3)
    assert other.context.is_closed()
    assert signal.getsignal(signal.SIGALRM) is handler
    assert signal.getitimer(signal.ITIMER_REAL)[0] > 0
    stuck.close()
