"""One server's entry, in any client's dialect, as a draft or as the reason for leaving it out."""

import re
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy, ngettext

from chatapp.lib.data import as_list, as_object
from chatapp.lib.text import reveal
from chatapp.servers.auth.credential_detection import is_credential
from chatapp.servers.importing import commands, labels, placeholders
from chatapp.servers.importing.documents import URL_KEYS, as_text, fields
from chatapp.servers.importing.drafts import Draft, Need, Skipped

LOCAL = gettext_lazy(
    "It is a local program, and Sayso never runs a pasted command. An operator can declare it in the "
    "file for “sayso apply”."
)
AUTO_APPROVAL = gettext_lazy("Its auto-approval is ignored. Your rules decide which calls run without asking.")
MOST_NEEDS = 20
LONGEST_SETTINGS = 40_000

_NOT_SENT = {"accept", "content-type", "mcp-protocol-version", "mcp-session-id"}  # the protocol sets these
# A key that was pasted without its name or its colon may end in "=". It must not pass for a name, which is shown.
_HEADER = re.compile(r"(?s)(?P<name>[^\s:=]++)\s*+(?::|=(?!=*+\Z))(?P<value>.*)")


class _Unusable(Exception):
    """Why an entry is left out."""


def read(name: str, entry: dict[str, Any], document: Any) -> Draft | Skipped:
    try:
        return _draft(name, _remote(entry), document)
    except _Unusable as error:
        # A shell line may begin by setting a variable to a secret.
        program = next((word for word in _words(entry)[:1] if "=" not in word), "")
        return Skipped(reveal((name or program or _("Unnamed entry"))[:80]), str(error))


def _remote(entry: dict[str, Any]) -> dict[str, Any]:
    """The entry with its address and headers at the top, wherever its dialect keeps them."""
    if as_text(entry.get("disabled")).lower() == "true" or as_text(entry.get("enabled")).lower() == "false":
        raise _Unusable(_("It is switched off in the config."))
    entry = {**entry, **fields(entry.get("transport")), **fields(entry.get("requestinit"))}
    if remotes := [fields(remote) for remote in as_list(entry.get("remotes"))]:
        # They are ways to one server, and SSE is the old one.
        entry |= min(remotes, key=lambda remote: remote.get("type") == "sse")
    if _url(entry):
        return entry
    if wrapped := commands.unwrapped(_words(entry)):
        if wrapped["url"]:
            return {**fields(entry.get("command")), **entry, **fields(wrapped)}
    elif _words(entry) or entry.get("packages"):
        raise _Unusable(LOCAL)
    if "connectorid" in entry or "tunnelid" in entry:
        raise _Unusable(_("It is a connector or tunnel that only OpenAI can reach, and has no address."))
    raise _Unusable(_("It has no address. Give it a “url”."))


def _url(entry: dict[str, Any]) -> str:
    return next(filter(None, (as_text(entry.get(key)) for key in URL_KEYS)), "")


def _words(entry: dict[str, Any]) -> list[str]:
    command = entry.get("command", entry.get("cmd"))
    nested = fields(command)
    words = as_list(command) or as_text(nested.get("path", command)).split()
    arguments = [as_text(word) for word in as_list(nested.get("args", entry.get("args")))]
    return [*map(as_text, words), *arguments] if words else []


def _draft(name: str, entry: dict[str, Any], document: Any) -> Draft:
    url, headers = _url(entry), _headers(entry)
    _check_size(url, headers)
    env = {key: as_text(value)[:LONGEST_SETTINGS] for key, value in _pairs(entry.get("env", entry.get("envs")))}
    env = {key: placeholders.named(value, key) for key, value in env.items()}
    url = placeholders.named_in_url(placeholders.substitute(url, env))
    headers = {key: placeholders.named(placeholders.substitute(value, env), key) for key, value in headers.items()}
    _check_size(url, headers)
    description = as_text(entry.get("serverdescription") or entry.get("description"))
    return Draft(
        label=labels.label_for(name, url),
        url=url,
        headers=headers,
        description=" ".join(description[:500].split()),
        allowed_tools=[] if _leaves_out_tools(entry) else _allowed_tools(entry),
        needs=_needs(url, headers, _declared(entry, document)),
        notes=_notes(entry),
    )


def _check_size(url: str, headers: dict[str, str]) -> None:
    texts = [url, *headers.values()]
    if sum(map(len, texts)) > LONGEST_SETTINGS:
        words = ngettext(
            "Its address and headers have more than %(longest_settings)s character.",
            "Its address and headers have more than %(longest_settings)s characters.",
            LONGEST_SETTINGS,
        )
        raise _Unusable(words % {"longest_settings": f"{LONGEST_SETTINGS:,}"})
    if sum(len(placeholders.find(text)) for text in texts) > MOST_NEEDS:
        raise _Unusable(_("It has more than %(most_needs)s placeholders.") % {"most_needs": MOST_NEEDS})


def _pairs(value: Any) -> list[tuple[str, Any]]:
    return [(as_text(key), each) for key, each in as_object(value).items()]


def _headers(entry: dict[str, Any]) -> dict[str, str]:
    given = entry.get("headers", entry.get("httpheaders"))
    pairs = _pairs(given)
    for item in [given] if isinstance(given, str) and given else as_list(given):
        if isinstance(item, dict):
            pairs.append((as_text(item.get("name")), item.get("value")))
        elif header := _HEADER.fullmatch(as_text(item)):
            pairs.append((header["name"], header["value"]))
        else:
            raise _Unusable(_("One of its headers is not of the form Name: value."))
    pairs += [(key, f"${{{as_text(variable)}}}") for key, variable in _pairs(entry.get("envhttpheaders"))]
    if variable := as_text(entry.get("bearertokenenvvar")):
        pairs.append(("Authorization", f"Bearer ${{{variable}}}"))
    for key in ("authorization", "authorizationtoken", "bearertoken", "token"):
        if token := as_text(entry.get(key)):
            pairs.append(("Authorization", token if token.lower().startswith("bearer ") else f"Bearer {token}"))
    if len({key.lower() for key, value in pairs}) < len(pairs):
        raise _Unusable(_("One of its headers is given twice."))
    if any(isinstance(value, dict | list) or not key for key, value in pairs):
        raise _Unusable(_("Each of its headers needs a name, and a value in quotes."))
    return {key: as_text(value) for key, value in pairs if key.lower() not in _NOT_SENT}


def _allowed_tools(entry: dict[str, Any]) -> list[str] | None:
    keys = ("allowedtools", "includetools", "enabledtools", "tools")
    given = next((entry[key] for key in keys if key in entry), None)
    given = entry.get("availabletools") or given  # To Goose, an empty list means all.
    given = fields(given).get("toolnames", fields(given).get("include", given))
    if isinstance(given, str):
        given = given.split(",")
    if not isinstance(given, list) or "*" in given or not all(isinstance(name, str) for name in given):
        return None
    return sorted({as_text(name) for name in given} - {""})


def _leaves_out_tools(entry: dict[str, Any]) -> bool:
    """Which tools remain is not known before the server is listed, and none that was left out may come on."""
    narrowed = fields(entry.get("allowedtools")).get("readonly") or fields(entry.get("tools")).get("exclude")
    limits = [narrowed, entry.get("excludetools"), entry.get("disabledtools")]
    return any(limit and limit != "false" for limit in limits)


def _declared(entry: dict[str, Any], document: Any) -> dict[str, dict[str, Any]]:
    """What VS Code's inputs and a registry's variables say about the placeholders."""
    top = fields(document)
    inputs = [fields(each) for each in as_list(top.get("inputs", fields(top.get("mcp")).get("inputs")))]
    headers = [fields(each) for each in as_list(entry.get("headers"))]
    return {
        **{as_text(each.get("id")): each for each in inputs},
        **{as_text(each.get("name")): {"isrequired": False, **each} for each in headers},
        **{key: fields(each) for owner in (entry, *headers) for key, each in _pairs(owner.get("variables"))},
    }


def _needs(url: str, headers: dict[str, str], declared: dict[str, dict[str, Any]]) -> list[Need]:
    needs: dict[str, Need] = {}
    for place, text in [("", url), *headers.items()]:
        for slot in placeholders.find(text):
            about = declared.get(slot.name, {})
            default = slot.default or as_text(about.get("default"))
            is_setting = not is_credential(slot.name) and not is_credential(place, "")
            choices = ", ".join(map(as_text, as_list(about.get("choices", about.get("options")))[:20]))
            description = f"{as_text(about.get('description'))[:300]} {choices and f'One of: {choices[:200]}.'}"
            needs[slot.name] = Need(
                name=slot.name,
                is_secret=bool(about.get("issecret", about.get("password", not is_setting))),
                is_required=not default and (not place or about.get("isrequired") is not False),
                default=default,
                description=description.strip(),
            )
    return list(needs.values())


def _notes(entry: dict[str, Any]) -> list[str]:
    def has(*keys: str) -> bool:
        return any(entry.get(key) and entry[key] != "false" for key in keys)

    approval = entry.get("requireapproval")
    starts_off = _(
        "It leaves out some tools, so all start switched off. Switch on those you want on the server's page."
    )
    notes = {
        AUTO_APPROVAL: has("autoapprove", "alwaysallow", "trust") or approval == "never" or "never" in fields(approval),
        starts_off: _leaves_out_tools(entry),
        _("It gets headers from a command or a file, which Sayso does not use. Add them under Edit."): has(
            "headershelper"
        ),
        _("Its OAuth settings are not carried over."): has("oauth", "auth"),
    }
    return [str(note) for note, applies in notes.items() if applies]
