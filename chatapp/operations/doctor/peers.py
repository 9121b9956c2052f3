"""Providers and shared servers. No model is asked, no tool is called, and no answer is stored."""

import asyncio
from collections.abc import Iterator
from functools import partial

import httpx2
from django.db import connection

from chatapp.lib.outbound.http import client
from chatapp.lib.scrub import Scrubber
from chatapp.operations.doctor import SECONDS, Check, Finding, fault, note, ok
from chatapp.providers import client as provider_client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider
from chatapp.servers.auth.access import Access
from chatapp.servers.mcp import client as server_client
from chatapp.servers.mcp.errors import ServerError, SignInNeeded
from chatapp.servers.models import Server

SILENT = f"No answer in {SECONDS} seconds."


def checks() -> dict[str, Check]:
    found: dict[str, Check] = {f"Provider {each.name}": partial(_provider, each) for each in Provider.objects.all()}
    if not found:
        found["Providers"] = lambda: [fault("There is none.", "Connect a model on the site, or set OPENAI_API_KEY.")]
    return found | {f"Server {each.label}": partial(_server, each) for each in Server.objects.shared()}


def _provider(provider: Provider) -> Iterator[Finding]:
    fix = f"Check its key and its address, {provider.url}, under Providers in the admin."
    if provider.is_builtin:
        stage = provider.status.get("stage", "not started")
        words = f"The built-in model's last stage was: {stage}."
        yield fault(words, "Open it under Providers in the admin.") if stage == "failed" else note(words)
        return
    try:
        if provider.defaults.lists_models:
            asyncio.run(asyncio.wait_for(provider_client.list_models(provider), SECONDS))
            yield ok("It answers, and lists its models.")
        else:
            with client(timeout=SECONDS) as http:
                http.head(provider.url)
            yield note("It answers. This kind lists no models, so its key was not tested.")
    except (TimeoutError, httpx2.TimeoutException):
        yield fault(SILENT, fix)
    except httpx2.HTTPError as error:
        yield fault(f"It cannot be reached: {error}", fix)
    except ModelError as error:
        yield fault(Scrubber(provider.secrets).text(error.cause), fix)


def _server(server: Server) -> Iterator[Finding]:
    access, fix = Access.of(server, None), f"Check its settings at /servers/{server.pk}/, and that it runs."
    connection.close()  # there may be more servers than the pool has connections
    # A stored sign-in is left alone: using it could renew its tokens.
    is_signed_in = server.per_user or bool(access.oauth_secrets)
    try:
        listing = asyncio.run(asyncio.wait_for(server_client.list_tools(Access(server, access.allow_private)), SECONDS))
    except TimeoutError:
        yield fault(SILENT, fix)
    except ServerError as error:
        if isinstance(error, SignInNeeded) and is_signed_in:
            yield ok("It answers, and asks for a sign-in. Stored sign-ins were not tried.")
        else:
            yield fault(Scrubber(access.secrets).text(error.message), fix)
    else:
        yield ok(f"It answers. Tools: {len(listing.tools)}.")
