from django.db import models
from django.utils import timezone

from chatapp.files.models import StoredFile


class Upload(models.Model):
    """An attachment's copy at a provider, for its code interpreter."""

    attachment = models.ForeignKey(StoredFile, on_delete=models.CASCADE, related_name="uploads")
    account = models.CharField(max_length=64)  # a hash of the provider's id, address and project
    remote_id = models.TextField()
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["attachment", "account"], name="one_upload_per_account")]

    def __str__(self) -> str:
        return f"Upload {self.pk}"
