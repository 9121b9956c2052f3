"""Refusals that an action explains to the person who asked. Pages show the message; the API returns it."""

from django.core.exceptions import ValidationError


class Refused(Exception):
    status = 422


class Forbidden(Refused):
    status = 403


class OverLimit(Refused):
    """A failure of the `policy` kind, before there is a turn to hold it."""

    status = 402


class Conflict(Refused):
    status = 409


def in_words(error: ValidationError) -> str:
    """For callers without a form: each problem after the name of its field."""
    problems = error.update_error_dict({}).items()
    return " ".join(f"{key}: {message}".removeprefix("__all__: ") for key, found in problems for (message,) in found)
