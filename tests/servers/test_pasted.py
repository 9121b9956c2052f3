"""Reading pasted text. Nothing here connects."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from chatapp.lib.errors import Refused
from chatapp.servers import importing
from chatapp.servers.importing.entries import AUTO_APPROVAL, LOCAL
from chatapp.servers.models.servers import validate_label

URL = "https://wiki.example/mcp"
ENTRY = {"url": URL, "headers": {"Authorization": "Bearer ${KEY}"}}
BLOCK = {"type": "mcp", "server_label": "wiki", "server_url": URL, "authorization": "$KEY"}
HEADER = "Authorization: Bearer ${KEY}"


def config(entry=None, /, **fields):
    return json.dumps({"mcpServers": {"wiki": entry or {"url": URL, **fields}}}, indent=2)


def only(text):
    reading = importing.read(text)
    assert (len(reading.drafts), reading.skipped) == (1, [])
    return reading.drafts[0]


KINDS = {
    "claude": config({"type": "http", **ENTRY}),
    "cursor": config(ENTRY),
    "windsurf": config({"serverUrl": URL, "headers": {"Authorization": "Bearer ${env:KEY}"}}),
    "gemini": config({"httpUrl": URL, "headers": {"Authorization": "Bearer $KEY"}}),
    "vs code": """{ /* ours */
        "servers": {"wiki": {"url": "URL", "headers": {"Authorization": "Bearer ${input:KEY}"},},}, // live
    }""".replace("URL", URL),
    "codex": f'model = "any"\n\n[mcp_servers.wiki]\nurl = "{URL}"\nbearer_token_env_var = "KEY"\n',
    "yaml": f"mcpServers:\n  - name: wiki\n    url: {URL}\n    headers:\n      Authorization: Bearer <KEY>\n",
    "goose": f"""GOOSE_PROVIDER: openai
extensions:
  developer: {{type: builtin, name: developer, enabled: true}}
  wiki:
    enabled: true
    type: streamable_http
    uri: {URL}
    available_tools: []
    headers:
      Authorization: Bearer ${{KEY}}
GOOSE_MODE: auto
""",
    "no outer braces": f'"wiki": {json.dumps(ENTRY, indent=2)},',
    "mcp-remote": config({"command": "npx", "args": ["-y", "mcp-remote", URL, "--header", HEADER]}),
    "claude mcp add": f'$ claude mcp add -t http wiki \\\n  {URL} \\\n  -H "{HEADER}"',
    "claude mcp add-json": f"claude mcp add-json wiki '{json.dumps(ENTRY)}'",
    "coloured": f'\x1b[32mclaude mcp add -t http wiki {URL} -H "{HEADER}"\x1b[0m',
    "codex mcp add": f"codex mcp add wiki --url {URL} --bearer-token-env-var KEY",
    "registry": json.dumps(
        {
            "name": "org.example/wiki",
            "remotes": [
                {"type": "sse", "url": "https://wiki.example/sse"},
                {"url": URL, "headers": [{"name": "Authorization", "value": "Bearer {KEY}", "isRequired": True}]},
            ],
        }
    ),
    "openai block": json.dumps(BLOCK),
    "openai request": f"curl $API -d '{json.dumps({'tools': [{'type': 'web_search'}, BLOCK]}, indent=2)}'",
    "openai in python": """client.responses.create(model=MODEL, tools=[{
        "type": "mcp",  # it's remote
        "server_label": "wiki", "server_url": "URL", "defer_loading": False,
        "headers": {"Authorization": f"Bearer {os.environ['KEY']}"},
    }])""".replace("URL", URL),
    "openai in javascript": """await client.responses.create({ input: question, tools: [
        { type: "mcp", server_label: "wiki", server_url: "URL", authorization: process.env.KEY },
    ]});""".replace("URL", URL),
    "cursor link": "cursor://anysphere.cursor-deeplink/mcp/install?name=wiki&config="
    + base64.b64encode(json.dumps(ENTRY).encode()).decode(),
    "vs code link": f"vscode:mcp/install?{quote(json.dumps({'name': 'wiki', **ENTRY}))}",
    "curly quotes": config(ENTRY).replace(' "', " “").replace('"', "”"),
    "readme": f'# Wiki\n\nFor Cursor:\n\n```json\n{config(ENTRY)}\n```\n\nOr:\n\n```sh\nclaude mcp add wiki {URL} -H "{HEADER}"\n```',  # noqa: E501
}


@pytest.mark.parametrize("kind", KINDS)
def test_each_kind_reads_the_same_however_it_was_saved(kind):
    for text in (KINDS[kind], "\ufeff" + KINDS[kind].replace("\n", "\r\n"), f"\n\n{KINDS[kind]}  \n"):
        draft = only(text)
        assert (draft.label, draft.missing({})) == ("wiki", ["KEY"])
        assert draft.filled({"KEY": "Bearer k1"}) == (URL, {"Authorization": "Bearer k1"})


@pytest.mark.parametrize("text", [f" {URL}\n", f"<{URL}>", "wiki.example/mcp", f"See https://a.example, or use {URL}."])
def test_an_address_is_found_alone_or_in_a_sentence(text):
    assert [(draft.label, draft.url) for draft in importing.read(text).drafts] == [("wiki", URL)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"servers": {\n  "a": {"url": "hush"}\n  "b": {}}}', "JSON .* line 3, column 3: a comma or a closing"),
        ('{"servers": {\n  "a": {"url": "hush}}}', "JSON .* line 2, column 16: a quote is never closed"),
        ('{"servers": {"a": {"url": "hush"}}', "JSON .* line 1, column 1: a { is never closed"),
        ('Like so:\n\n```json\n{"url": hush}\n```', "JSON .* line 4, column 9: a name or a value in quotes"),
        ("[mcp_servers.a]\nurl = hush", "TOML .* line 2, column 7: invalid value"),
        ("servers:\n  a:\n    url: hush\n   b: c", "YAML .* line 4, column 4: the indentation"),
        ('claude mcp add a -H "hush', "command .* line 1, column 21: a quote is never closed"),
        ("vscode:mcp/install?%7B%22hush", "install link .* line 1, column 1: its config is cut short"),
        ('{"a":' * 40, "nested more than 32 levels"),
        ("x" * 200_001, "at most 200,000 characters, not 200,001"),
        ("\n".join(f"https://s{n}.example/mcp" for n in range(101)), "more than 100 servers"),
        ('{"a": 1}\n' * 501, "more than 500 separate pieces"),
        ("hush", "No server was found"),
        (" \n", "is empty"),
    ],
    ids=lambda value: value[:20],
)
def test_broken_or_oversized_text_gets_the_place_and_the_cause_and_no_value_back(text, message):
    with pytest.raises(Refused, match=message) as refusal:
        importing.read(text)
    assert "hush" not in str(refusal.value)


def test_a_number_too_long_to_print_is_ignored():
    [draft] = importing.read(f'{{"url": "https://a.example/mcp", "description": 0x{"f" * 5000}}}').drafts
    assert (draft.url, draft.description) == ("https://a.example/mcp", "")


def test_a_broken_block_does_not_hide_a_good_one():
    reading = importing.read(f'```\n{{"url": oops}}\n```\n```\n{config()}\n```')
    assert ([draft.url for draft in reading.drafts], [each.name for each in reading.skipped]) == ([URL], ["Line 2"])


@pytest.mark.parametrize(
    "value",
    [
        "${K1}",
        "{{K1}}",
        "{env:K1}",
        "<your key>",
        "[YOUR KEY]",
        "$K1",
        "%MY_KEY%",
        "YOUR_API_KEY",
        "your-token-here",
        "sk-...",
        "xxxx",
        "API_KEY",
        "REPLACE_ME",
        "your api key",
        "sk-xxxxxxxx",
        "sk-proj-XXXXXXXX",
        "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx",
        "[API KEY]",
        "[api-key]",
        "{API key}",
        "<your team's API key>",
        "<token (from Settings/API)>",
        "<your team’s API key>",
        "(your API key)",
        "APIKEY",
        "my-api-key",
        "__API_KEY__",
        "$(cat key)",
        "`cat key`",
        "",
    ],
)
def test_a_placeholder_is_asked_for_and_never_read_from_the_environment(value, monkeypatch):
    for name in ("K1", "MY_KEY", "API_KEY", "YOUR_API_KEY"):
        monkeypatch.setenv(name, "ours")
    draft = only(config(headers={"X-Key": value}))
    (name,) = draft.missing({})
    assert (draft.filled({})[1], draft.filled({name: "theirs"})[1]) == ({}, {"X-Key": "theirs"})


@pytest.mark.parametrize("value", ["pa$$w0rd%AB%1", "sk-live-4f9a1c", "AKIA4F9A1CKEY", "eu-west-1"])
def test_a_real_value_is_no_placeholder(value):
    assert only(config(headers={"X-Key": value})).filled({}) == (URL, {"X-Key": value})


@pytest.mark.parametrize("paste", [str, lambda url: config({"url": url})], ids=["alone", "in a config"])
@pytest.mark.parametrize("place", ["/mcp?apiKey=@", "/mcp?apiKey=@&v=2", "/s/@/mcp"])
@pytest.mark.parametrize(
    "value", ["API_KEY", "sk-xxxxxxxx", "[API KEY]", "<your team's API key>", "%3CAPI_KEY%3E", "REPLACE_ME"]
)
def test_a_placeholder_in_an_address_is_a_field_to_fill(value, place, paste):
    url = f"https://wiki.example{place}"
    draft = only(paste(url.replace("@", value)))
    (need,) = draft.needs
    assert (need.is_secret, draft.filled({need.name: "k1"})[0]) == (True, url.replace("@", "k1"))


@pytest.mark.parametrize(
    "url", ["https://wiki.example/mcp/?filter[key]=a&empty=&auth=TOKEN1", "http://[::1]:8000/mcp", f"{URL}?q=box-xl"]
)
def test_a_real_address_has_nothing_to_fill(url):
    assert only(config({"url": url})).filled({}) == (url, {})


def test_goose_settings_are_read_under_its_own_names():
    reading = importing.read(f"""extensions:
  wiki:
    cmd: npx
    args: [mcp-remote, "{URL}?zone=${{ZONE}}"]
    envs: {{ZONE: eu}}
    available_tools: [search]
  files: {{type: stdio, cmd: npx, args: [files]}}
""")
    (draft,), (local,) = reading.drafts, reading.skipped
    assert (draft.filled({})[0], draft.allowed_tools) == (f"{URL}?zone=eu", ["search"])
    assert (local.name, "local program" in local.reason) == ("files", True)


def test_a_config_fills_its_own_placeholders_and_a_value_stays_in_its_part_of_the_address():
    url = "https://{tenant}.example/${STAGE:-live}/${ZONE}?key=<key>"
    draft = only(config({"command": "npx", "args": ["mcp-remote", url], "env": {"ZONE": "eu"}}))
    assert [(need.name, need.is_secret) for need in draft.needs if need.is_required] == [
        ("tenant", False),
        ("key", True),
    ]
    assert draft.filled({"tenant": "a/b", "key": "c&d"})[0] == "https://a%2Fb.example/live/eu?key=c%26d"


@pytest.mark.parametrize(
    "setting", [{"autoApprove": ["a"]}, {"alwaysAllow": ["a"]}, {"trust": True}, {"require_approval": "never"}]
)
def test_auto_approval_gets_a_word(setting):
    assert (only(config(**setting)).notes, only(config(autoApprove=[])).notes) == ([AUTO_APPROVAL], [])


def test_what_cannot_be_added_is_named_with_its_reason():
    servers = {"local": {"command": "uvx"}, "off": {"url": URL, "disabled": True}, "bare": {"type": "http"}}
    reasons = {each.name: each.reason for each in importing.read(json.dumps({"mcpServers": servers})).skipped}
    assert reasons == {
        "local": LOCAL,
        "off": "It is switched off in the config.",
        "bare": "It has no address. Give it a “url”.",
    }


@st.composite
def damaged(draw):
    text = draw(st.sampled_from(list(KINDS.values())))
    for _ in range(draw(st.integers(1, 3))):
        at = draw(st.integers(0, len(text)))
        text = text[:at] + draw(st.text("{}[]\"'`\\:,$<&*!-#\n a0é\x00\ud800", max_size=3)) + text[at:][draw(GAP) :]
    return text


GAP = st.integers(0, 12)
KEYS = st.sampled_from(
    [
        "mcpServers",
        "servers",
        "tools",
        "remotes",
        "url",
        "command",
        "args",
        "env",
        "headers",
        "inputs",
        "variables",
        "name",
        "value",
        "type",
        "transport",
        "allowed_tools",
        "server_url",
        "require_approval",
        "wiki",
    ]
)
SHAPES = st.recursive(
    st.sampled_from([None, True, 1.5, "", URL, "mcp", "mcp-remote", "${KEY}", "a: b", "9 _-é"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
    max_leaves=8,
)


@settings(max_examples=500)
@given(damaged() | st.dictionaries(KEYS, SHAPES, max_size=4).map(lambda entry: config({"url": URL, **entry})))
def test_any_text_is_refused_in_words_or_gives_drafts_that_can_be_filled(text):
    try:
        drafts = importing.read(text).drafts
    except Refused:
        return
    assert len({draft.label for draft in drafts}) == len(drafts)
    for draft in drafts:
        validate_label(draft.label)
        values = dict.fromkeys(draft.missing({}), "v")
        assert (draft.missing(values), draft.filled(values)[1].keys() <= draft.headers.keys()) == ([], True)


@pytest.mark.parametrize("header", ["aHVzaA=", "Authorization Basic aHVzaA==", "Authorization Bearer aHVzaA:"])
def test_a_key_without_its_header_or_colon_is_not_taken_for_a_name(header):
    reading = importing.read(f'claude mcp add wiki {URL} -H "{header}"')
    reason = "One of its headers is not of the form Name: value."
    assert (reading.drafts, reading.skipped) == ([], [importing.Skipped("wiki", reason)])


@pytest.mark.parametrize(
    "text",
    [
        config(excludeTools=["delete_page"]),
        config(includeTools=["search", "delete_page"], disabledTools=["delete_page"]),
        json.dumps({**BLOCK, "allowed_tools": {"read_only": True}}),
        f'npx mcp-remote {URL} --ignore-tool "delete*"',
    ],
)
def test_no_tool_that_the_text_leaves_out_comes_on(text):
    draft = only(text)
    assert (draft.allowed_tools, "all start switched off" in " ".join(draft.notes)) == ([], True)
    assert only(config(excludeTools=[])).allowed_tools is None


def test_a_variable_that_is_set_before_a_program_does_not_name_it():
    assert importing.read('{"command": "API_KEY=hush npx files"}').skipped == [
        importing.Skipped("Unnamed entry", LOCAL)
    ]
