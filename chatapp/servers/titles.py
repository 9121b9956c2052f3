"""What a tool is called on a page. Its title is the server's word, and could name quite another action."""

from chatapp.lib.text import humanize

LONGEST_TITLE = 80


def tidy_title(title: object) -> str:
    if not isinstance(title, str):
        return ""
    line = " ".join(title.split())
    if len(line) > LONGEST_TITLE:
        return f"{line[: LONGEST_TITLE - 1]}…"
    return line


def heading(name: str, title: str) -> str:
    """Only for a place that also shows the exact name."""
    if not title or title.casefold() in (name.casefold(), humanize(name).casefold()):
        return humanize(name)
    return title


def with_name(name: str, title: str) -> str:
    """The name comes first, so that cutting the line short never leaves the title alone."""
    if heading(name, title) == humanize(name):
        return humanize(name)
    return f"{name} ({title})"
