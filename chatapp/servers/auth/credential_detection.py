"""What counts as a credential among a server's headers, address and environment.

A credential is removed from results, and blocks a call that holds it. So a setting that is taken for one breaks honest
work, and a credential that is missed can reach a model. The second is worse: a value with a suspect name or a key's
length is a credential unless it is plainly a setting.
"""

import re

SHORTEST_KEY = 12
LONG_VALUE = 16  # From here on, a value need not look random.
FEWEST_IN_A_PASSPHRASE = 4  # words

# These are tried on a name's words, in lower case and with spaces between them.
_SECRET = re.compile(
    r"auth|key|token|secret|pass|pwd|cookie|sign|session|credential|sess(id)?\b|\b(sig|pat|jwt|bearer|hmac|otp)\b|^code$"
)
_LOOKALIKE = re.compile(r"\b(authors?|authority|assignee|design|keywords?|keycloak|tokenizer|bypass cache)\b")
_NAMES_A_SECRET = re.compile(r"secret|pass|pwd")
# Calls refer to these, however random their values look.
_SCOPE = re.compile(
    r"\b(accept|content type|user agent|tools|toolsets|features|region|tenant|workspace|project|org"
    r"|organi[sz]ation)( ?(id|ref))?$"
)
_THINGS = (
    r"account|team|user|group|department|queue|channel|board|space|site|store|folder|database|schema|table|bucket"
    r"|index|collection|dataset|namespace|cluster|environment|repo|repository|branch|model|version|host|domain"
    r"|location|timezone|locale|language|customer|company|calendar|drive|page|base"
)
_THING = re.compile(rf"\b({_THINGS}|(user)?name|slug)s?$")
_ID_OF_A_THING = re.compile(rf"\b({_THINGS}) ?(ids?|ref)$")
_KEY_AS_A_NAME = re.compile(r"\b(project|space|issue|board|repo|repository|partition|routing|cache|sort) ?keys?$")
# Some services call the short name of these their key, and others give each of them a secret key.
_KEY_OF_AN_OWNER = re.compile(r"\b(team|org|organi[sz]ation|tenant|workspace|site|store) ?keys?$")
_COUNT = re.compile(r"\b((max|min) tokens|ttl|timeout|limit)$")
# These endings say that the value is about the thing before them, as in `token_type` and `auth_email`.
_KIND = re.compile(r"\b(type|method|mode|scheme)$")
_PLACE = re.compile(r"\b(e?mail|url|uri|endpoint|path|file|dir)$")

# These are tried on values.
_TOKEN = re.compile(r"(?i:\bbearer) \S|\b([sr]k[-_]|gh[pousr]_|github_pat_|glpat-|xox[a-z]-|eyJ)[\w-]{12}")
_WORD = re.compile(r"[A-Z]?[a-z]{0,20}|[a-z]{0,10}\d{1,4}(?:alpha|beta)?\d?")
_UNSPEAKABLE = re.compile(r"(?i)[a-z]{16}|[b-df-hj-np-tv-xz]{6}")
_CAPITALS = re.compile(r"[A-Z]{2,12}\d{0,2}(-\d{1,6}|(_[A-Z]{1,12}){1,2})?")
_EMAIL = re.compile(r"[\w.+'-]{1,64}@[\w-]+(\.[\w-]+)+")
_ADDRESS = re.compile(r"(?s)[A-Za-z][\w+.:-]*://(?P<host>[^/?#]*)(?P<tail>.*)")
_FILE = re.compile(r"(?s)(~|\.{1,2}|[A-Za-z]:)?[/\\](?P<tail>.*)")
_DATE_OR_ZONE = re.compile(r"\d{4}-\d\d-\d\d(-[a-z]{1,10})?|(Africa|America|Asia|Australia|Europe|Pacific)/[A-Za-z_/]+")


def is_credential(name: str, value: str | None = None, *, by_looks: bool = True) -> bool:
    """`name` is empty for a part of a path. Without a value, whatever is not named as a setting may be one.

    Without `by_looks`, a value is not taken for a key just because it is long or looks random.
    """
    name = _words_of(name)
    if value is None:
        return _may_name_a_credential(name)
    if "@" in value.partition("://")[2] or _TOKEN.search(value):
        return True
    if _SECRET.search(name):
        return not _is_a_setting_despite(name, value)
    if not by_looks or len(value) < SHORTEST_KEY or _is_a_setting(name, value):
        return False
    if not name:
        return not is_words(value) or (len(value) >= LONG_VALUE and any(map(str.isdigit, value)))
    return len(value) >= LONG_VALUE or not _is_readable(value)


def is_words(text: str) -> bool:
    """Short words and numbers, as people choose them for names."""
    return all(_WORD.fullmatch(word) for word in re.split(r"[-_.,@=]", text))


def _words_of(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", text).lower()))


def _may_name_a_credential(name: str) -> bool:
    if any(ending.search(name) for ending in (_COUNT, _KIND, _PLACE)):
        return bool(_NAMES_A_SECRET.search(name))
    if _SECRET.search(_LOOKALIKE.sub("", name)):
        return True
    return not any(ending.search(name) for ending in (_SCOPE, _THING, _ID_OF_A_THING))


def _is_a_setting_despite(name: str, value: str) -> bool:
    """The name has a suspect word, so both the rest of it and the value have to speak for a setting."""
    name = _LOOKALIKE.sub("", name).strip()
    if not _SECRET.search(name):
        return _is_an_open_place(value) or _is_a_short_name(value)
    if _COUNT.search(name):
        return bool(re.fullmatch(r"\d{0,9}[a-z]?", value))
    if _KIND.search(name):
        return value.lower() in ("oauth2", "oauth2.0") or _is_a_short_name(value)
    if _PLACE.search(name):
        # A secret address is itself the secret, and a secret file only holds one.
        is_itself_secret = _NAMES_A_SECRET.search(name) and not name.endswith(("file", "dir"))
        return not is_itself_secret and _is_an_open_place(value)
    ending = _KEY_AS_A_NAME.search(name) or _KEY_OF_AN_OWNER.search(name)
    if not ending or _SECRET.search(name[: ending.start()]):
        return False
    # It may be one project key or several, such as PAYMENTS or PAY-1042.
    is_capitals = all(_CAPITALS.fullmatch(key.strip()) for key in value.split(",")) and not _UNSPEAKABLE.search(value)
    return not value or is_capitals or (ending.re is _KEY_AS_A_NAME and _is_a_short_name(value))


def _is_a_setting(name: str, value: str) -> bool:
    if _SCOPE.search(name) or _is_an_open_place(value) or _DATE_OR_ZONE.fullmatch(value):
        return True
    if _ID_OF_A_THING.search(name):
        return bool(re.fullmatch(r"[\w.,@-]+", value))
    if _THING.search(name):
        return _is_readable(value)
    return False


def _is_an_open_place(value: str) -> bool:
    """An email address, or a web address or file name with no key in it."""
    if not value or _EMAIL.fullmatch(value):
        return True
    if file := _FILE.fullmatch(value):
        return _reads_as_words(file["tail"])
    address = _ADDRESS.fullmatch(value)
    if not address or any(is_credential("", label) for label in re.split(r"[-.:]", address["host"])):
        return False
    pieces = (piece.partition("=") for piece in re.split(r"[/?&#;]", address["tail"]))
    return not any(_is_a_key_in_an_address(*piece) for piece in pieces)


def _is_a_key_in_an_address(first: str, equals: str, second: str) -> bool:
    if "=" in second or (equals and is_credential(first, second)):
        return True
    return is_credential("", first) or is_credential("", second)


def _is_a_short_name(value: str) -> bool:
    return _is_readable(value) and not any(map(str.isdigit, value))


def _is_readable(value: str) -> bool:
    is_passphrase = len(re.split(r"[-_ ]", value)) >= FEWEST_IN_A_PASSPHRASE
    # A colon may join a user and a password.
    is_suspect = re.search(r"(?i:secret|token|passw|(?<![a-z])key\b|apikey)|Key\b|:", value)
    return _reads_as_words(value) and not is_passphrase and not is_suspect


def _reads_as_words(value: str) -> bool:
    if value.isupper():
        value = value.lower()
    words = re.split(r"[\s/\\:;()]|(?<=[a-z]{3})(?=[A-Z][a-z]{2})", value)
    return not _UNSPEAKABLE.search(value) and all(map(is_words, words))
