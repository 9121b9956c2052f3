import re
from typing import TYPE_CHECKING
from urllib.parse import parse_qsl, urlsplit

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, RegexValidator
from django.db import models

from chatapp.accounts.models import User
from chatapp.lib import addresses
from chatapp.lib.digest import digest
from chatapp.lib.encryption import SecretField
from chatapp.servers.models.controls import Controls

if TYPE_CHECKING:
    from chatapp.servers.models.tools import Tool

_SECRET_NAME = re.compile("auth|key|token|secret|pass|cookie|sign|session|credential", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"\$\{[^}]*\}|\{env:\w+\}|<[\w -]+>|\bYOUR_[A-Z_]+\b")
_LONG_VALUE = 16
_OUR_HEADERS = {"host", "content-length", "transfer-encoding", "connection"}

# No double underscore: the model sees a direct tool as label__tool, and one server must not pose as another.
validate_label = RegexValidator(
    r"\A[A-Za-z]([_-]?[A-Za-z0-9])*\Z",
    "Start with a letter, and use only letters and digits, with single hyphens or underscores between them.",
)
validate_token = RegexValidator(r"\A[!-~]*\Z", "The token contains a space or a character that cannot be sent.")


def bare_token(token: str) -> str:
    """People paste tokens with the scheme in front. Providers want them without."""
    return re.sub(r"(?i)\Abearer\s+", "", token.strip())


def endpoint_of(url: str) -> str:
    return digest(addresses.endpoint(url))


def validate_headers(headers: dict[str, str]) -> None:
    if len(headers) > 30 or sum(len(name + value) for name, value in headers.items()) > 16_000:
        raise ValidationError("Use at most 30 headers, and 16,000 characters in all.")
    # Headers are named by number: where only a secret was pasted, it stands in the place of the name.
    for number, (name, value) in enumerate(headers.items(), 1):
        if name.lower() in _OUR_HEADERS:
            raise ValidationError(f"Sayso sets the {name} header itself.")
        if not re.fullmatch(r"[\w.-]+", name, re.ASCII):
            raise ValidationError(f"The name of header {number} can only have letters, digits and hyphens.")
        if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
            raise ValidationError(f"The value of header {number} is empty or has a character that cannot be sent.")


class ServerQuerySet(models.QuerySet["Server"]):
    def usable_by(self, user: User) -> "ServerQuerySet":
        offers = Server.groups.through.objects.filter(server=models.OuterRef("pk"))
        offered = ~models.Exists(offers) | models.Exists(offers.filter(group__user=user))
        return self.filter(models.Q(owner=user) | (models.Q(owner=None) & offered))

    def managed_by(self, user: User) -> "ServerQuerySet":
        """Those that this person owns. Admins own the shared ones."""
        return self.filter(owner=user) | self.shared() if user.is_admin else self.filter(owner=user)

    def known_to(self, user: User) -> "ServerQuerySet":
        return self.usable_by(user) | self.managed_by(user)

    def shared(self) -> "ServerQuerySet":
        return self.filter(owner=None)


class Server(models.Model):
    """An MCP server: personal if it has an owner, otherwise shared."""

    class Mode(models.TextChoices):
        AUTO = "auto", "Automatic"
        HOSTED = "hosted", "Hosted: the provider connects"
        DIRECT = "direct", "Direct: Sayso connects"

    class Transport(models.TextChoices):
        HTTP = "http", "Streamable HTTP"
        SSE = "sse", "SSE (legacy)"

    owner = models.ForeignKey(User, null=True, blank=True, on_delete=models.CASCADE, related_name="servers")
    label = models.CharField(max_length=40, validators=[validate_label])
    # Some servers take their key in the address.
    url = SecretField("URL", validators=[MaxLengthValidator(2000), addresses.validate_url])
    description = models.CharField(max_length=500, blank=True)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.AUTO)
    token = SecretField(blank=True, default="", validators=[validate_token, MaxLengthValidator(16_000)])
    headers = SecretField(blank=True, default=dict, validators=[validate_headers])
    # None allows every tool, also those that appear later.
    allowed_tools = models.JSONField(null=True, blank=True)
    repeatable_tools = models.JSONField(default=list, blank=True)  # by their owner's word, safe to send twice
    masked_fields = models.JSONField(default=list, blank=True)  # hidden in results, before the model sees them
    is_stopped = models.BooleanField(default=False, editable=False)  # the kill switch
    groups = models.ManyToManyField(Group, blank=True, help_text="Without a group, it is offered to everyone.")

    # What the last listing found.
    listed_at = models.DateTimeField(null=True, editable=False)
    is_pinned = models.BooleanField(default=False, editable=False)  # its first listing is in; later ones are compared
    transport = models.CharField(max_length=10, choices=Transport, blank=True, editable=False)
    final_url = SecretField(blank=True, default="", editable=False)  # after redirects, which a call never follows
    is_public = models.BooleanField(default=False, editable=False)
    error = models.TextField(blank=True, editable=False)
    error_detail = models.TextField(blank=True, editable=False)

    objects = ServerQuerySet.as_manager()

    class Meta:
        ordering = ["label", "id"]
        verbose_name = "shared server"  # the admin lists no others
        constraints = [
            models.UniqueConstraint(fields=["owner", "label"], name="one_personal_label"),
            models.UniqueConstraint(fields=["label"], condition=models.Q(owner=None), name="one_shared_label"),
        ]

    def __str__(self) -> str:
        return self.label

    def clean(self) -> None:
        problems = {}
        rivals = Server.objects.usable_by(self.owner) if self.owner else Server.objects.shared()
        holders = set(rivals.filter(label__iexact=self.label).values_list("pk", flat=True))
        # A server keeps a label that it has, even if an admin has since given it to a shared one.
        if holders and self.pk not in holders:
            problems["label"] = "Another server has this label."
        # Many servers list their tools for anyone, so a placeholder would only fail at the first call.
        for name, values in (("url", [self.url]), ("token", [self.token]), ("headers", self.headers.values())):
            if any(map(_PLACEHOLDER.search, values)):
                problems[name] = "This holds a placeholder, such as ${KEY} or YOUR_KEY. Put the real value there."
        if self.token and "authorization" in map(str.lower, self.headers):
            problems["headers"] = "Give a token or an Authorization header, not both."
        if self.masked_fields and self.mode == self.Mode.HOSTED:
            problems["mode"] = "Results cannot be masked in hosted mode, where the provider receives them first."
        if problems:
            raise ValidationError(problems)

    @property
    def may_be_private(self) -> bool:
        return self.owner is None or self.owner.may_reach_private

    @property
    def host(self) -> str:
        """For pages. The rest of a URL can hold a secret."""
        return urlsplit(str(self.url)).netloc

    @property
    def endpoint(self) -> str:
        """Equal for all spellings of one host and path."""
        return endpoint_of(self.final_url or self.url)

    @property
    def endpoints(self) -> frozenset[str]:
        """Before and after its redirects."""
        return frozenset({endpoint_of(self.url), self.endpoint})

    @property
    def name_in_rules(self) -> str:
        """A label that a person chooses must not get a call past a condition, or into one."""
        if not self.owner_id:
            return self.label
        return next((twin.label for twin in self.shared_twins()), f"my:{self.label}")

    def shared_twins(self) -> list["Server"]:
        """The admins' servers at the same address as this personal one. Their restrictions hold for it too."""
        return [each for each in Server.objects.shared() if each.endpoints & self.endpoints] if self.owner_id else []

    @property
    def masks(self) -> list[str]:
        return [name for server in (self, *self.shared_twins()) for name in server.masked_fields]

    def may_repeat(self, tool: str) -> bool:
        return all(tool in server.repeatable_tools for server in (self, *self.shared_twins()))

    @property
    def why_not_permitted(self) -> str:
        return Controls.current().why_not(self)

    @property
    def destination(self) -> str:
        """Changes whenever a call would go somewhere else, another way, or under another account."""
        return digest(self.url, self.mode, self.token, self.headers)

    @property
    def secrets(self) -> list[str]:
        """Short settings, such as a region, are left out: masking them would garble honest results."""
        parts = urlsplit(self.url)
        keys_in_path = [("", part) for part in parts.path.split("/") if re.search(r"\d", part)]
        pairs = [*self.headers.items(), *parse_qsl(parts.query), *keys_in_path]
        values = [
            value
            for name, value in pairs
            if _SECRET_NAME.search(name)
            or (len(value) >= _LONG_VALUE and name.lower() not in ("accept", "content-type"))
        ]
        return [self.token, *values, *(value.rpartition(" ")[2] for value in values)]

    def allows(self, tool: str) -> bool:
        return self.allowed_tools is None or tool in self.allowed_tools

    @property
    def held_tools(self) -> list["Tool"]:
        return [tool for tool in self.tools.all() if tool.is_held]

    @property
    def enabled_tools(self) -> list["Tool"]:
        return [tool for tool in self.tools.all() if self.allows(tool.name) and not tool.is_held]
