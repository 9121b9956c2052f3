from dataclasses import dataclass

DIALECTS = ("postgres", "mysql", "sqlite")
KINDS = ("read", "write", "schema", "other")  # from the least dangerous to the most


@dataclass(frozen=True)
class Reading:
    """What some SQL would do. A field is None when the text does not tell."""

    kind: str
    statements: int | None
    tables: tuple[str, ...] | None
    all_rows: bool | None
    placeholders: tuple[str, ...] = ()  # the names of those, written as `:name`, that surely stand only for values


class NotUnderstood(Exception):
    """The statement is outside the allow-lists, or the database may read it differently than we do."""
