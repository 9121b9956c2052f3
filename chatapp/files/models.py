import re
import uuid
from contextlib import suppress
from typing import Self

from django.core.files.base import ContentFile
from django.db import models
from django.http import Http404, HttpResponse
from django.urls import reverse
from django.utils import timezone
from django.utils.http import content_disposition_header

from chatapp.lib import encodings, files
from chatapp.lib.documents.formats import OFFICE_TYPES


def path_of(file: "StoredFile", _: str) -> str:
    return f"{file.id.hex[:2]}/{file.id.hex}"


class StoredFile(models.Model):
    """A file in the storage. What it belongs to has a subclass. `chats.attachments.visible_to` says who may open it."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4)
    file = models.FileField(upload_to=path_of)  # `chats.erasing` deletes it with its row
    name = models.CharField(max_length=255)
    media_type = models.CharField(max_length=150)
    size = models.PositiveBigIntegerField()
    characters = models.PositiveBigIntegerField(null=True)  # of its text, at least; null if it has none
    excerpt = models.TextField(blank=True)  # of a message's file: as much of its text as a model gets
    encoding = models.CharField(max_length=30, blank=True)  # of text that is not UTF-8
    encoding_is_guess = models.BooleanField(default=False)
    is_withheld = models.BooleanField(default=False)  # a provider refused a request that held it
    source = models.TextField(blank=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "conversations_attachment"
        ordering = ["created_at"]

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("attachment", args=[self.pk])

    def store(self, file: files.File) -> Self:
        """Write the file to the storage, and save this new row for it."""
        self.name, self.media_type, self.size = file.name[-255:], file.media_type, len(file.data)
        self.source, self.encoding, self.encoding_is_guess = file.source, file.encoding, file.is_guess
        if file.text is not None:
            self.characters = len(file.text) + file.is_partial
        # The file comes before the row, so that a full disk does not break the caller's transaction.
        try:
            self.file.save(file.name, ContentFile(file.data), save=False)
            self.save(force_insert=(StoredFile,))
        except Exception:
            self.remove_unsaved()
            raise
        return self

    def remove_unsaved(self) -> None:
        """A file without a row, or the part of one that fitted, would take up the last of a full disk for ever."""
        with suppress(OSError):
            self.file.storage.delete(self.file.name or path_of(self, ""))

    def read(self) -> bytes:
        with self.file.storage.open(str(self.file.name)) as stored:
            return bytes(stored.read())

    def response(self, byte_range: str) -> HttpResponse:
        """All but a raster image or audio is a download with no type, which no page can load as a script or style."""
        try:
            data = self.read()
        except FileNotFoundError:
            raise Http404 from None
        inline = self.is_image or self.is_audio
        headers = {
            "Content-Type": self.media_type if inline else files.UNKNOWN,
            "Content-Disposition": content_disposition_header(not inline, self.name),
            "Content-Security-Policy": "sandbox; default-src 'none'; frame-ancestors 'none'",
            "X-Content-Type-Options": "nosniff",
            "Cross-Origin-Resource-Policy": "same-origin",
            "Accept-Ranges": "bytes",
        }
        # Audio players seek by range. HTTP lets a server answer any other form of range with the whole.
        if asked := re.fullmatch(r"bytes=(\d{1,12})-(\d{0,12})", byte_range):
            start = int(asked[1])
            if piece := data[start : int(asked[2]) + 1 if asked[2] else None]:
                headers["Content-Range"] = f"bytes {start}-{start + len(piece) - 1}/{len(data)}"
                return HttpResponse(piece, status=206, headers=headers)
        return HttpResponse(data, headers=headers)

    @property
    def is_image(self) -> bool:
        return self.media_type in files.IMAGES

    @property
    def is_audio(self) -> bool:
        return self.media_type in files.AUDIO

    @property
    def is_pdf(self) -> bool:
        return self.media_type == files.PDF

    @property
    def is_office(self) -> bool:
        return self.media_type in OFFICE_TYPES.values()

    @property
    def sample(self) -> list[str]:
        """Lines by which a person can tell whether the encoding is right."""
        is_in_doubt = self.encoding.lower() not in {"", *encodings.MARKED}
        return encodings.sample(self.excerpt) if is_in_doubt else []

    @property
    def is_text(self) -> bool:
        return self.characters is not None and not self.is_pdf

    @property
    def is_data(self) -> bool:
        """Only a program can make sense of it."""
        return not (self.is_text or self.is_image or self.is_pdf)

    @property
    def is_shortened(self) -> bool:
        return 0 < len(self.excerpt) < (self.characters or 0)


class SparedFile(models.Model):
    """A file whose row was deleted during a hold. It stays in the storage until the hold ends."""

    name = models.CharField(primary_key=True, max_length=100)
