"""How large a request's body may be, and how the server hands it to Django."""

from django.conf import settings

LARGEST_UPLOAD = 30_000_000  # above the largest file, so that one a little too large is refused by its name
UPLOAD_PATHS = ("/attachments/", "/api/v1/attachments")
IN_SCOPE = "sayso.body"  # the whole body, as an open file


def largest(path: str) -> int:
    if path in UPLOAD_PATHS:
        return LARGEST_UPLOAD
    return int(settings.DATA_UPLOAD_MAX_MEMORY_SIZE)
