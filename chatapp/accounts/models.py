import hashlib
import unicodedata
from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from django.conf import settings
from django.contrib.auth import models as auth
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models.functions import Lower
from django.utils import timezone
from django.utils.crypto import salted_hmac
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.encryption import SecretField
from chatapp.lib.prepared import Remembered


def fold_email(address: str) -> str:
    """Equal in any letter case, and for both spellings of an international domain. SQLite folds only ASCII."""
    name, _, domain = unicodedata.normalize("NFKC", address).strip().rpartition("@")
    with suppress(UnicodeError):
        domain = domain.encode("idna").decode()
    return f"{name}@{domain}".casefold()


class UserQuerySet(models.QuerySet["User"]):
    def update(self, **fields: Any) -> int:
        if fields.get("is_active") is False:
            fields["shut_out_at"] = timezone.now()
        return super().update(**fields)


class UserManager(auth.UserManager["User"]):
    def get_queryset(self) -> UserQuerySet:
        return UserQuerySet(self.model, using=self._db)

    def active_people(self) -> UserQuerySet:
        return self.get_queryset().filter(is_active=True, is_service=False)

    def deciders(self) -> UserQuerySet:
        return self.active_people().filter(is_auditor=False)

    def admins(self) -> UserQuerySet:
        return self.get_queryset().filter(is_superuser=True, is_active=True)

    def get_by_natural_key(self, username: str | None) -> "User":
        return self.get(username__iexact=username)

    def with_email(self, address: str) -> list["User"]:
        """More than one only where an earlier release stored it twice."""
        if not address:
            return []
        wanted = fold_email(address)
        names = {address.rpartition("@")[0], wanted.rpartition("@")[0]}
        alike = [user for name in names for user in self.filter(email__istartswith=f"{name}@")]
        same = [user for user in alike if fold_email(user.email) == wanted]
        return list(dict.fromkeys([*self.filter(email__iexact=address), *same]))

    @locks.policy()
    def create_superuser(self, username: str, email: str | None = None, *args: Any, **kwargs: Any) -> "User":
        """For Django's `createsuperuser`, which goes round our actions."""
        User(email=email or "").check_email_is_free()
        user = super().create_superuser(username, email, *args, **kwargs)
        SetUpLink.replace()
        record("user.saved", user, admin=True)
        return user


class User(auth.AbstractUser):
    private_addresses = models.BooleanField(
        gettext_lazy("may reach private addresses"),
        default=False,
        help_text=gettext_lazy(
            "Lets this person's own servers be on this machine or its private network. Admins always may."
        ),
    )
    chose_name = models.BooleanField(default=False, editable=False)  # by sign-on or invitation, and no admin did
    # An account for a program. It cannot sign in or vote, and what would ask it asks its owners.
    is_service = models.BooleanField(gettext_lazy("service account"), default=False)
    owners = models.ForeignKey(auth.Group, null=True, blank=True, on_delete=models.SET_NULL, related_name="owned")
    is_auditor = models.BooleanField(gettext_lazy("auditor"), default=False)  # reads what admins read, changes nothing
    manager = models.ForeignKey("self", null=True, blank=True, on_delete=models.SET_NULL, related_name="reports")
    manager_since = models.DateTimeField(null=True, editable=False)  # A manager's earlier approvals do not count.
    manager_claim = models.CharField(max_length=255, blank=True, editable=False)  # as their last sign-on gave it
    # When they were last shut out. It is never cleared: what they had or began before stays void if they return.
    shut_out_at = models.DateTimeField(null=True, editable=False)

    # How the request that loaded this person showed that it is them. Loaded in any other way, they have shown nothing.
    api_token: "Token | None" = None
    proven_factor_id: int | None = None

    objects = UserManager()  # type: ignore[misc]

    class Meta:
        verbose_name = "person"
        verbose_name_plural = "people"
        constraints = [
            models.UniqueConstraint(
                Lower("username"), name="one_username", violation_error_message=gettext_lazy("This user name is taken.")
            )
        ]

    def save(self, **options: Any) -> None:
        fields = options.get("update_fields")
        if fields is not None and {"is_active", "is_service", "is_auditor", "manager"}.isdisjoint(fields):
            super().save(**options)
            return
        if fields is not None:
            options["update_fields"] = [*fields, "shut_out_at", "manager_since"]
        with locks.policy():
            # This copy may be older than the row, and must not put an earlier time back.
            stored = User.objects.filter(pk=self.pk).first() or User(is_service=self.is_service)
            self.shut_out_at, self.manager_since = stored.shut_out_at, stored.manager_since
            # An account that passes between a person and a program is in other hands, so it starts afresh too.
            # So does a new auditor's, whose votes, calls, grants and agents would otherwise go on changing things.
            is_new_auditor = bool(stored.pk) and self.is_auditor and not stored.is_auditor
            if (stored.is_active and not self.is_active) or stored.is_service != self.is_service or is_new_auditor:
                self.shut_out_at = timezone.now()
            if stored.manager_id != self.manager_id:
                self.manager_since = timezone.now()
            super().save(**options)

    def clean(self) -> None:
        super().clean()
        if self.is_admin and self.is_auditor:
            raise ValidationError(_("Nobody can be both an admin and an auditor, since an auditor changes nothing."))
        if self.manager and self.manager.pk == self.pk:
            raise ValidationError({"manager": _("Nobody can be their own manager.")})
        if self.manager and self.manager.is_service:
            raise ValidationError({"manager": _("A service account cannot be a manager, since it cannot decide.")})
        if not self.is_service:
            self.owners = None
        elif self.is_admin:
            raise ValidationError(_("A service account cannot be an admin."))
        elif self.is_active and not self.owners_id:  # One whose owners' group was deleted can still be shut out.
            raise ValidationError({"owners": _("A service account needs a group of owners, who decide for it.")})

    @property
    def is_active_person(self) -> bool:
        """Only such an account signs in."""
        return self.is_active and not self.is_service

    @property
    def is_decider(self) -> bool:
        """Only such an account votes, settles, or speaks for another."""
        return self.is_active_person and not self.is_auditor

    @property
    def memberships(self) -> dict[int, int]:
        """The id of each of this person's groups, by that of the row that puts them in it."""
        return dict(_memberships(self.pk))

    def validate_unique(self, exclude: Collection[str] | None = None) -> None:
        super().validate_unique(exclude)
        if "email" not in (exclude or ()):
            self.check_email_is_free()

    def check_email_is_free(self) -> None:
        """Two accounts would give one person two votes. Two that already share an address can still be saved."""
        holders = User.objects.with_email(self.email)
        if holders and self not in holders:
            words = _("There is already an account with the address %(email)s.") % {"email": self.email}
            raise ValidationError({"email": words})

    def was_shut_out(self, since: datetime) -> bool:
        return not self.is_active or (self.shut_out_at is not None and self.shut_out_at >= since)

    @property
    def shut_out_mark(self) -> str:
        """Signed into sessions and reset links. It is empty at first, so those of earlier releases still verify."""
        if self.shut_out_at is None:
            return ""
        # With the state in it, whatever is signed while they are out is void on their return too.
        return f"{self.shut_out_at.astimezone(UTC).isoformat()} {self.is_active}"

    def get_session_auth_hash(self) -> str:
        """Django's, which ends a session when the password changes. This one ends it at a shutting out too."""
        salt = "django.contrib.auth.models.AbstractBaseUser.get_session_auth_hash"
        return salted_hmac(salt, self.password + self.shut_out_mark, algorithm="sha256").hexdigest()

    @property
    def is_admin(self) -> bool:
        return self.is_superuser

    @property
    def oversees(self) -> bool:
        """Whether they read everyone's record: calls, receipts, the admins' rules and the audit log."""
        return self.is_admin or self.is_auditor

    @property
    def has_sign_on(self) -> bool:
        """Whether they are connected to an identity at the provider that is set up now."""
        if settings.OIDC is None:
            return False
        return User.objects.filter(pk=self.pk, socialaccount__provider=settings.OIDC.issuer).exists()

    @property
    def may_reach_private(self) -> bool:
        return self.is_admin or self.private_addresses


def hash_of(secret: str) -> str:
    """For secrets that we made, which are too long to guess."""
    return hashlib.sha256(secret.encode()).hexdigest()


class SecondFactor(models.Model):
    """A person's authenticator app (TOTP) and recovery codes."""

    user = models.OneToOneField(User, on_delete=models.CASCADE, related_name="+")
    secret = SecretField()
    recovery_codes = SecretField(default=list)  # those not yet used
    has_unseen_codes = models.BooleanField(default=False)  # they were made, and no page has shown them yet
    last_step = models.BigIntegerField(default=0)  # of the last code that was accepted, so that none works twice


class SignInPolicy(models.Model):
    """There is at most one row."""

    reviewers_need_second_factor = models.BooleanField(default=False)


class Scope(models.TextChoices):
    READ = "read", gettext_lazy("Read everything that you can see")
    CHAT = "chat", gettext_lazy("Start and change chats, send messages and files, and run tools by hand")
    DECIDE = "decide", gettext_lazy("Approve, deny and settle calls")
    MANAGE = "manage", gettext_lazy("Change anything else that you can, such as servers")
    TOOLS = "tools", gettext_lazy("Call tools through the gateway, as an agent")


API_SCOPES = [scope for scope in Scope.values if scope != Scope.TOOLS]  # An agent must never be able to approve.


class Token(models.Model):
    """An API token, or an agent. Only its hash is kept."""

    user = models.ForeignKey(User, on_delete=models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=60)
    scopes = models.JSONField(default=list)
    sha256 = models.CharField(max_length=64, unique=True)
    # What its maker had proven. The token stands in for a code only while that authenticator is in use.
    factor = models.ForeignKey(SecondFactor, null=True, on_delete=models.SET_NULL, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    expires_at = models.DateTimeField(null=True)
    used_at = models.DateTimeField(null=True)
    # For an agent that is a person's consent to an OAuth client. The client gets short-lived secrets for it.
    client_id = models.TextField(blank=True)

    class Meta:
        ordering = ["-id"]

    @property
    def is_agent(self) -> bool:
        return Scope.TOOLS in self.scopes

    @property
    def is_void(self) -> bool:
        return self.user.was_shut_out(since=self.created_at)

    @property
    def is_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()


class InvitationQuerySet(models.QuerySet["Invitation"]):
    def open(self) -> "InvitationQuerySet":
        """Someone who is no longer an admin has no way back in through a link that they kept."""
        return self.filter(expires_at__gt=timezone.now(), invited_by__is_superuser=True, invited_by__is_active=True)


class Invitation(models.Model):
    """A link that makes one account. Only its hash is kept."""

    email = models.EmailField(blank=True)
    groups = models.ManyToManyField(auth.Group, blank=True, related_name="+")
    invited_by = models.ForeignKey(User, on_delete=models.CASCADE, related_name="+")
    sha256 = models.CharField(max_length=64, unique=True)
    expires_at = models.DateTimeField()

    objects = InvitationQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]

    def __str__(self) -> str:
        return self.email or _("Whoever has the link")


class EmailClaimQuerySet(models.QuerySet["EmailClaim"]):
    def open(self) -> "EmailClaimQuerySet":
        """A claim lapses with its link. Without mail nobody can confirm their own, so none lapses."""
        if not settings.EMAIL_HOST:
            return self.all()
        return self.filter(link_expires_at__gt=timezone.now())


class EmailClaim(models.Model):
    """An address that a person typed for themselves, and that nobody has confirmed."""

    user = models.OneToOneField(User, on_delete=models.CASCADE, related_name="+")
    address = models.EmailField()
    folded = models.TextField(db_index=True)
    sha256 = models.CharField(max_length=64)
    link_expires_at = models.DateTimeField()

    objects = EmailClaimQuerySet.as_manager()

    @property
    def has_lapsed(self) -> bool:
        return bool(settings.EMAIL_HOST) and self.link_expires_at <= timezone.now()


class Use(models.Model):
    """One use of something that is rate limited, for as long as it counts."""

    key = models.CharField(max_length=64)
    expires_at = models.DateTimeField(db_index=True)

    class Meta:
        indexes = [models.Index(fields=["key", "expires_at"])]


class KeyedRequest(models.Model):
    """A write that came with an idempotency key. It holds keyed hashes and ids, and no word of request or answer."""

    user = models.ForeignKey(User, null=True, on_delete=models.CASCADE, related_name="+")
    key = models.CharField(max_length=64, unique=True)  # of the person or browser, the method, the path and their key
    content = models.CharField(max_length=64)
    outcome = models.JSONField(null=True)  # the ids from which a repeat is answered; null until it is done
    created_at = models.DateTimeField(default=timezone.now, db_index=True)


class SetUpLink(models.Model):
    """One row. Saving an admin replaces the link, so one from an old log stays dead when the last admin is gone."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1)
    number = models.PositiveIntegerField(default=0)

    @classmethod
    def current_number(cls) -> int:
        return cls.objects.values_list("number", flat=True).first() or 0

    @classmethod
    def replace(cls) -> None:
        """The caller holds the policy lock."""
        cls.objects.update_or_create(defaults={"number": cls.current_number() + 1})


@Remembered
def _memberships(user_id: int) -> models.QuerySet[Any, tuple[int, int]]:
    return User.groups.through.objects.filter(user=user_id).values_list("pk", "group")
