"""Finding the configs, commands, links and addresses among fences and prose. Each comes out as plain data."""

import base64
import re
from collections.abc import Callable
from functools import partial
from typing import Any
from urllib.parse import parse_qsl, unquote

from django.utils.translation import gettext as _
from markdown_it import MarkdownIt

from chatapp.lib.errors import Refused
from chatapp.lib.text import one_line_end, storable
from chatapp.servers.importing import commands, placeholders, source_code, syntax
from chatapp.servers.importing.drafts import Skipped
from chatapp.servers.importing.syntax import Broken

MOST_PIECES = 500

_MARKDOWN = MarkdownIt("zero").enable(["fence", "list", "blockquote"])
_TYPOGRAPHY = str.maketrans("‘’\u00a0\u202f\u2009", "''   ", "\ufeff\u200b\u2060")
_COLOUR = re.compile(r"\x1b\[[\d;]*+m")  # as copied from a terminal's log
# A string with straight quotes may hold curly ones. Any others are a word processor's work.
_STRING = re.compile(r'"(?:[^"\\\n]|\\.)*+"|["“”„](?:[^"“”\\\n]|\\.)*+["“”]?')
_KEY = r'"([^"\n]{1,200})"[ \t]*+:\s*+'
_MEMBER = re.compile(rf"(?:[\s,]|//.*|/\*(?s:.*?)\*/)*+{_KEY}")
_YAML_KEYS = r"mcp_?[sS]ervers|servers|extensions(?=:\s*\n )|url|uri|server_?[uU]rl|httpUrl|command|cmd"
_YAML_LINE = re.compile(r"[ \t]*(?:(?:- )?[a-z][\w.-]*:(?: .*)?|[A-Z][\w.-]*:|#.*)| +.*")
_SENTENCE = re.compile(r"^(?:[A-Za-z]++,? [A-Za-z][^=\n]*+$|```)", re.MULTILINE)
_INSTALL_LINK = (
    r"(?:cursor://anysphere\.cursor-deeplink/mcp/install|https://(?:www\.)?cursor\.com/(?:\w\w/)?install-mcp"
    r"|vscode(?:-insiders)?:(?://)?mcp/install|https://(?:insiders\.)?vscode\.dev/redirect/mcp/install)\?"
)
_LINK_AND_QUERY = re.compile(rf"{_INSTALL_LINK}([^\s<>\"`]*)")
_ADDRESS = re.compile(rf"(?i)\bhttps?://(?:{placeholders.IN_WORDS}|(?![,;|(]https?://)[^\s\"'`<>])+")
_WITHOUT_SCHEME = re.compile(r"(?i)(localhost|[a-z\d-]+(\.[a-z\d-]+)+)(:\d+(/\S*)?|/\S*)|mcp(\.[a-z\d-]+){2,}")
_WITH_SPACE = re.compile(r"(?i)https?://\S++ (?:[\w.-]*+/)*+(?:mcp|sse)/?")
_START = re.compile(
    rf"(?P<comment>^[ \t]*+(?://|#(?= *+(?:\[|\w++ ?[=:] ))).*)"
    rf"|(?P<link>{_INSTALL_LINK})"
    rf"|(?P<command>{commands.START})"
    r"""|(?P<object>^[ \t]*+\{(?![\w:-]*+\}|\{)|(?<![$\w])\{\s*+(?:"[^"\n]{1,200}"|'[^'\n]{1,200}'|\w++(?=: ))\s*+:)"""
    rf"|(?P<members>(?<![^\s`]){_KEY}(?=[{{\[\"]|true|false))"
    r"|(?P<toml>^[ \t]*+(?:\[\[?mcp_servers\b|mcp_servers\b[^=\n]*+=|url *= *\"))"
    rf"|(?P<yaml>^[ \t]*+(?:- )?(?:{_YAML_KEYS}):\s)",
    re.MULTILINE,
)


def scan(text: str) -> list[Any]:
    """A piece that cannot be parsed comes out as `Skipped`."""
    text = one_line_end(storable(text)).translate(_TYPOGRAPHY)
    text = source_code.as_data(_STRING.sub(_straightened, _COLOUR.sub("", text)))
    fences = [token for token in _MARKDOWN.parse(text) if token.type == "fence" and token.map]
    scanner = _Scanner()
    found = [piece for fence in fences for piece in scanner.pieces(fence.content, (fence.map or [0])[0] + 1)]
    if not fences:
        found = scanner.pieces(text, 0)
    return found or _addresses_in(text)


def _straightened(string: re.Match[str]) -> str:
    return re.sub(r"\A[“”„]|[“”]\Z", '"', string[0])


class _Scanner:
    """Each reader takes the text and where its piece starts, and returns the piece and where it ends."""

    def __init__(self) -> None:
        self._count = 0

    def pieces(self, text: str, lines_before: int) -> list[Any]:
        readers: dict[str | None, Callable[[str, int], tuple[Any, int]]] = {
            "link": _install_link,
            "command": commands.read,
            "object": _object,
            "members": self._members,
            "toml": partial(_up_to_prose, syntax.toml),
            "yaml": _yaml,
        }
        found: list[Any] = []
        position = 0
        while start := _START.search(text, position):
            if start.lastgroup == "comment":
                position = start.end()
                continue
            self._spend()
            try:
                piece, end = readers[start.lastgroup](text, start.start())
            except Broken as error:
                return [*found, _explained(error, text, lines_before)]
            found.append(piece)
            position = max(end, start.end())
        return found

    def _members(self, text: str, position: int) -> tuple[Any, int]:
        """JSON without its outer braces."""
        members = {}
        while key := _MEMBER.match(text, position):
            self._spend()
            members[key[1]], position = syntax.json_at(text, key.end())
        return members, position

    def _spend(self) -> None:
        self._count += 1
        if self._count > MOST_PIECES:
            words = _("The text has more than %(most_pieces)s separate pieces. Paste only the one that you want.")
            raise Refused(words % {"most_pieces": MOST_PIECES})


def _object(text: str, start: int) -> tuple[Any, int]:
    value, end = syntax.json_at(text, start)
    if text[end : end + 1] == "," and _MEMBER.match(text, end):
        raise Broken("JSON", end, _("there is a } too many before this"))
    return value, end


def _yaml(text: str, start: int) -> tuple[Any, int]:
    # The key that gave it away may not be its first.
    for line in reversed(text[:start].split("\n")[:-1]):
        if not _YAML_LINE.fullmatch(line):
            break
        start -= len(line) + 1
    return _up_to_prose(syntax.yaml, text, start)


def _up_to_prose(parse: Callable[[str], Any], text: str, start: int) -> tuple[Any, int]:
    prose = _SENTENCE.search(text, start)
    end = prose.start() if prose else len(text)
    try:
        return parse(text[start:end]), end
    except Broken as error:
        raise Broken(error.kind, start + error.offset, error.cause) from None


def _install_link(text: str, start: int) -> tuple[Any, int]:
    link = next(_LINK_AND_QUERY.finditer(text, start))
    query = _trimmed(link[1]).replace("&amp;", "&")
    fields = dict(parse_qsl(query.replace("+", "%2B")))  # Base64 has plus signs
    try:
        config = fields.get("config") or unquote(query)
        if not config.startswith("{"):
            config = base64.urlsafe_b64decode(config + "==").decode()
        document = syntax.json_at(config, 0)[0]
        inputs = syntax.json_at(fields.get("inputs", "[]"), 0)[0]
    except (ValueError, Broken):
        document = None
    if not isinstance(document, dict):
        raise Broken(_("install link"), start, _("its config is cut short or damaged"))
    return {"name": fields.get("name", ""), "inputs": inputs, **document}, link.end()


def _addresses_in(text: str) -> list[Any]:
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


def _explained(error: Broken, text: str, lines_before: int) -> Skipped:
    line = lines_before + text.count("\n", 0, error.offset) + 1
    column = error.offset - text.rfind("\n", 0, error.offset)
    words = _("The %(kind)s cannot be read at line %(line)s, column %(column)s: %(cause)s.")
    reason = words % {"kind": error.kind, "line": line, "column": column, "cause": error.cause}
    return Skipped(_("Line %(line)s") % {"line": line}, reason, is_broken=True)
