from django.db import models

from chatapp.accounts.models import User
from chatapp.calls.models.calls import Call
from chatapp.files.models import StoredFile


class ResultFileQuerySet(models.QuerySet["ResultFile"]):
    def visible_to(self, user: User) -> "ResultFileQuerySet":
        """Those in a result that the queue shows: a call's own, and its run's from before it."""
        calls = Call.objects.visible_to(user)
        later = calls.filter(
            run=models.OuterRef("call__run"),
            position__gt=models.OuterRef("call__position"),
            created_at__gte=models.OuterRef("call__finished_at"),
        )
        return self.filter(models.Exists(calls.filter(pk=models.OuterRef("call"))) | models.Exists(later))


class ResultFile(StoredFile):
    """A file in a call's result. It is evidence, as its call is, so it outlives the chat and the requester."""

    call = models.ForeignKey(Call, on_delete=models.CASCADE, related_name="attachments")

    objects = ResultFileQuerySet.as_manager()  # type: ignore[misc]
