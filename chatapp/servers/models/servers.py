from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxLengthValidator, RegexValidator
from django.db import models
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib import addresses
from chatapp.lib.digest import digest
from chatapp.lib.encryption import SecretField
from chatapp.lib.prepared import Prepared, Remembered
from chatapp.lib.related import related
from chatapp.servers.models import checks, credentials, url_keys
from chatapp.servers.models.controls import Controls, RemovedServer
from chatapp.servers.models.previews import DeclaredPreview

if TYPE_CHECKING:
    from chatapp.servers.models.accounts import Account
    from chatapp.servers.models.tools import Tool

# No double underscore: the model sees a direct tool as label__tool, and one server must not pose as another.
validate_label = RegexValidator(
    r"\A[A-Za-z]([_-]?[A-Za-z0-9])*\Z",
    gettext_lazy(
        "Start with a letter, and use only letters and digits, with single hyphens or underscores between them."
    ),
)
validate_scopes = RegexValidator(
    r"\A[ !#-\[\]-~]*\Z", gettext_lazy("A scope cannot hold quotes, backslashes or accents.")
)


def endpoint_of(url: str) -> str:
    return digest(addresses.endpoint(url))


class ServerQuerySet(models.QuerySet["Server"]):
    def usable_by(self, user: User | int) -> "ServerQuerySet":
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
        AUTO = "auto", gettext_lazy("Automatic")
        HOSTED = "hosted", gettext_lazy("Hosted: the provider connects, and gets its credentials")
        DIRECT = "direct", gettext_lazy("Direct: Sayso connects")

    class Transport(models.TextChoices):
        HTTP = "http", gettext_lazy("Streamable HTTP")
        SSE = "sse", gettext_lazy("SSE (legacy)")
        STDIO = "stdio", gettext_lazy("Local program")

    owner = models.ForeignKey(User, null=True, blank=True, on_delete=models.CASCADE, related_name="servers")
    label = models.CharField(max_length=40, validators=[validate_label])
    # Some servers take their key in the address.
    url = SecretField("URL", blank=True, default="", validators=[MaxLengthValidator(2000), addresses.validate_url])
    filled_in = models.JSONField(default=dict, blank=True, editable=False)  # see `url_keys.Filled`
    description = models.CharField(max_length=500, blank=True)
    mode = models.CharField(max_length=10, choices=Mode, default=Mode.AUTO)
    token = credentials.token_field()
    headers = SecretField(blank=True, default=dict, validators=[credentials.validate_headers])
    per_user = models.BooleanField(gettext_lazy("each person signs in for themselves"), default=False)
    # For an authorization server that does not let clients register themselves.
    oauth_client_id = models.CharField("OAuth client ID", max_length=500, blank=True)
    oauth_client_secret = SecretField(gettext_lazy("OAuth client secret"), blank=True, default="")
    oauth_scopes = models.CharField("OAuth scopes", max_length=2000, blank=True, validators=[validate_scopes])
    oauth_issuer = models.TextField(blank=True, editable=False)  # the first one found; the secret goes to no other
    # A local server, which only the `apply` file can declare.
    command = models.TextField(blank=True, editable=False)
    args = SecretField(blank=True, default=list, editable=False)
    env = SecretField(blank=True, default=dict, editable=False)
    cwd = models.TextField(blank=True, editable=False)
    timeout = models.DurationField(null=True, blank=True)  # for one direct call
    # None allows every tool, also those that appear later.
    allowed_tools = models.JSONField(null=True, blank=True)
    repeatable_tools = models.JSONField(default=list, blank=True)  # by their owner's word, safe to send twice
    masked_fields = models.JSONField(default=list, blank=True)  # hidden in results, before the model sees them
    previews = models.JSONField(default=dict, blank=True, editable=False)  # a `DeclaredPreview` by each tool's name
    agents = models.BooleanField(gettext_lazy("offered to agents"), default=True)  # through the gateway
    is_stopped = models.BooleanField(default=False, editable=False)  # the kill switch
    # Where a shared server was before. Its rules, masks and kill switch go on holding there.
    former_endpoints = models.JSONField(default=list, blank=True, editable=False)
    groups = models.ManyToManyField(
        Group, blank=True, help_text=gettext_lazy("Without a group, it is offered to everyone.")
    )

    # What the last listing found.
    listed_at = models.DateTimeField(null=True, editable=False)
    is_pinned = models.BooleanField(default=False, editable=False)  # its first listing is in; later ones are compared
    transport = models.CharField(max_length=10, choices=Transport, blank=True, editable=False)
    final_url = SecretField(blank=True, default="", editable=False)  # after redirects, which a call never follows
    keeps_session = models.BooleanField(default=False, editable=False)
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
        problems = checks.problems(self)
        rivals = Server.objects.usable_by(self.owner) if self.owner else Server.objects.shared()
        holders = set(rivals.filter(label__iexact=self.label).values_list("pk", flat=True))
        # A server keeps a label that it has, even if an admin has since given it to a shared one.
        if holders and self.pk not in holders:
            problems["label"] = _("Another server has this label.")
        if problems:
            raise ValidationError(problems)

    @property
    def has_token(self) -> bool:
        """One of its own, so that nobody signs in."""
        return bool(self.token or self.authorization)

    @property
    def has_credentials(self) -> bool:
        """Whether a provider that hosted it would be handed any. Any header may be one, whatever it is called."""
        if self.token or self.headers or self.per_user or self.oauth_client_id:
            return True
        if not url_keys.is_plain(self.url, self.filled_in):
            return True
        account = self.account_of(None)
        return bool(account and account.signed_in_at)

    @property
    def shown_url(self) -> str:
        return url_keys.hide(self.url, self.filled_in)

    def url_from(self, typed: str) -> str:
        """The address that someone means who has edited `shown_url`. Raises ValidationError."""
        return url_keys.restore(typed, self.url, self.filled_in)

    @property
    def authorization(self) -> str:
        return next((value for name, value in self.headers.items() if name.lower() == "authorization"), "")

    @property
    def is_local(self) -> bool:
        return bool(self.command)

    @property
    def may_be_private(self) -> bool:
        return self.owner is None or self.owner.may_reach_private

    @property
    def host(self) -> str:
        """For pages. The rest of a URL can hold a secret."""
        return "this machine" if self.is_local else urlsplit(str(self.url)).netloc

    @property
    def endpoint(self) -> str:
        """Equal for all spellings of one host and path."""
        return endpoint_of(self.final_url) if self.final_url else self.declared_endpoint

    @property
    def declared_endpoint(self) -> str:
        return digest(self.command, self.args, self.cwd) if self.is_local else endpoint_of(self.url)

    @property
    def endpoints(self) -> frozenset[str]:
        """Before and after its redirects."""
        return frozenset({self.declared_endpoint, self.endpoint})

    @property
    def governed_endpoints(self) -> frozenset[str]:
        """Where the admins' restrictions on it hold."""
        return self.endpoints.union(self.former_endpoints)

    @property
    def has_moved(self) -> bool:
        return not self.endpoints.issuperset(self.former_endpoints)

    @property
    def name_in_rules(self) -> str:
        """A label that a person chooses must not get a call past a condition, or into one."""
        if not self.owner_id:
            return self.label
        return next((each.label for each in self.governors()), f"my:{self.label}")

    def shared_twins(self) -> list["Server"]:
        """The admins' servers at the same address as this personal one."""
        return [each for each in Server.objects.shared() if each.endpoints & self.endpoints] if self.owner_id else []

    def counted_endpoints(self) -> frozenset[str]:
        """Where the calls went that count as this server's, so that neither a move nor a twin starts a total anew."""
        shared = [each for each in self.governors() if isinstance(each, Server)]
        return self.governed_endpoints.union(*(each.governed_endpoints for each in shared))

    def governors(self) -> list["Server | RemovedServer"]:
        """The admins' servers that are, or were, at this personal one's address. Their restrictions hold for it too."""
        if not self.owner_id:
            return []
        here = self.endpoints
        shared = [each for each in Server.objects.shared() if each.governed_endpoints & here]
        shared.sort(key=lambda each: each.endpoints.isdisjoint(here))
        return [*shared, *RemovedServer.at(here)]

    @property
    def masks(self) -> list[str]:
        return [*self.masked_fields, *(name for each in self.governors() for name in each.masked_fields)]

    @property
    def is_offered_to_agents(self) -> bool:
        """Adding a shared server's address as one's own does not get round the admins' word."""
        return all(server.agents for server in (self, *self.governors()))

    def preview_of(self, tool: str) -> DeclaredPreview | None:
        if self.owner_id or tool not in self.previews:
            return None
        return DeclaredPreview(**self.previews[tool])

    def may_repeat(self, tool: str) -> bool:
        return all(tool in server.repeatable_tools for server in (self, *self.shared_twins()))

    @property
    def why_not_permitted(self) -> str:
        return Controls.current().why_not(self)

    @property
    def destination(self) -> str:
        """Changes whenever a call would go somewhere else, another way, or under another account."""
        return digest(self.sign_in_terms, self.mode, self.headers, self.command, self.args, self.env, self.cwd)

    @property
    def sign_in_terms(self) -> object:
        """When these change, every sign-in at the server ends."""
        return [self.url, self.token, self.authorization, self.per_user, self.oauth_client_id]

    @property
    def secrets(self) -> list[str]:
        sent = credentials.secrets_in_request(self.url, self.headers)
        sent += credentials.secrets_among(url_keys.named_pieces(self.url, self.filled_in))
        return [self.token, self.oauth_client_secret, *sent, *credentials.secrets_in_environment(self.env)]

    @property
    def seconds_per_call(self) -> float:
        return self.timeout.total_seconds() if self.timeout else float(settings.CALL_TIMEOUT)

    def takes_sign_in(self, challenge: dict[str, str]) -> bool:
        """Whether a sign-in could answer this refusal. Otherwise the server's own token or headers are wrong."""
        return self.per_user or (not self.has_token and (not self.headers or "resource_metadata" in challenge))

    def account_of(self, user: User | None) -> "Account | None":
        if not self.pk or (self.per_user and not user):
            return None
        account = _own_account.first(self.pk, user) if user and self.per_user else _common_account.first(self.pk)
        if account:
            account.server = self
        return account

    def status_for(self, user: User | None) -> "Server | Account":
        """What holds the error of this person's last listing. With their own sign-in, it is nobody else's."""
        return (self.account_of(user) if self.per_user else None) or self

    def lacks_account(self, user: User | None) -> bool:
        """Each person signs in for themselves, and this one has not."""
        return self.per_user and not ((account := self.account_of(user)) and account.signed_in_at)

    def may_sign_in(self, user: User) -> bool:
        servers = Server.objects.known_to(user) if self.per_user else Server.objects.managed_by(user)
        return not self.is_local and not user.is_service and servers.contains(self)

    def tools_for(self, user: User) -> list["Tool"]:
        """A server can list other tools, or other definitions, for each account. Nobody is shown another's.

        Held tools are among them, so that a chat can name them. Their definitions may be someone else's.
        """
        if not self.per_user:
            return self.listed_tools
        pins = (account.tool_pins or {}) if (account := self.account_of(user)) else {}
        return [tool for tool in related(self, "tools") if tool.name in pins and not tool.differs_from(pins[tool.name])]

    def allows(self, tool: str) -> bool:
        return self.allowed_tools is None or tool in self.allowed_tools

    @property
    def listed_tools(self) -> list["Tool"]:
        return [tool for tool in related(self, "tools") if not tool.is_gone]

    @property
    def held_tools(self) -> list["Tool"]:
        return [tool for tool in related(self, "tools") if tool.is_held]

    @property
    def enabled_tools(self) -> list["Tool"]:
        return [tool for tool in self.listed_tools if self.allows(tool.name) and not tool.is_held]


@Prepared
def servers_usable_by(user: User) -> models.QuerySet[Server]:
    return Server.objects.usable_by(user)


@Remembered
def _own_account(server_id: int, user: User) -> models.QuerySet[Any]:
    return apps.get_model("servers.Account").objects.filter(server=server_id, user=user)


@Remembered
def _common_account(server_id: int) -> models.QuerySet[Any]:
    return apps.get_model("servers.Account").objects.filter(server=server_id, user=None)
