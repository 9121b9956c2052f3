"""Text that already is a unified diff, as git and the filesystem server give it."""

import re

from chatapp.web.presenters.previews.diffs import ADDED, FILE, NOTE, REMOVED, SAME, Diff, Run, split

LATEST_START = 5  # lines, which leaves room for a title and a fence
_START = re.compile(r"^(diff --git |Index: .*\n=+\n--- |--- .*\n\+\+\+ .*\n@@ |@@ -\d)", re.MULTILINE)
_HUNK = re.compile(r"@@ -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))? @@")
_FENCE = re.compile(r"(`{3,})(?:diff|patch)?\n")
_MARKUP = re.compile(r"index [0-9a-f]+\.\.[0-9a-f]+( \d+)?|=+|")
_BINARY = re.compile(r"^index [0-9a-f]+\.\.([0-9a-f]+).*\n(?:Binary files |GIT binary patch)", re.MULTILINE)
_KINDS = {" ": SAME, "\n": SAME, "-": REMOVED, "+": ADDED}


def read(text: str) -> Diff | None:
    """A line that it cannot place is kept as a note. Only the format's own markup is left out."""
    start = _START.search(text)
    if not start or text.count("\n", 0, start.start()) > LATEST_START:
        return None
    runs: list[Run] = []
    old = new = old_left = new_left = 0
    name = fence = ""
    for line in split(text.removesuffix("\n") + "\n"):
        kind, bare = _KINDS.get(line[0]), line.removesuffix("\n")
        in_old, in_new = kind != ADDED, kind != REMOVED
        if kind and old_left >= in_old and new_left >= in_new:
            if runs[-1].kind != kind:
                runs.append(Run(kind, [], old if in_old else 0, new if in_new else 0))
            runs[-1].lines.append(line[1:] or "\n")
            old, old_left = old + in_old, old_left - in_old
            new, new_left = new + in_new, new_left - in_new
        elif bare == "\\ No newline at end of file" and runs and runs[-1].kind in (SAME, REMOVED, ADDED):
            runs[-1].lines[-1] = runs[-1].lines[-1].removesuffix("\n")
        elif hunk := _HUNK.match(line):
            old, old_left, new, new_left = map(int, hunk.groups("1"))
            runs.append(Run(NOTE, [line]))
        elif named := _file_named(bare):
            name, old_left, new_left = named, 0, 0
            runs.append(Run(FILE, [f"{name}\n"]))
        elif not fence and (opening := _FENCE.fullmatch(line)):
            fence = opening[1]
        elif bare != fence and not _MARKUP.fullmatch(bare) and not _repeats(name, bare):
            runs.append(Run(NOTE, [line]))
    if not any(run.kind in (FILE, REMOVED, ADDED) for run in runs):
        return None
    return Diff(runs)


def by_file(text: str) -> dict[str, str]:
    """Each file's section with its markup, where alone a binary file's change shows. What precedes them is under ""."""
    sections: dict[str, list[str]] = {"": []}
    lines = sections[""]
    for line in text.split("\n"):
        if name := _file_named(line):
            lines = sections.setdefault(name, [])
        lines.append(line)
    return {name: "\n".join(lines).rstrip("\n") for name, lines in sections.items()}


def binary_version(section: str) -> str:
    """git's name for the new content, if the file is binary."""
    found = _BINARY.search(section)
    return found[1] if found else ""


def _file_named(line: str) -> str:
    if line.startswith("Index: "):
        return line.removeprefix("Index: ")
    if not line.startswith("diff --git "):
        return ""
    both = line.removeprefix("diff --git ")
    name = both[2 : len(both) // 2]
    return name if both == f"a/{name} b/{name}" else both


def _repeats(name: str, line: str) -> bool:
    """Whether it is a header that only names the file again."""
    header = line.partition("\t")[0]
    return bool(name) and header in (f"--- {name}", f"+++ {name}", f"--- a/{name}", f"+++ b/{name}")
