"""OpenAI's tool blocks mostly come inside Python or JavaScript, which JSON5 reads but for their expressions."""

import re

# The closing quote is optional, or each escaped quote of an open string would start another search to the line's end.
_QUOTED = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_NAME = r"[A-Za-z_]\w{0,100}+"
_LOOKUP = rf"""os\.(?:environ\[|environ\.get\(|getenv\()["']({_NAME})["'][\])]|process\.env\.({_NAME})!?"""
_PIECE = re.compile(
    rf"{_QUOTED}|(?P<remark>(?<=[,{{\[])\s*+#.*)"
    rf"|(?<=: )(?P<value>f(?:{_QUOTED})|`[^`\n]*+`|{_LOOKUP}|{_NAME}(?:\.{_NAME})*+)(?=\s*+[,}}])"
)
_CONSTANTS = {"true": "true", "false": "false", "null": "null", "none": "null", "undefined": "null"}


def as_data(text: str) -> str:
    """Each variable becomes a placeholder of the same name. Lines keep their numbers."""
    return _PIECE.sub(_rewritten, text) if re.search(r"server_label[\"']?:", text) else text


def _rewritten(piece: re.Match[str]) -> str:
    if piece["remark"]:
        return piece["remark"].partition("#")[0]
    if not piece["value"]:
        return piece[0]
    value = re.sub(_LOOKUP, lambda lookup: lookup[1] or lookup[2], piece["value"])
    if value.endswith(("'", '"', "`")):
        return '"{}"'.format(re.sub(r"\$?\{", "${", value.removeprefix("f")[1:-1]))
    return _CONSTANTS.get(value.lower(), f'"${{{value}}}"')
