"""Small operations on text from outside."""

import re
from collections.abc import Sequence

import regex
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.lib.errors import Refused

_PIECE = 100_000  # a search holds up every other thread until it ends
_UNSTORABLE = re.compile("[\x00\ud800-\udfff]")
# Controls, private and unassigned code points, whatever Unicode says to draw as nothing, and the blank Braille cell.
_INVISIBLE = regex.compile(r"[[\p{C}\p{Zl}\p{Zp}\p{Default_Ignorable_Code_Point}\u2800]--[\n\t]]", regex.VERSION1)
_CLIP_MARK = re.compile(r"\n\[[\d,]+ more characters were left out\]\Z")


def storable(text: str) -> str:
    """Replace what JSON can carry but a database or UTF-8 cannot."""
    if len(text) <= _PIECE:
        return _UNSTORABLE.sub("\ufffd", text)
    return "".join(storable(text[start : start + _PIECE]) for start in range(0, len(text), _PIECE))


def one_line_end(text: str) -> str:
    return re.sub("\r\n?", "\n", text)


def tidy(text: str, what: str, limit: int, *, required: bool = False) -> str:
    """Text that a person typed, with one kind of line end. `what` names it in a refusal."""
    text = storable(one_line_end(text)).strip()
    if required and not text:
        raise Refused(_("%(what)s is empty.") % {"what": what})
    if len(text) > limit:
        words = ngettext(
            "%(what)s can have at most %(limit)s character, not %(count)s.",
            "%(what)s can have at most %(limit)s characters, not %(count)s.",
            limit,
        )
        raise Refused(words % {"what": what, "limit": f"{limit:,}", "count": f"{len(text):,}"})
    return text


def reveal(text: str) -> str:
    """Write invisible and direction-changing characters as escapes, so that a reviewer sees all that is there."""
    return _INVISIBLE.sub(lambda match: _escape(ord(match[0])), text)


def _escape(code: int) -> str:
    return f"\\u{code:04x}" if code <= 0xFFFF else f"\\u{{{code:x}}}"


def needs_quotes(text: str) -> bool:
    """Without them it could pass for a number, a boolean or null, or would hide its edges."""
    return text != text.strip() or bool(re.fullmatch(r"[-+\d.eE]*|true|false|null", text))


def humanize(name: str) -> str:
    """`refund_order`, `refund-order` and `refundOrder` all read "Refund order"."""
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])|[_\-.]+", " ", name).strip()
    return re.sub(r"(?i)\b(id|sku|uri|url)\b", lambda found: found[0].upper(), words.capitalize()) or name


def shared_start(one: Sequence[str], other: Sequence[str]) -> int:
    """How many lines, or characters, both begin with."""
    shorter = min(len(one), len(other))
    return next((at for at in range(shorter) if one[at] != other[at]), shorter)


def clip(text: str, limit: int) -> str:
    """Cut long text, and say so."""
    return text if len(text) <= limit else f"{text[:limit]}\n[{len(text) - limit:,} more characters were left out]"


def clip_mark(text: str) -> re.Match[str] | None:
    """The words with which `clip` has ended it."""
    return _CLIP_MARK.search(text, max(0, len(text) - 60)) if text.endswith("]") else None


def fenced(text: str, language: str = "") -> str:
    """As a block of code in Markdown, in a fence longer than any run of backticks in it."""
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{text}\n{fence}"
