"""What Sayso keeps between visits to a server: sign-ins, their tokens, and sessions."""

from django.db import models

from chatapp.accounts.models import User
from chatapp.lib.encryption import SecretField
from chatapp.servers.models.credentials import token_field
from chatapp.servers.models.servers import Server


class Account(models.Model):
    """A sign-in at a server: one person's own or, without a user, the one that all who use the server share."""

    server = models.ForeignKey(Server, on_delete=models.CASCADE, related_name="accounts")
    user = models.ForeignKey(User, null=True, blank=True, on_delete=models.CASCADE, related_name="+")
    token = token_field()  # one that they pasted; OAuth keeps its own in `records`
    signed_in_at = models.DateTimeField(null=True, blank=True)
    changed_at = models.DateTimeField(null=True, blank=True)  # older calls were approved for another account
    # The parameters of the server's last WWW-Authenticate header, until a sign-in answers it.
    challenge = models.JSONField(null=True, blank=True)
    is_refused = models.BooleanField(default=False)  # the server turned its last listing away
    # Of its last listing, where each person signs in. Read these through `Server.status_for`.
    error = models.TextField(blank=True)
    error_detail = models.TextField(blank=True)
    tool_pins = models.JSONField(null=True, blank=True)  # what the server last listed for it, by name

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["server", "user"], name="one_own_account"),
            models.UniqueConstraint(fields=["server"], condition=models.Q(user=None), name="one_shared_account"),
        ]

    @property
    def uses_oauth(self) -> bool:
        return self.signed_in_at is not None and not self.token

    @property
    def needs_listing(self) -> bool:
        if (pins := self.tool_pins) is None or self.is_refused:
            return True
        return any(tool.name in pins and tool.differs_from(pins[tool.name]) for tool in self.server.tools.all())


class OAuthRecord(models.Model):
    """A value that the SDK's OAuth client keeps: tokens, a registration, or a sign-in that is under way."""

    account = models.ForeignKey(Account, on_delete=models.CASCADE, related_name="records")
    key = models.CharField(max_length=128)
    kind = models.CharField(max_length=40)
    value = SecretField()
    seal = models.CharField(max_length=64)  # a hash of the value, which cannot be compared while it is encrypted
    expires_at = models.DateTimeField(null=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["account", "key"], name="one_oauth_record")]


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
    is_blank = models.BooleanField(default=False)  # Only previews and a recipe's reads went in it: nothing to lose.
    expires_at = models.DateTimeField()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["key", "user", "server"], name="one_kept_session"),
        ]
