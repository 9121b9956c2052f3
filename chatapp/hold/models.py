from uuid import UUID, uuid4

from django.db import models

from chatapp.lib.prepared import Remembered


class Hold(models.Model):
    """The database was put back to an earlier moment, and has forgotten what ran since. Only the last hold is kept."""

    class Cause(models.TextChoices):
        BACKUP = "backup"  # `sayso restore FILE`
        IN_PLACE = "in_place"  # `sayso restore --in-place`
        DETECTED = "detected"  # The database lacked an audit row that was noted outside it.

    REMEDY = "Check what ran in that time, then end the hold on the page /hold/ or with `sayso hold --end`."

    id = models.UUIDField(primary_key=True, default=uuid4)
    cause = models.CharField(max_length=10, choices=Cause)
    data_from = models.DateTimeField(null=True)  # What happened from this to `began_at` is forgotten. Null if unknown.
    began_at = models.DateTimeField()
    ended_at = models.DateTimeField(null=True)

    @property
    def summary(self) -> str:
        """For the operator."""
        start = f"{self.data_from:%Y-%m-%d %H:%M:%S}" if self.data_from else "the time of the copy"
        return (
            "Sayso is on hold after a restore. "
            f"It has no record of what happened between {start} and {self.began_at:%Y-%m-%d %H:%M:%S} UTC."
        )

    @staticmethod
    def current() -> "Hold | None":
        return _not_ended.first()

    @staticmethod
    def covers(chat_id: UUID | None) -> bool:
        """Whether a write needs a person. A call without a chat may be a retry, whose first try is forgotten."""
        if not Hold.current():
            return False
        return chat_id is None or HeldChat.objects.filter(pk=chat_id).exists()


class HeldChat(models.Model):
    """A chat with a turn that had not finished cleanly when the hold began. Someone may have finished it since."""

    id = models.UUIDField(primary_key=True)


@Remembered
def _not_ended() -> models.QuerySet[Hold]:
    return Hold.objects.filter(ended_at=None)
