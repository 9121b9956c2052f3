"""What counts as a credential among a server's headers, address and environment.

A credential is removed from results, and blocks a call that holds it. So a setting that is taken for one breaks honest
work, and a credential that is missed can reach a model.
"""

import re

SHORTEST_KEY = 12
FEWEST_IN_A_PASSPHRASE = 4  # words

# These three match one word of a name, in lower case.
_SECRET = re.compile(
    r".*(key|token|secret|passw(or)?d|passphrase|passcode|pwd|credential|cookie|signature|auth)s?\d*"
    r"|.*sess(ion)?(id)?|(secret|token|apikey|password).*|authori[sz]ation|authentication|auth(code|n|z)"
    r"|(db|user|admin)?pass|sig|sign|signed|pat|jwt|bearer|hmac|otp"
)
# As the last word, it says that the value is about the thing before it, as in `token_type` and `auth_email`.
_DETAIL = re.compile(r"e?mail|url|uri|endpoint|type|method|mode|scheme|path|file|dir|ttl|timeout|limit")
# As the last word, it names something that calls refer to, however random its value looks.
_SETTING = re.compile(
    r"id|ids|ref|name|slug|accept|agent|tools|toolsets|features|version|region|tenant|workspace|project|org"
    r"|organi[sz]ation|account|host|domain|timezone|locale|language|repo|repository|branch"
)
# Some services call the short name of a thing its key, and others give each such thing a secret key.
_NAME_OR_KEY = re.compile(
    r"(x )?(\w+ )?(project|space|issue|board|team|repo|repository|org|organi[sz]ation|tenant|workspace|site|store"
    r"|partition|routing|cache|sort|idempotency) ?keys?|(x )?(\w+ )?(max|min) tokens"
)
_WORD = re.compile(r"[A-Z]?[a-z]{0,20}|[a-z]{0,10}\d{1,4}(?:alpha|beta)?\d?")
_EMAIL = re.compile(r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)+")
_ADDRESS = re.compile(r"(?s)[A-Za-z][\w+.:-]*://(?P<login>.*@)?[^/?#]*(?P<tail>.*)")


def is_credential(name: str, value: str | None = None, *, by_looks: bool = True) -> bool:
    """`name` is empty for a part of a path. Without a value, whatever is not named as a setting may be one.

    Without `by_looks`, a value is not taken for a key just because it looks random.
    """
    words = _words_of(name)
    last = words[-1] if words else ""
    if _NAME_OR_KEY.fullmatch(" ".join(words)) and not any(map(_SECRET.fullmatch, words[:-1])):
        return value is None or not _is_a_short_name(value)
    if words == ["code"] or (any(map(_SECRET.fullmatch, words)) and not _DETAIL.fullmatch(last)):
        return True
    is_setting = bool(_SETTING.fullmatch(last)) and words != ["id"]
    if value is None:
        return not is_setting and not _DETAIL.fullmatch(last)
    if address := _ADDRESS.fullmatch(value):
        return bool(address["login"]) or (by_looks and _holds_a_key(address["tail"]))
    if is_setting or not by_looks or len(value) < SHORTEST_KEY:
        return False
    if not name:
        return not is_words(value)
    return _looks_like_a_key(value)


def is_words(text: str) -> bool:
    """Short words and numbers, as people choose them for names."""
    return all(_WORD.fullmatch(word) for word in re.split(r"[-_.,@=]", text))


def _words_of(text: str) -> list[str]:
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower())


def _reads_as_words(value: str) -> bool:
    if re.search("[a-z]{16}|[A-Z]{16}", value):
        return False
    if value.isupper():
        value = value.lower()
    return all(map(is_words, re.split(r"[\s/:;()]|(?<=[a-z]{3})(?=[A-Z][a-z]{2})", value)))


def _is_a_short_name(value: str) -> bool:
    is_number = value.isdigit() and len(value) < SHORTEST_KEY
    return is_number or (_reads_as_words(value) and not _is_passphrase(value))


def _is_passphrase(value: str) -> bool:
    return len(re.split(r"[-_ ]", value)) >= FEWEST_IN_A_PASSPHRASE


def _holds_a_key(tail: str) -> bool:
    pieces = (piece.rpartition("=") for piece in re.split(r"[/?&#;]", tail))
    return any(is_credential(name, value) for name, _, value in pieces)


def _looks_like_a_key(value: str) -> bool:
    if _EMAIL.fullmatch(value):
        return False
    if not _reads_as_words(value) or _is_passphrase(value):
        return True
    return any(map(_SECRET.fullmatch, _words_of(value)))
