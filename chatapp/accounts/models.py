import hashlib
from typing import Any

from django.contrib.auth import models as auth
from django.db import models
from django.db.models.functions import Lower

from chatapp.audit.actions import record


class UserManager(auth.UserManager["User"]):
    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    def create_superuser(self, *args: Any, **kwargs: Any) -> "User":
        """For Django's `createsuperuser`, which goes round our actions."""
        user = super().create_superuser(*args, **kwargs)
        record("user.saved", user, admin=True)
        return user


class User(auth.AbstractUser):
    private_addresses = models.BooleanField(
        "may reach private addresses",
        default=False,
        help_text="Lets this person's own servers be on this machine or its private network. Admins always may.",
    )

    objects = UserManager()  # type: ignore[misc]

    class Meta:
        verbose_name = "person"
        verbose_name_plural = "people"
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="one_username", violation_error_message="This user name is taken."
            )
        ]

    @property
    def is_admin(self) -> bool:
        return self.is_superuser

    @property
    def may_reach_private(self) -> bool:
        return self.is_admin or self.private_addresses


class Token(models.Model):
    """An API token. Only its hash is kept."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="tokens")
    sha256 = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"Token {self.pk}"

    @staticmethod
    def hash(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()
