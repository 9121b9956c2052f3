"""Writing raised and lowered text as characters, since the readers drop the style and would make 102 of 10²."""

import io
import re
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from chatapp.lib.documents.formats import ZIP

_PLAIN = "0123456789+-−=()"
_SMALL = {"^": str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾"), "_": str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")}
_CLEAR_AS_IT_IS = re.compile(r"st|nd|rd|th|\W*")
_SIGN_OF_A_SHIFT = re.compile(rb"""superscript|subscript|(?:baseline|text-position)=["'](?!0%?["' ])""")
_STYLE_PARTS = ("word/styles.xml", "styles.xml", "content.xml")


def spelt_out(data: bytes) -> bytes:
    """The same Office file, or a copy with ² for a raised 2 and ^(n) for a raised n."""
    if not data.startswith(ZIP):
        return data
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        names = archive.namelist()
        styles: dict[str, str] = {}
        for name in _STYLE_PARTS:
            if name in names and _SIGN_OF_A_SHIFT.search(part := archive.read(name)):
                styles |= _shifts_of_styles(_parse(part))
        in_use = re.compile(b"|".join([_SIGN_OF_A_SHIFT.pattern, *(re.escape(f'"{s}"'.encode()) for s in styles)]))
        changed = {}
        for name in names:
            if name.endswith(".xml") and in_use.search(part := archive.read(name)):
                root = _parse(part)
                if _spell_out(root, styles):
                    changed[name] = ElementTree.tostring(root, "utf-8")
        if not changed:
            return data
        with zipfile.ZipFile(saved := io.BytesIO(), "w") as copy:
            for name in names:
                copy.writestr(name, changed.get(name) or archive.read(name))
    return saved.getvalue()


def _parse(part: bytes) -> Element:
    """The part keeps its prefixes when it is written again, because calamine goes by them."""
    events = ElementTree.iterparse(io.BytesIO(part), ["start-ns"])
    for _, (prefix, uri) in events:
        if not re.fullmatch(r"ns\d+", prefix):
            ElementTree.register_namespace(prefix, uri)
    root: Element = events.root  # type: ignore[attr-defined]
    return root


def _shifts_of_styles(root: Element) -> dict[str, str]:
    """Word's styles and OpenDocument's, each with what it inherits."""
    own, parents = {}, {}
    for style in root.iterfind(".//{*}style"):
        name = _value(style, "styleId") or _value(style, "name")
        own[name] = _shift(style.find("{*}rPr"), style.find("{*}text-properties"))
        parents[name] = _value(style.find("{*}basedOn"), "val") or _value(style, "parent-style-name")
    shifts = {}
    for name in own:
        heir, seen = name, set()
        while heir in own and own[heir] is None and heir not in seen:
            seen.add(heir)
            heir = parents[heir]
        if shift := own.get(heir):
            shifts[name] = shift
    return shifts


def _shift(run: Element | None, text: Element | None = None) -> str | None:
    """What these properties say: "^" for raised, "_" for lowered and "" for neither. None if they say nothing."""
    said = _value(text, "text-position") or _value(run, "baseline")
    if not said and run is not None:
        said = _value(run.find("{*}vertAlign"), "val")
    if not said:
        return None
    if said.startswith(("sub", "-")):
        return "_"
    return "^" if re.match(r"super|0*[1-9]", said) else ""


def _spell_out(root: Element, styles: dict[str, str]) -> bool:
    shifted = list(_shifted_texts(root, styles))
    for element, shift in shifted:
        for each in element.iter():
            each.text = _spelt(each.text or "", shift)
            if each is not element:
                each.tail = _spelt(each.tail or "", shift)
    return bool(shifted)


def _shifted_texts(root: Element, styles: dict[str, str]) -> Iterator[tuple[Element, str]]:
    for run in root.iterfind(".//{*}r"):
        shift = _shift(run.find("{*}rPr"))
        if shift is None:
            shift = styles.get(_value(run.find("{*}rPr/{*}rStyle"), "val"))
        if shift:
            yield from ((text, shift) for text in run.iterfind("{*}t"))
    for span in root.iterfind(".//{*}span"):
        if shift := styles.get(_value(span, "style-name")):
            yield span, shift


def _spelt(text: str, shift: str) -> str:
    core = text.strip()
    if core and not core.strip(_PLAIN):
        return text.translate(_SMALL[shift])
    if _CLEAR_AS_IT_IS.fullmatch(core):
        return text
    return text.replace(core, f"{shift}({core})")


def _value(element: Element | None, name: str) -> str:
    """Of an attribute, in whichever namespace."""
    attributes = {} if element is None else element.attrib
    return next((value for key, value in attributes.items() if key.rpartition("}")[2] == name), "")
