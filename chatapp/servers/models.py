import re
from urllib.parse import parse_qsl, urlsplit

from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, RegexValidator
from django.db import models

from chatapp.accounts.models import User
from chatapp.lib import addresses
from chatapp.lib.digest import digest
from chatapp.lib.encryption import SecretField
from chatapp.lib.text import humanize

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
    url = models.CharField("URL", max_length=2000, validators=[addresses.validate_url])
    description = models.CharField(max_length=500, blank=True)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.AUTO)
    token = SecretField(blank=True, default="", validators=[validate_token, MaxLengthValidator(16_000)])
    headers = SecretField(blank=True, default=dict, validators=[validate_headers])
    # None allows every tool, also those that appear later.
    allowed_tools = models.JSONField(null=True, blank=True)
    groups = models.ManyToManyField(Group, blank=True, help_text="Without a group, it is offered to everyone.")

    # What the last listing found.
    listed_at = models.DateTimeField(null=True, editable=False)
    transport = models.CharField(max_length=10, choices=Transport, blank=True, editable=False)
    final_url = models.TextField(blank=True, editable=False)  # after redirects, which a call never follows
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
        if problems:
            raise ValidationError(problems)

    @property
    def may_be_private(self) -> bool:
        return self.owner is None or self.owner.may_reach_private

    @property
    def host(self) -> str:
        """For pages. The rest of a URL can hold a secret."""
        return urlsplit(self.url).netloc

    @property
    def endpoint(self) -> str:
        return addresses.endpoint(self.url)

    @property
    def destination(self) -> str:
        """Changes whenever a call would go somewhere else, another way, or under another account."""
        return digest(self.url, self.mode, self.token, self.headers)

    @property
    def secrets(self) -> list[str]:
        """Short settings, such as a region, are left out: masking them would garble honest results."""
        pairs = [*self.headers.items(), *parse_qsl(urlsplit(self.url).query)]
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
    def enabled_tools(self) -> list["Tool"]:
        return [tool for tool in self.tools.all() if self.allows(tool.name)]


class Tool(models.Model):
    """One entry of a server's cached tool list."""

    server = models.ForeignKey(Server, on_delete=models.CASCADE, related_name="tools")
    name = models.CharField(max_length=128)
    description = models.TextField(blank=True)
    input_schema = models.JSONField()
    annotations = models.JSONField(default=dict)

    class Meta:
        ordering = ["id"]
        constraints = [models.UniqueConstraint(fields=["server", "name"], name="one_tool_name")]

    def __str__(self) -> str:
        return self.name

    @property
    def title(self) -> str:
        return humanize(self.name)

    @property
    def claims_read_only(self) -> bool:
        """The server's own word, which allows nothing."""
        return self.annotations.get("readOnlyHint") is True
