"""Declaring the previews of a shared server. Only these functions change `Server.previews`."""

import json
from collections.abc import Mapping
from typing import Any

from django.core.exceptions import ValidationError
from django.utils.translation import gettext as _

from chatapp import jobs
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.digest import digest
from chatapp.lib.errors import Forbidden
from chatapp.policy import preview_checks, reading
from chatapp.servers.models import DeclaredPreview, Server

MOST_PREVIEWS = 200
MOST_CHARACTERS = 100_000  # in all of a server's previews, which are read whenever the server is


def as_sources(arguments: Mapping[str, Any]) -> dict[str, str]:
    """Arguments from YAML or JSON, as CEL. Text is CEL already, null is left out, and all else is a constant."""
    sources = {}
    for name, value in arguments.items():
        if isinstance(value, str) and value.strip():
            sources[name] = value.strip()
        elif value is not None:
            sources[name] = _literal(value)
    return sources


def _literal(value: Any) -> str:
    if isinstance(value, list):
        return f"[{', '.join(map(_literal, value))}]"
    if isinstance(value, dict):
        pairs = (f"{json.dumps(key, ensure_ascii=False)}: {_literal(entry)}" for key, entry in value.items())
        return f"{{{', '.join(pairs)}}}"
    # YAML reads `[args.path]` as a list with a text in it, and nobody means that text.
    if isinstance(value, str) and "args" in value and reading.fields(value):
        return value
    return json.dumps(value, ensure_ascii=False)


def check_may_declare(server: Server, actor: User | None) -> None:
    if server.owner_id:
        raise ValidationError(_("Only a shared server can have previews."))
    if actor and not actor.is_admin:
        raise Forbidden(_("Only admins declare previews."))


def check_size(previews: Mapping[str, DeclaredPreview]) -> None:
    if len(previews) > MOST_PREVIEWS or len(json.dumps(_as_stored(previews), ensure_ascii=False)) > MOST_CHARACTERS:
        words = _("A server has at most %(most)s previews, with %(characters)s characters in all.")
        raise ValidationError(words % {"most": MOST_PREVIEWS, "characters": f"{MOST_CHARACTERS:,}"})


def check_preview(server: Server, tool: str, declared: DeclaredPreview, actor: User | None) -> None:
    """Raises Forbidden, or ValidationError with the keys of `preview_checks.Problems`."""
    check_may_declare(server, actor)
    problems = preview_checks.mistakes(tool, declared) or preview_checks.misfits(tool, declared, server.listed_tools)
    if problems:
        raise ValidationError(problems)


def save_preview(server: Server, tool: str, declared: DeclaredPreview, actor: User | None) -> None:
    check_preview(server, tool, declared, actor)
    with locks.policy():
        server.refresh_from_db(fields=["previews"])
        replace_previews(server, previews_of(server) | {tool: declared}, actor)


@locks.policy()
def remove_preview(server: Server, tool: str, actor: User | None) -> None:
    server.refresh_from_db(fields=["previews"])
    replace_previews(server, {name: each for name, each in previews_of(server).items() if name != tool}, actor)


@locks.policy()
def replace_previews(server: Server, previews: Mapping[str, DeclaredPreview], actor: User | None) -> bool:
    """For previews that have been checked. The server is left with no others. Returns whether anything changed."""
    check_may_declare(server, actor)
    check_size(previews)
    server.refresh_from_db(fields=["previews"])
    before, after = server.previews, _as_stored(previews)
    if after == before:
        return False
    server.previews = after
    server.save(update_fields=["previews"])
    for tool in sorted(before.keys() - after.keys()):
        record("server.preview_removed", server, actor, tool=digest(tool))
    for tool, stored in sorted(after.items()):
        if stored != before.get(tool):
            record("server.preview_saved", server, actor, tool=digest(tool), preview=digest(stored))
    jobs.enqueue("review_open_calls")
    return True


def previews_of(server: Server) -> dict[str, DeclaredPreview]:
    """In the order of their tools' names."""
    return {tool: DeclaredPreview(**stored) for tool, stored in sorted(server.previews.items())}


def _as_stored(previews: Mapping[str, DeclaredPreview]) -> dict[str, Any]:
    return {tool: declared.as_stored() for tool, declared in previews.items()}
