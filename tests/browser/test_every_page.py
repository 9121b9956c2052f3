"""What holds for each page, the admin's too. `browsers` fails on a console error or a request to another host."""

import pytest

from tests.browser.axe import faults
from tests.browser.site import running_site
from tests.browser.tour import tour


@pytest.mark.timeout(900)
def test_no_page_breaks_wcag_2_2_aa_in_either_theme_or_on_a_phone(browsers, tmp_path):
    with running_site(tmp_path, "direct") as site:
        found = {path: faults(page) for path, page in tour(site, browsers)}
        browsers.close()
    assert {"/", "/approvals/", "/admin/", "/accounts/login/"} <= found.keys()
    assert not any(found.values()), "\n".join(f"{path} {fault}" for path in found for fault in found[path])
