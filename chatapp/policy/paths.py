"""Whether paths lie in a folder, as far as their text tells: the function behind `within()` in a rule."""

import posixpath

from chatapp.policy.errors import Unclear


def within(paths: str | list[str], folder: str) -> bool:
    folder = check_folder(folder)
    if not isinstance(paths, list):
        paths = [paths]
    answers = {(_normalise(path, "the path") + "/").startswith(folder.rstrip("/") + "/") for path in paths}
    if len(answers) != 1:
        raise Unclear("the paths are not all on one side of the folder")
    return answers.pop()


def check_folder(folder: str) -> str:
    return _normalise(folder, "the folder")


def _normalise(path: object, what: str) -> str:
    if not isinstance(path, str) or not path.startswith("/") or "\\" in path:
        raise Unclear(f"{what} is not an absolute path")
    return posixpath.normpath("/" + path.lstrip("/"))
