"""What a server offers to people and not to models: prompts and resources."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import mcp
from django.utils.translation import gettext

from chatapp.lib.data import Data
from chatapp.lib.errors import Refused
from chatapp.lib.files import File
from chatapp.lib.masking import Masker
from chatapp.lib.scrub import Scrubber
from chatapp.servers.mcp import content
from chatapp.servers.mcp.client import pages, plain
from chatapp.servers.mcp.sessions import Session

LIST_SECONDS = 10
READ_SECONDS = 30
MOST_OFFERS = 1000


class Kind(StrEnum):
    PROMPTS = "prompts"
    RESOURCES = "resources"

    @property
    def method(self) -> str:
        """Also its name as a tool, in rules."""
        return "prompts/get" if self is Kind.PROMPTS else "resources/read"


@dataclass(frozen=True)
class Argument:
    name: str
    description: str = ""
    required: bool = True


@dataclass(frozen=True)
class Offer:
    name: str  # a prompt's name, or a resource's URI or URI template
    title: str
    description: str
    arguments: list[Argument]


@dataclass(frozen=True)
class Content:
    text: str
    files: list[File]


async def list_offers(session: Session, kind: Kind) -> list[Offer]:
    """It stops after a page that takes it past MOST_OFFERS. Raises ServerError."""

    async def entries(client: mcp.Client) -> list[Data]:
        if kind is Kind.PROMPTS:
            if not client.server_capabilities.prompts:
                return []
            return await _pages(client.list_prompts, "prompts")
        if not client.server_capabilities.resources:
            return []
        templates = await _pages(client.list_resource_templates, "resourceTemplates")
        return templates + await _pages(client.list_resources, "resources")

    found = await session.do(entries, LIST_SECONDS)
    offers = filter(None, (_offer(entry) for entry in Scrubber(session.secrets).data(found)))
    return list({offer.name: offer for offer in offers}.values())


async def _pages(fetch: Callable[..., Awaitable[Any]], key: str) -> list[Data]:
    try:
        return (await pages(fetch, key, MOST_OFFERS))[0]
    except mcp.MCPError as error:
        if error.code == mcp.types.METHOD_NOT_FOUND:
            return []  # many servers have resources and no templates
        raise


def _offer(entry: Data) -> Offer | None:
    name = entry.get("uriTemplate") or entry.get("uri") or entry["name"]
    arguments = [
        Argument(each["name"], each.get("description", "")[:500], each.get("required", False))
        for each in entry.get("arguments", [])
    ]
    if "uriTemplate" in entry:
        try:
            template = mcp.UriTemplate.parse(name)
        except mcp.InvalidUriTemplate:
            return None
        arguments = [Argument(each, "", each not in template.query_variable_names) for each in template.variable_names]
    title = (entry.get("title") or entry["name"])[:200]
    return Offer(name, title, entry.get("description", "")[:500], arguments) if name else None


def address(template: str, arguments: dict[str, str]) -> str:
    """Without arguments, a name stays as it is unless all its parts are optional: a file's name can hold braces."""
    try:
        parsed = mcp.UriTemplate.parse(template)
    except mcp.InvalidUriTemplate:
        if not arguments:
            return template
        raise Refused(gettext("That is not a URI template, so it takes no arguments.")) from None
    if not arguments and set(parsed.variable_names) - set(parsed.query_variable_names):
        return template
    return parsed.expand(arguments)


async def get_prompt(session: Session, name: str, arguments: dict[str, str], masker: Masker) -> Content:
    """As one message. Only a model writes an assistant's items, so a prompt's dialogue becomes labelled text."""
    session.masker = masker
    messages = plain(await session.do(lambda client: client.get_prompt(name, arguments), READ_SECONDS))["messages"]
    blocks = [each["content"] for each in messages]
    parts, _ = await content.off_the_loop(blocks, lambda: content.read(blocks, None, masker, Scrubber(session.secrets)))
    is_dialogue = any(each["role"] != "user" for each in messages)
    said = [
        f"{message['role'].title()}: {part.said}" if is_dialogue else part.said
        for message, part in zip(messages, parts, strict=True)
        if not part.file
    ]
    return Content("\n\n".join(said), [part.file for part in parts if part.file])


async def read_resource(session: Session, uri: str, masker: Masker) -> Content:
    session.masker = masker
    contents = plain(await session.do(lambda client: client.read_resource(uri), READ_SECONDS))["contents"]
    blocks = [{"type": "resource", "resource": {**each, "uri": each["uri"] or uri}} for each in contents]
    parts, _ = await content.off_the_loop(blocks, lambda: content.read(blocks, None, masker, Scrubber(session.secrets)))
    # What is not a file here says why it was left out.
    if left_out := [part.said.strip("[]") for part in parts if not part.file]:
        raise Refused(gettext("This resource cannot be attached (%(left_out)s).") % {"left_out": left_out[0]})
    if not parts:
        raise Refused(gettext("This resource is empty."))
    return Content("", [part.file for part in parts if part.file])
