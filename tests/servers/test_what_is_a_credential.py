"""A credential is removed from results and blocks a call that names it, so a setting must not be taken for one."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from chatapp.servers.models import Server
from tests.fakes.provider import Tool, Use
from tests.fakes.raw_mcp import RawServer

ADDRESS, RANDOM = "https://wiki.example/mcp", "q7Lx2Vb9Tz4Kd8Wm"
SETTINGS = {
    "X-User-Email": "desk@example.com",
    "X-Auth-Email": "desk@example.com",
    "X-On-Behalf-Of": "support.desk.2@mail.example.com",
    "X-Project-Key": "PAYMENTS",
    "JIRA_DEFAULT_PROJECT_KEY": "PAYMENTS",
    "X-Atlassian-Jira-Project-Key": "PAYMENTS",
    "X-Issue-Key": "PAY-1042",
    "OAUTH_TOKEN_URL": "https://login.example/oauth2/token",
    "SSH_KEY_PATH": "/etc/keys/deploy.pem",
    "X-Location": "australia-southeast1",
    "spaceKey": "team-handbook",
    "X-Author": "Support desk",
    "X-Bypass-Cache": "always",
    "X-Auth-Type": "oauth2",
    "X-Max-Tokens": "100000",
    "X-Queue": "CUSTOMER_SUPPORT",
    "X-Department": "customer-support-emea",
    "X-Timezone": "America/Argentina/Buenos_Aires",
    "X-Jira-Url": "https://desk-7f3a9c2e1b.example.com/jira",
    "X-Account-Id": "0b9f6c1e-1111-4222-8333-abcdefabcdef",
    "X-Api-Version": "2026-01-01-preview",
}
CREDENTIALS = {
    "X-Api-Key": "PAYMENTS",
    "apikey": "walnuts",
    "X-Project-Key": RANDOM,
    "X-Project-Api-Key": "PAYMENTS",
    "X-Password": "desk@example.com",
    "PGPASSWORD": "walnuts",
    "X-Session-Id": "walnuts",
    "X-GitHub-PAT": "walnuts",
    "code": "walnuts",
    "X-Access": RANDOM,
    "X-Service-Account": f"Bearer {RANDOM}",
    "X-Client-Id": f"sk_live_{RANDOM}",
    "X-Account-Id": f"sk_live_{RANDOM}",
    "X-App-Id": RANDOM,
    "X-Account": RANDOM,
    "X-Team-Key": "hunter2",
    "X-Site-Key": "walnuts",
    "X-Space-Key": "qwhzkdlpxm",
    "X-Org-Key": "qwhzkdlpxmrtvbn",
    "X-Protection-Bypass": "walnuts",
    "X-User": "desk:walnut-river",
    "X-Hook": f"https://{RANDOM.lower()}.example/",
    "X-Door": "walnut-river-lamp",
    "X-Gate": "walnut-river-lamp-window",
    "X-Shared": "the-shared-secret",
    "X-Token-Type": RANDOM,
    "X-Database-Url": "postgres://shop:walnuts@db.example/shop",
    "X-Webhook-Url": f"https://hooks.example/{RANDOM}",
}


def places(name, value):
    return Server(url=ADDRESS, headers={name: value}), Server(url=f"{ADDRESS}?{name}={value}")


@pytest.mark.parametrize(("name", "value"), SETTINGS.items())
def test_a_setting_is_no_credential(name, value):
    for server in (*places(name, value), Server(env={name: value})):
        assert not any(secret and secret in value for secret in server.secrets)


@pytest.mark.parametrize(("name", "value"), CREDENTIALS.items())
def test_a_credential_is_known_in_a_header_and_hidden_in_an_address(name, value):
    in_header, in_address = places(name, value)
    assert (value in in_header.secrets, value in in_address.secrets) == (True, True)
    assert in_address.shown_url == f"{ADDRESS}?{name}=•••"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *((name, "walnuts") for name in ("SSHPASS", "SMTPPASS", "REDISPASS", "APIKEYPROD", "KEYSTOREPIN")),
        *((name, RANDOM) for name in ("SECRET_PATH", "TOKEN_FILE", "AUTH_MODE", "AUTH_EMAIL", "KEYCLOAK_ADMIN")),
        ("SAS_TOKEN_URL", f"https://files.example/c?sv=1&sig={RANDOM}"),
        ("SECRET_WEBHOOK_URL", f"https://hooks.example/{RANDOM}"),
        ("SECRET_URL", "https://hooks.example/walnuts"),
        ("DB_CONFIG", '{"url":"postgres://shop:walnuts@db/shop"}'),
        ("DATABASES", "main=postgres://shop:walnuts@db/shop"),
    ],
)
def test_a_credential_is_known_in_the_environment(name, value):
    assert value in Server(env={name: value}).secrets


def test_a_passphrase_in_a_path_is_a_credential():
    server = Server(url="https://wiki.example/walnut-river-lamp-2024/mcp")
    assert "walnut-river-lamp-2024" in server.secrets


@given(st.sampled_from(["X-Project-Key", "X-Anything", "k"]), st.randoms(use_true_random=False), st.uuids(version=4))
def test_a_random_value_is_a_credential_under_any_name_that_is_not_a_settings(name, random, uuid):
    for value in (str(uuid), f"sk_{RANDOM}{random.getrandbits(64):x}"):
        assert all(value in server.secrets for server in places(name, value))


def test_a_call_may_name_a_setting_but_not_a_credential(direct):
    headers = {"X-User-Email": "desk@example.com", "X-Project-Key": "PAYMENTS", "X-Api-Key": RANDOM}
    tools = [{"name": "find", "inputSchema": {"properties": {"text": {}}}}]
    with RawServer({None: {"tools": tools}}, {"content": " ".join(headers.values())}) as raw:
        rules = [{"name": "jira", "server": "jira", "effect": "allow"}]
        direct.declare(servers=[{"label": "jira", "url": raw.url, "headers": headers}], rules=rules)
        direct.provider.script(Use(*(Tool("jira", "find", {"text": text}) for text in headers.values())))
        calls = direct.support.ask(servers=["jira"])["calls"]
    assert ([call["state"] for call in calls], len(raw.calls)) == (["succeeded", "succeeded", "blocked"], 2)
    assert calls[0]["result"] == "desk@example.com PAYMENTS [secret]"
