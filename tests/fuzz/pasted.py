"""A pasted text is refused in words or gives drafts, and a secret in it does not come back."""

import base64
import json
import re
import shlex
from contextlib import contextmanager
from urllib.parse import quote

from chatapp.accounts.models import User
from chatapp.lib.errors import Refused
from chatapp.servers import importing
from chatapp.servers.importing import install
from chatapp.servers.models.servers import validate_label
from chatapp.web.views.imports import DraftForm, Row
from tests.fuzz.inputs import Choices, as_text, noise
from tests.servers.test_pasted import KINDS, URL

SECRET, TYPED = "Zq7hush4f9a1c", "Zq7typed4f9a"
BUILT = b"\1"  # An input that begins with this describes a config, and any other is the text itself.
KEYS = "mcpServers servers tools remotes url command args env headers inputs variables name value type transport"
WORDS = [
    *KEYS.split(),
    *["allowed_tools", "server_url", "server_label", "disabled", "default", "choices", "extensions", "mcp-remote"],
    *["${KEY}", "${A:-b}", "{{K}}", "<key>", "[API KEY]", "$KEY", "%KEY%", "sk-...", "Bearer ", "your-", "https://"],
    *["\n", "\n  ", "- ", ": ", "```\n", "\\\n", "/*", "*/", "//", " # ", "&a ", "*a", "!!", "? ", "<<: ", "---\n"],
    *["“", "”", "\\ud800", "\\0", "0x", "1e999", "NaN", "[::1]", ":99999", "xn--", "@", "..", "%00", "\u2028", "\x85"],
    *[*"{}[]\"'`,=( a.", " -H ", " -e ", " -- ", " --url ", "npx ", "claude mcp add ", URL, SECRET, '"a":', "> "],
]
SEEDS = [
    *KINDS.values(),
    *(text.replace("${KEY}", SECRET) for text in KINDS.values() if "${KEY}" in text),
    f"See https://a.example, or use {URL}?apiKey=API_KEY.",
    '{"inputs": [{"id": "k", "default": "a", "options": [1]}], "servers": {"a": {"url": "https://${input:k}/mcp"}}}',
    *noise(20, 40, BUILT),
]


@contextmanager
def prepared():
    global owner
    owner = User.objects.create(username="desk")
    yield


def check(data):
    if data.startswith(BUILT):
        check_built(Choices(data[1:]))
    else:
        check_text(as_text(data))


def read(text):
    try:
        return importing.read(text)
    except Refused as refusal:
        assert SECRET not in str(refusal), "a refusal quotes the text"
        return None


def check_text(text):
    """Returns what the preview shows."""
    reading = read(text)
    if "\r" not in text and "\n" in text and text.strip():
        assert read(text.replace("\n", "\r\n")) == reading, "line ends change the reading"
    if reading is None:
        return ""
    assert not any(SECRET in each.reason for each in reading.skipped), "a reason quotes the text"
    assert len({draft.label for draft in reading.drafts}) == len(reading.drafts), "two drafts have one label"
    shown, filled = [each.name for each in reading.skipped], {}
    for draft in reading.drafts:
        validate_label(draft.label)
        filled[draft.label] = install.Choice(values={need.name: TYPED for need in draft.needs if need.is_secret})
        shown += [f"{need.name} {need.description}" for need in draft.needs]
    for choices in [{}, filled] if reading.drafts else []:
        for candidate in install.plan(reading.drafts, choices, owner):
            row = Row(DraftForm(candidate.draft, {}), candidate)
            shown += [row.address, *row.facts, candidate.draft.label, candidate.draft.description]
            shown += [candidate.refusal, candidate.label_refusal, *candidate.warnings, *candidate.notes]
    preview = "\n".join(map(str, shown))
    assert TYPED in text or TYPED not in preview, "a typed secret is shown"
    assert "\0" not in preview and preview.encode(errors="replace").decode() == preview, "the preview cannot be sent"
    return preview


def check_built(choices):
    """The secret is in a place where people put one, and the config is in one of the dialects of the manual."""
    secret = SECRET + choices.text([*"-_./+=:~!*&#%;,|@?^", "a", "B", "9", "$$"], 4)
    secret = re.sub(r"[^!-~]|[<>{}\[\]]", "", secret)  # Brackets would make a placeholder.
    header, value = choices.one_of([("Authorization", f"Bearer {secret}"), ("X-Api-Key", secret)])
    entry = {"url": URL, "headers": {header: value}}
    words = [URL, "--header", f"{header}: {value}"]
    dialects = [
        json.dumps({"mcpServers": {"wiki": entry}}, indent=choices.one_of([None, 2, "\t"])),
        json.dumps({"mcpServers": {"wiki": {"command": "npx", "args": ["mcp-remote", *words]}}}),
        json.dumps({"type": "mcp", "server_label": "wiki", "server_url": URL, "headers": {header: value}}),
        f"[mcp_servers.wiki]\nurl = '{URL}'\nhttp_headers = {{ {header} = {json.dumps(value)} }}",
        f"extensions:\n  wiki:\n    uri: {URL}\n    headers:\n      {header}: {json.dumps(value)}",
        f"claude mcp add -t http wiki {shlex.join(words)}",
        f"claude mcp add-json wiki {shlex.quote(json.dumps(entry))}",
        f"npx mcp-remote {shlex.join(words)}",
        f"vscode:mcp/install?{quote(json.dumps({'name': 'wiki', **entry}))}",
        f"cursor://anysphere.cursor-deeplink/mcp/install?config={base64.b64encode(json.dumps(entry).encode()).decode()}",
    ]
    frame = choices.one_of(["{}", "```\n{}\n```", "# Wiki\n\nUse this:\n\n~~~json\n{}\n~~~\n\nThat is all.", "\n{}\n"])
    text = frame.format(choices.one_of(dialects))
    reading = read(text)
    assert reading and [each.filled({}) for each in reading.drafts] == [(URL, {header: value})], f"misread: {text}"
    local = {"command": choices.one_of(["npx", f"API_KEY={secret} npx"]), "env": {"API_KEY": secret}}
    in_address = choices.one_of([f"{URL}?api_key={quote(secret)}", f"https://desk:{quote(secret, '')}@a.example/mcp"])
    text = choices.one_of([text, text, text, json.dumps(local), in_address, json.dumps({"url": in_address})])
    # A copy that stops early or has lost a sign is the usual accident.
    at = choices.below(1000) % (len(text) + 1)
    text = choices.one_of([text, text[:at], text[:at] + text[at + 1 :]])
    assert SECRET.lower() not in check_text(text).lower(), f"a pasted secret is shown: {text}"
