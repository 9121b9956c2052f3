import pytest
from django.test import Client

from chatapp.lib.environment import oidc_settings
from chatapp.operations.doctor import configuration
from tests.accounts.acts import who

pytestmark = pytest.mark.django_db
ORIGIN = "https://sayso.example.com"


@pytest.fixture
def sign_on(outside, settings):
    """`sign_on(issuer)` goes there and back. Returns whether that signed in, and the doctor's verdict."""
    settings.PUBLIC_URL = ORIGIN
    client = outside.register(f"{ORIGIN}/accounts/sso/callback/")
    outside.describe("1", preferred_username="desk")

    def go(issuer):
        outside.appear_as(issuer)
        settings.OIDC = oidc_settings(outside.environment(**client, issuer=issuer, domains="*"))
        browser = Client()
        if (page := browser.get("/accounts/sso/")["Location"]).startswith(issuer):
            browser.get(outside.answer(page.replace(issuer, outside.url), sub="1").removeprefix(ORIGIN))
        return who(browser) is not None, next(configuration.sign_on()).level

    return go


@pytest.mark.parametrize("variable", [None, "SSL_CERT_FILE"])
def test_a_provider_under_a_private_ca_signs_people_on_once_that_is_trusted(sign_on, outside, secure, trust, variable):
    issuer = f"https://127.0.0.1:{secure(outside.port)}"
    assert sign_on(issuer) == (False, "FAULT")
    trust(variable)
    assert sign_on(issuer) == (True, "ok")


def test_sign_on_goes_through_the_proxy_unless_it_is_on_loopback(sign_on, outside, company):
    assert (sign_on(outside.url), company.proxy.asked) == ((True, "ok"), [])
    company.publish("id.test", outside.port)
    assert (sign_on("https://id.test"), set(company.proxy.asked)) == ((True, "ok"), {"id.test:443"})
