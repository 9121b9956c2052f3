import pytest

pytest.register_assert_rewrite("tests.browser.pages", "tests.browser.site")
