"""The admins' restrictions that no saved server holds."""

import re
from collections.abc import Set
from fnmatch import fnmatchcase
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from django.core.exceptions import ValidationError
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.lib import addresses
from chatapp.lib.masking import Masker
from chatapp.lib.prepared import Remembered

if TYPE_CHECKING:
    from chatapp.servers.models.servers import Server


def _usual_sensitive_fields() -> list[str]:
    return ["*password*", "*secret*", "*token", "*api_key", "authorization", "card_number", "cvv", "cvc", "iban", "ssn"]


class Controls(models.Model):
    """The admins' settings for all servers. There is one row."""

    all_stopped = models.BooleanField(default=False)
    personal_servers = models.BooleanField(gettext_lazy("people may use servers of their own"), default=True)
    # Empty allows any.
    personal_hosts = models.JSONField(gettext_lazy("hosts that they may use"), default=list, blank=True)
    sensitive_fields = models.JSONField(default=_usual_sensitive_fields, blank=True)

    def __str__(self) -> str:
        return "Controls"

    @classmethod
    def current(cls) -> "Controls":
        return _controls.first() or cls.objects.get_or_create(pk=1)[0]

    def clean(self) -> None:
        self.personal_hosts = [_host_pattern(entry) for entry in self.personal_hosts]

    @property
    def masker(self) -> Masker:
        """For what leaves Sayso in a notice or an export."""
        return Masker(self.sensitive_fields)

    def why_not(self, server: "Server") -> str:
        """Why this server is not permitted, or "" if it is."""
        if not server.owner_id:
            return ""
        if not self.personal_servers:
            return "An admin has switched personal servers off."
        hosts = [addresses.host(url) for url in (server.url, server.final_url) if url]
        if self.personal_hosts and not all(
            any(fnmatchcase(host, pattern) for pattern in self.personal_hosts) for host in hosts
        ):
            return f"An admin has limited personal servers to {', '.join(self.personal_hosts)}."
        return ""


@Remembered
def _controls() -> models.QuerySet[Controls]:
    return Controls.objects.filter(pk=1)


def _host_pattern(entry: str) -> str:
    """A host as it was typed or pasted, perhaps as a whole address."""
    url = entry if "://" in entry else f"//{entry}"
    try:
        host = addresses.host(url) if urlsplit(url).hostname else ""
    except ValueError:
        host = ""
    if not re.fullmatch(r"(\*\.)?[\w.:-]+", host):
        words = _("“%(entry)s” is not a host, such as mcp.example.com or *.example.com.")
        raise ValidationError({"personal_hosts": words % {"entry": entry[:80]}})
    return host


class RemovedServer(models.Model):
    """What the admins had restricted on a shared server that is gone.

    It goes on holding at that address, until a shared server is added there and takes it over.
    """

    label = models.CharField(max_length=40)
    host = models.TextField()
    endpoints = models.JSONField()
    masked_fields = models.JSONField(default=list)
    allowed_tools = models.JSONField(null=True)
    # Plain ids, so that a server whose groups were deleted since is not taken for one that was offered to everyone.
    group_ids = models.JSONField(default=list)
    agents = models.BooleanField(default=True)
    is_stopped = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label

    @classmethod
    def at(cls, endpoints: Set[str]) -> list["RemovedServer"]:
        return [removed for removed in _removed() if not endpoints.isdisjoint(removed.endpoints)]


@Remembered
def _removed() -> models.QuerySet[RemovedServer]:
    return RemovedServer.objects.all()
