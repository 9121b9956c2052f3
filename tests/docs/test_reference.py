"""What the manual lists is what the code has."""

import re
import tomllib
from dataclasses import MISSING, fields
from importlib import import_module
from pkgutil import resolve_name

import pytest
from django.core.management import get_commands, load_command_class

from chatapp.calls.models import Call
from chatapp.chats.options import Options
from chatapp.lib.environment import Oidc
from chatapp.operations.config import declaration
from chatapp.providers.kinds import ABILITIES
from tests.api.document import operations_in
from tests.docs.manual import PAGES, ROOT, quoted, table, text

LIMITS = {
    "A message": "chats.actions:LONGEST_MESSAGE",
    "Instructions, with an assistant's examples": "chats.actions:LONGEST_INSTRUCTIONS",
    "A reason or note": "calls.review.actions:LONGEST_REASON",
    "Calls decided in one action": "calls.review.bulk:MOST_CALLS",
    "A rule's stages": "policy.models:MOST_STAGES",
    "A comment": "calls.review.comments:LONGEST",
    "Comments on a call, from each side": "calls.review.comments:MOST_FROM_A_SIDE",
    "A preview": "calls.previews.reading:SECONDS",
    "A server's previews": "policy.previews:MOST_PREVIEWS",
    "An attached file": "chats.attachments:LARGEST",
    "Files on a message": "chats.attachments:MOST_PER_MESSAGE",
    "An attached file's text": "chats.models:Attachment.LONGEST_TEXT",
    "Reading a document or a HEIC photo": "lib.documents.reader:SECONDS",
    "Images and PDFs in a request": "chats.attachments:MOST_VISUAL_BYTES",
    "Unsent files, for each person": "chats.attachments:MOST_DRAFTS",
    "Files for the code interpreter": "engine.request.containers:MOST_FILES",
    "Files that it made in one response": "engine.response.generated_files:MOST_FILES",
    "A call's arguments": "servers.schemas.arguments:LONGEST",
    "A server's reply": "servers.mcp.wire:LARGEST_REPLY",
    "A result's text": "servers.mcp.results:LONGEST_RESULT",
    "Files in a result": "servers.mcp.content:MOST_FILES",
    "A server's tools": "servers.mcp.client:MOST_TOOLS",
    "A server's prompts or resources": "servers.offers:MOST_OFFERS",
    "A server's questions in one call": "calls.sending.questions:MOST_QUESTIONS",
    "A person's [sessions](servers.md#sessions) with servers": "servers.kept_sessions:MOST_FOR_ONE_PERSON",
    "Sessions with servers, in all": "servers.kept_sessions:MOST_IN_ALL",
    "Sessions with local servers, in all": "servers.kept_sessions:MOST_PROGRAMS",
    "A model's response": "engine.response.streaming:LONGEST_ANSWER",
    "Personal servers": "servers.actions:MOST_PERSONAL_SERVERS",
    "SQL that a rule reads": "policy.sql:LONGEST",
    "Paths that a rule reads at once": "policy.paths:MOST_PATHS",
    "Personal rules": "policy.actions:MOST_PERSONAL_RULES",
    "A person's assistants": "chats.assistants.actions:MOST_ASSISTANTS",
    "A person's API tokens": "accounts.tokens:MOST_TOKENS",
    "An agent's open calls": "gateway.limits:MOST_OPEN",
    "An agent's calls and waits under way, in each process": "gateway.limits:MOST_HELD",
    "People and groups that share a chat": "chats.history.actions:MOST_SHARES",
    "Lines that a local server writes for one call": "servers.mcp.wire:MOST_LINES",
    "Any reply from a provider, once unpacked": "providers.client:LARGEST_REPLY",
    "A request that uploads files": "operations.server.request_limits:LARGEST_UPLOAD",
    "Chunks of one request": "operations.server.request_limits:MOST_PIECES",
    "Request bodies that one process holds at once": "operations.server.request_limits:MOST_HELD",
    "Requests of over 1 MB that one process works on at once": "web.handler:LARGE_AT_ONCE",
    "What a page sends on its websocket": "operations.server.request_limits:MOST_FROM_A_PAGE",
    "A person's event streams, in each process": "live.places:MOST_STREAMS",
    "A person's open pages, in each process": "live.places:MOST_SOCKETS",
    "An `apply` file": "operations.config.declaration:LARGEST_FILE",
}
WHOLE = "\n".join(map(text, PAGES))


def column(page, *heads, index=0):
    return {name for row in table(page, *heads) for name in quoted(row[index])}


def test_every_setting_is_listed_and_no_other_is_named():
    source = "\n".join(file.read_text() for file in ROOT.glob("chatapp/**/*.py"))
    read = set(re.findall(r'"(SAYSO_[A-Z_]*[A-Z]|OPENAI_[A-Z_]+|DATABASE_URL|REDIS_URL)"', source))
    for_agents = {"SAYSO_TOKEN"}  # which the snippets for clients read, and Sayso does not
    assert column("configuration.md", "Variable") == read - for_agents
    sign_on = {f"SAYSO_OIDC_{field.name.upper()}" for field in fields(Oidc)}
    assert {f"SAYSO_OIDC_{name}" for name in column("people.md", "`SAYSO_OIDC_` and")} == sign_on
    for_tests = {"SAYSO_RECORDINGS", "SAYSO_TEST_DATABASE"}
    assert set(re.findall(r"SAYSO_[A-Z_]*[A-Z]\b", WHOLE)) - read - sign_on - for_agents == for_tests


def test_the_defaults_are_the_settings_own():
    product = import_module("chatapp.settings")  # pytest-django changes some of the live ones
    given = {name.strip("`"): quoted(default) for name, default, _ in table("configuration.md", "Variable")}
    exact = {name: default[0] for name, default in given.items() if default}
    for name in ("SAYSO_DATA_DIR", "SAYSO_ACCESS_LOG"):  # their defaults depend on something else
        del exact[name]
    for name, default in exact.items():
        value = getattr(product, {"SAYSO_LANGUAGE": "LANGUAGE_CODE"}.get(name, name.removeprefix("SAYSO_")))
        assert str(value).lower().removesuffix(".0") == default, name

    sign_on = {
        row[0].strip("`").lower(): row[1].strip("`") for row in table("people.md", "`SAYSO_OIDC_` and") if row[1]
    }
    assert sign_on == {field.name: field.default for field in fields(Oidc) if field.default not in (MISSING, "", ())}


def test_every_command_is_listed_and_each_that_is_shown_exists_with_its_options():
    commands = get_commands()
    listed = {usage.split()[1] for usage in column("configuration.md", "Command")}
    assert listed == {name for name, app in commands.items() if app.startswith("chatapp")}

    # A path can come before the program. With only a slash, it is the command in Slack.
    for name, rest in re.findall(r"(?m)(?:^|[`(]|[\w.]/|=\S+ )sayso ([a-z0-9]+)([^`#)\n]*)", WHOLE):
        parser = load_command_class(commands[name], name).create_parser("sayso", name)
        if subcommands := parser._subparsers and parser._subparsers._group_actions[0].choices:
            parser = parser if rest == " ..." else subcommands[rest.split()[0]]
        assert set(re.findall(r"--[\w-]+", rest)) <= parser._option_string_actions.keys(), name + rest


@pytest.mark.parametrize("section", declaration.Declaration.model_fields)
def test_the_keys_of_the_apply_file_are_listed(section):
    [keys] = [keys for name, keys in table("configuration.md", "Section") if quoted(name) == [section]]
    entry = getattr(declaration, "ControlsEntry" if section == "controls" else f"{section[:-1].title()}Entry")
    assert {*quoted(keys), *(ABILITIES if section == "providers" else ())} == entry.model_fields.keys()


def test_each_limit_is_the_codes(settings):
    def figure(words):
        return float(words.split()[0].replace(",", "")) * (10**6 if words.endswith("MB") else 1)

    given = {what: figure(most) for what, most, *_ in table("configuration.md", "What", "At most")}
    assert given.pop("A request, except an upload") / 10**6 * 2**20 == settings.DATA_UPLOAD_MAX_MEMORY_SIZE
    assert given == {what: resolve_name(f"chatapp.{constant}") for what, constant in LIMITS.items()}


def test_the_states_options_and_packages_are_the_codes():
    assert column("using.md", "On the page", index=1) == set(Call.State.values)
    assert column("providers.md", "Option") == Options.model_fields.keys()
    [contract, *_] = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["importlinter"]["contracts"]
    layers = [set(layer.split(" | ")) for layer in contract["layers"][1:]]
    assert [set(quoted(row[0])) for row in table("architecture.md", "Packages")] == layers


def test_each_route_that_is_named_exists(client):
    operations = operations_in(client.get("/api/v1/openapi.json").json())
    assert set(re.findall(r"`((?:GET|POST|PATCH|DELETE) [a-z][^`?]*)", WHOLE)) - operations.keys() == set()
