"""Claims as Microsoft Entra ID sends them, and secrets as providers make them."""

import base64
from dataclasses import replace
from urllib.parse import unquote_plus

import pytest
import requests

from chatapp.accounts.identities import Identity
from chatapp.lib.environment import oidc_settings
from tests.accounts import test_sso
from tests.accounts.acts import who
from tests.accounts.test_sso import LEAST, groups

pytestmark = pytest.mark.django_db
sign_on, local = test_sso.sign_on, test_sso.local
ADDRESS = "local@example.com"
OVERAGE = {"_claim_names": {"groups": "src1"}, "_claim_sources": {"src1": {"endpoint": "https://graph.test/groups"}}}


def test_a_verified_domain_leads_to_the_account_with_that_address(sign_on, local):
    assert who(sign_on(email=ADDRESS, xms_edov=False)[0]) is None
    assert who(sign_on(email=ADDRESS, xms_edov=True)[0]) == local
    assert who(sign_on("2", email="new@example.com", xms_edov=True)[0]).email == "new@example.com"


@pytest.mark.parametrize(
    ("id_token", "userinfo", "is_verified"),
    [
        ({"xms_edov": True}, {"email": ADDRESS}, True),  # Entra's userinfo has the address and no word on it
        ({"xms_edov": "1"}, {"email": "Local@example.com"}, True),
        ({"email_verified": "True"}, {"email": ADDRESS}, True),
        ({"xms_edov": "0"}, {"email": ADDRESS}, False),
        ({"xms_edov": True}, {"email": "other@example.com"}, False),
        ({"xms_edov": True, "email_verified": False}, {}, False),
        ({"xms_edov": True}, {"email": ADDRESS, "email_verified": False}, False),
        ({}, {"xms_edov": True}, False),
    ],
)
def test_an_address_is_verified_only_by_an_answer_that_names_it(id_token, userinfo, is_verified):
    identity = Identity.read(oidc_settings(LEAST), {"sub": "1", "email": ADDRESS, **id_token}, {"sub": "1", **userinfo})
    assert identity.is_verified == is_verified


@pytest.mark.parametrize("marker", [OVERAGE, {"hasgroups": True}])
def test_groups_that_were_left_out_for_their_number_are_named_as_the_cause(sign_on, settings, marker, caplog):
    assert groups(who(sign_on(groups=["finance-team"])[0])) == ["Finance"]
    browser, page = sign_on(**marker)
    assert (groups(who(browser)), "too many groups" in page.text, "too many groups" in caplog.text) == ([], True, True)
    settings.OIDC = replace(settings.OIDC, required_group="staff")
    browser, page = sign_on(**marker)
    assert (who(browser), "too many groups" in page.text, "is not in the group" in page.text) == (None, True, False)


@pytest.mark.parametrize("changes", [{"groups_claim": "roles"}, {"groups": ()}])
def test_groups_that_sayso_does_not_read_are_not_missed(sign_on, settings, changes):
    settings.OIDC = replace(settings.OIDC, **changes)
    browser, page = sign_on(**OVERAGE)
    assert (who(browser) is not None, "too many groups" in page.text) == (True, False)


def test_a_secret_is_form_encoded_in_the_basic_header(sign_on, settings, monkeypatch):
    settings.OIDC = replace(settings.OIDC, client_secret="a+b%2Fc: ü~")
    sent, send = [], requests.adapters.HTTPAdapter.send

    def keep(adapter, request, **options):
        sent.append(request.headers.get("Authorization", ""))
        return send(adapter, request, **options)

    monkeypatch.setattr(requests.adapters.HTTPAdapter, "send", keep)
    sign_on()
    [pair] = [base64.b64decode(each[6:]).decode("latin-1") for each in sent if each.startswith("Basic ")]
    assert list(map(unquote_plus, pair.split(":"))) == [settings.OIDC.client_id, "a+b%2Fc: ü~"]
