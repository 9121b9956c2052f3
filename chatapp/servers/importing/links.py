"""Install links, and addresses that stand alone or in prose."""

import base64
import re
from typing import Any
from urllib.parse import parse_qsl, unquote

from django.utils.translation import gettext as _

from chatapp.servers.importing import placeholders, syntax
from chatapp.servers.importing.drafts import Skipped

START = (
    r"(?:cursor://anysphere\.cursor-deeplink/mcp/install|https://(?:www\.)?cursor\.com/(?:\w\w/)?install-mcp"
    r"|vscode(?:-insiders)?:(?://)?mcp/install|https://(?:insiders\.)?vscode\.dev/redirect/mcp/install)\?"
)
_LINK = re.compile(rf"{START}([^\s<>\"`]*)")
_ADDRESS = re.compile(rf"(?i)\bhttps?://(?:{placeholders.IN_WORDS}|(?![,;|(]https?://)[^\s\"'`<>])+")
_WITHOUT_SCHEME = re.compile(r"(?i)(localhost|[a-z\d-]+(\.[a-z\d-]+)+)(:\d+(/\S*)?|/\S*)|mcp(\.[a-z\d-]+){2,}")
_WITH_SPACE = re.compile(r"(?i)https?://\S++ (?:[\w.-]*+/)*+(?:mcp|sse)/?")


def read(text: str, start: int) -> tuple[Any, int]:
    link = next(_LINK.finditer(text, start))
    query = _trimmed(link[1]).replace("&amp;", "&")
    fields = dict(parse_qsl(query.replace("+", "%2B")))  # Base64 has plus signs
    try:
        config = fields.get("config") or unquote(query)
        if not config.startswith("{"):
            config = base64.urlsafe_b64decode(config + "==").decode()
        document = syntax.json_at(config, 0)[0]
        inputs = syntax.json_at(fields.get("inputs", "[]"), 0)[0]
    except (ValueError, syntax.Broken):
        document = None
    if not isinstance(document, dict):
        raise syntax.Broken(_("install link"), start, _("its config is cut short or damaged"))
    return {"name": fields.get("name", ""), "inputs": inputs, **document}, link.end()


def addresses_in(text: str) -> list[Any]:
    if _WITHOUT_SCHEME.fullmatch(bare := text.strip()):
        return [{"url": f"{'http' if bare.lower().startswith(('localhost', '127.')) else 'https'}://{bare}"}]
    if _WITH_SPACE.fullmatch(bare):  # cut at the space, it would be another address
        return [{"url": bare}]
    urls = list(dict.fromkeys(_trimmed(found[0]) for found in _ADDRESS.finditer(text)))
    likely = {url for url in urls if re.search(r"(?i)\b(mcp|sse)\b", url)}
    # Prose also links to home pages and manuals. A plain list means all that is in it.
    if not likely or not re.search(r"[^\W\d]", _ADDRESS.sub("", text)):
        likely = set(urls)
    others = Skipped(_("Other links"), _("They do not look like MCP servers. To add one, paste it by itself."))
    return [*({"url": url} for url in urls if url in likely), *([others] if len(likely) < len(urls) else [])]


def _trimmed(url: str) -> str:
    """Without the punctuation of the sentence or Markdown link around it."""
    url = url.partition("](")[0].removesuffix("]") if "[" not in url else url
    return url.rstrip(".,;:!*|" if "(" in url else ".,;:!*|)")
