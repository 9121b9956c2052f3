from django.db import models

from chatapp.accounts.models import User
from chatapp.lib.encryption import SecretField
from chatapp.servers.models.servers import Server


class KeptSession(models.Model):
    """The session in which one person's calls under one key, such as a chat's id, go to one server.

    The row stays when the session ends, so that the next call can be told of the loss.
    """

    # These become null when their subject is deleted. The sweep then ends the session, and deletes the row.
    key = models.CharField(max_length=100, null=True)  # noqa: DJ001
    user = models.ForeignKey(User, null=True, on_delete=models.SET_NULL, related_name="+")
    server = models.ForeignKey(Server, null=True, on_delete=models.SET_NULL, related_name="+")

    terms = models.CharField(max_length=64)  # a digest of the address, the program and the account that it is for
    session_id = SecretField(default="")  # with `version`, a `Ticket`
    version = models.CharField(max_length=20, blank=True)
    holder = models.CharField(max_length=32, blank=True, db_index=True)  # its latest connection; empty once it ends
    is_in_use = models.BooleanField(default=False)  # by a call, which only its holder can wait for
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key", "user", "server"], name="one_kept_session"),
        ]
