"""Whether paths lie in a folder, as far as their text tells: the function behind `within()` in a rule.

A rule may allow or deny on either answer, so both must be certain. Whatever servers and file systems would place
differently from each other has no answer. Symbolic links cannot be seen from here.
"""

import re
import unicodedata
from functools import lru_cache
from urllib.parse import unquote

from chatapp.policy.errors import Unclear

LONGEST = 4096  # characters, as on Linux
MOST_PATHS = 1_000

CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
VARIABLE = re.compile(r"\$[A-Za-z_{(]")  # GitPython expands these.
TRIMMED = " '\""  # The filesystem server strips these from a path before it checks it.

Names = tuple[str, ...]


def within(paths: str | list[str], folder: str) -> bool:
    """A list is within the folder if all of its paths are, and outside it if none is."""
    folder_names = _split(folder, "the folder")
    if not isinstance(paths, list):
        paths = [paths]
    if not paths:
        raise Unclear("the list of paths is empty")
    if len(paths) > MOST_PATHS:
        raise Unclear(f"the list has more than {MOST_PATHS:,} paths")

    answers = {_starts_with(_split(path, "the path"), folder_names) for path in paths}
    if len(answers) > 1:
        raise Unclear("some of the paths are inside the folder and some are outside")
    return answers.pop()


def check_folder(folder: str) -> str:
    """The folder as `within` understands it."""
    return "/" + "/".join(_split(folder, "the folder"))


def _starts_with(names: Names, folder_names: Names) -> bool:
    start = names[: len(folder_names)]
    if start == folder_names:
        return True
    if list(map(_loosely, start)) == list(map(_loosely, folder_names)):
        raise Unclear("the path spells the folder differently, for example in letter case")
    return False


def _split(path: object, what: str) -> Names:
    """The names that lead from the root to the path."""
    if not isinstance(path, str):
        raise Unclear(f"{what} is not text")
    if len(path) > LONGEST:
        raise Unclear(f"{what} is longer than {LONGEST:,} characters")
    return _split_text(path, what)


@lru_cache(maxsize=MOST_PATHS + 200)  # Many rules can ask about the same paths, while others wait for the lock.
def _split_text(path: str, what: str) -> Names:
    if CONTROL.search(path):
        raise Unclear(f"{what} holds a control character")
    if "\\" in path:
        raise Unclear(f"{what} holds a backslash")
    if not path.startswith("/"):
        raise Unclear(f"{what} does not start with /")
    if path[-1].isspace() or path[-1] in TRIMMED:
        raise Unclear(f"{what} ends with a space or a quotation mark")
    if VARIABLE.search(path):
        raise Unclear(f"{what} holds a $ variable, which a server may expand")

    names: list[str] = []
    for name in path.split("/"):
        if name == "..":
            del names[-1:]
        elif name not in ("", "."):
            loose = _loosely(name)
            if not loose or "/" in loose or "\\" in loose:
                raise Unclear(f"{what} holds a name that a server may take for dots or a separator")
            names.append(name)
    return tuple(names)


def _loosely(name: str) -> str:
    """What is left after every rewriting that some server or file system does.

    Servers decode %-escapes, trim, and match Unicode forms. macOS and Windows ignore case, HFS+ ignores invisible
    characters, and Windows drops final dots.
    """
    name = unquote(name)
    if not name.isascii():
        name = unicodedata.normalize("NFKD", unicodedata.normalize("NFKD", name).upper().casefold())
        name = "".join(character for character in name if unicodedata.category(character) != "Cf")
    return name.lower().strip().lstrip(TRIMMED).rstrip(TRIMMED + ".")
