from collections.abc import Set

from django.db import models

from chatapp.lib.prepared import Prepared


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
    is_stopped = models.BooleanField(default=False)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.label

    @classmethod
    def at(cls, endpoints: Set[str]) -> list["RemovedServer"]:
        return [removed for removed in _removed() if not endpoints.isdisjoint(removed.endpoints)]


@Prepared
def _removed() -> models.QuerySet[RemovedServer]:
    return RemovedServer.objects.all()
