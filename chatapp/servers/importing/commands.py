"""Shell lines that add a server to another client. They are split into words, and never run."""

import re
import shlex
from collections import defaultdict
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.servers.importing import syntax

START = (
    r"\b(?:claude|codex|gemini|qwen|droid|amp)[ \t]++mcp[ \t]++add(?:-json)?(?=[ \t])"
    r"|\b(?:code|code-insiders|cursor)[ \t]++--add-mcp\b"
    r"|(?:^[ \t]*+(?:[$>%] )?|(?<=`))(?:npx|bunx|uvx|pnpm dlx|uv run|docker run|python3?|node|mcp-remote)[ \t]"
)
LONGEST = 20_000

_BREAK = r"(?:\\|(?<= )[`^])[ \t]*\n"  # as sh, PowerShell and cmd continue a line
_EXTENT = re.compile(rf"""(?:{_BREAK}|\\.|'[^']*+'|"(?:[^"\\]|\\(?s:.))*+"|(?!&&|(?<=\s)#)[^\n'"`;|])*+""")
_SHORT = {"-H": "header", "-e": "env", "-t": "transport", "-s": "scope"}
_WITH_VALUE = {
    *_SHORT.values(),
    *("url", "type", "description", "timeout", "bearer-token-env-var", "include-tools", "exclude-tools"),
    *("client-id", "callback-port", "ignore-tool", "header-file", "resource", "host", "auth-timeout"),
    *("static-oauth-client-info", "static-oauth-client-metadata"),
}
_WRAPPER = re.compile(r"(?:\A|[/\\])mcp-remote(?:@[^/]*|\.cmd)?\Z")


def read(text: str, start: int) -> tuple[Any, int]:
    """The config that the command stands for, and where the command ends."""
    end = next(_EXTENT.finditer(text, start)).end()
    if text[end : end + 1] in ("'", '"'):
        raise syntax.Broken("command", end, _("a quote is never closed"))
    if end - start > LONGEST:
        why = ngettext("it is longer than %(longest)s character", "it is longer than %(longest)s characters", LONGEST)
        raise syntax.Broken("command", start, why % {"longest": f"{LONGEST:,}"})
    try:
        words = shlex.split(re.sub(_BREAK, " ", text[start:end]).lstrip(" \t$>%").rstrip("\\"))
        return _config([re.sub(r"\A[–—]-?", "--", word) for word in words]), end
    except ValueError:
        raise syntax.Broken("command", start, _("a quote is never closed")) from None
    except syntax.Broken as error:
        raise syntax.Broken("command", start, _("in its JSON, %(cause)s") % {"cause": error.cause}) from None


def unwrapped(words: list[str]) -> dict[str, Any] | None:
    """The remote server behind an mcp-remote command, or None for any other command."""
    at = max((at for at, word in enumerate(words) if _WRAPPER.search(word) and "://" not in word), default=None)
    if at is None:
        return None
    flags, others = _options(words[at + 1 :])
    return {**_entry(flags), "url": others[0] if others else ""}


def _config(words: list[str]) -> Any:
    if words[1:2] == ["--add-mcp"]:
        return syntax.json_at("".join(words[2:3]), 0)[0]
    if words[1:3] not in (["mcp", "add"], ["mcp", "add-json"]):
        return {"command": words}
    flags, others = _options(words[3:])
    name, *target = others or [""]
    if words[2] == "add-json":
        return {"servers": {name: syntax.json_at(" ".join(target), 0)[0]}}
    entry = _entry(flags)
    if "://" in name and not target:
        name, target = "", [name]
    if flags["url"]:
        entry["url"] = flags["url"][-1]
    elif target and ("://" in target[0] or {"http", "sse"} & {*flags["transport"], *flags["type"]}):
        # One --header may be followed by several.
        entry |= {"url": target[0], "headers": [*flags["header"], *(word for word in target[1:] if ":" in word)]}
    elif target:
        entry["command"] = [*target, *(f"--header={header}" for header in flags["header"])]
    return {"servers": {name: entry}}


def _options(words: list[str]) -> tuple[dict[str, list[str]], list[str]]:
    """Options may stand on either side of the other words. An unknown one is taken to have no value."""
    flags: dict[str, list[str]] = defaultdict(list)
    others: list[str] = []
    rest = iter(words)
    for word in rest:
        if word == "--":
            others.extend(rest)
        elif word.startswith("-"):
            flag, equals, value = word.partition("=")
            name = _SHORT.get(flag, flag.lstrip("-"))
            flags[name].append(next(rest, "") if name in _WITH_VALUE and not equals else value)
        else:
            others.append(word)
    return flags, others


def _entry(flags: dict[str, list[str]]) -> dict[str, Any]:
    entry = {
        "headers": flags["header"],
        "env": dict(pair.partition("=")[::2] for pair in flags["env"]),
        "description": " ".join(flags["description"]),
        "bearer_token_env_var": "".join(flags["bearer-token-env-var"][-1:]),
        "include_tools": ",".join(flags["include-tools"]),
        "exclude_tools": flags["exclude-tools"] + flags["ignore-tool"],
        "headers_helper": flags["header-file"],
        "oauth": flags["client-id"] + flags["static-oauth-client-info"],
        "trust": flags["trust"],
    }
    return {key: value for key, value in entry.items() if value}
