from django.core.exceptions import ValidationError
from django.core.validators import RegexValidator
from django.db import models

from chatapp.lib.addresses import validate_url
from chatapp.lib.encryption import SecretField
from chatapp.providers.kinds import BUILTIN, KINDS, Kind

# What the docs of servers that need no key tell people to type. Masking these would garble honest answers.
_PLACEHOLDER_KEYS = {"ollama", "lm-studio", "lmstudio", "not-needed", "no-key"}

header_safe = RegexValidator(r"\A[!-~]*\Z", "This contains a space or a character that cannot be part of it.")


class Provider(models.Model):
    """An endpoint that speaks the Responses API."""

    name = models.SlugField(unique=True, help_text="Scripts name a model as provider/model.")
    kind = models.CharField(max_length=20, choices=[(key, kind.title) for key, kind in KINDS.items()], default="openai")
    base_url = models.CharField(
        "base URL", max_length=500, blank=True, validators=[validate_url], help_text="Empty for the kind's usual one."
    )
    api_key = SecretField("API key", blank=True, default="", validators=[header_safe])
    project = models.CharField(
        max_length=200, blank=True, validators=[header_safe], help_text="Sent as the OpenAI-Project header."
    )
    honours_approvals = models.BooleanField(
        null=True, blank=True, help_text="Only a provider that waits for approval is given hosted tools."
    )
    store = models.BooleanField(
        "stores responses",
        null=True,
        blank=True,
        help_text="If not, Sayso sends the whole conversation with each request.",
    )
    model_file = models.CharField(
        max_length=500,
        blank=True,
        help_text="Built-in model only: owner/repository/file.gguf on Hugging Face, or the path of a GGUF file.",
    )
    from_environment = models.BooleanField(default=False, editable=False)
    # The built-in model's progress, as `builtin.process.Status` reports it.
    status = models.JSONField(default=dict, blank=True, editable=False)

    class Meta:
        ordering = ["name"]
        constraints = [
            models.UniqueConstraint(
                fields=["kind"],
                condition=models.Q(kind=BUILTIN),
                name="one_builtin_provider",
                violation_error_message="There is a built-in provider already.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    def clean(self) -> None:
        if self.kind in KINDS and not self.is_builtin and not self.url:
            raise ValidationError({"base_url": "This kind of provider has no usual address, so enter one."})

    @property
    def defaults(self) -> Kind:
        return KINDS[self.kind]

    @property
    def title(self) -> str:
        """How a sentence about it begins."""
        return "The built-in model" if self.is_builtin else f"The provider “{self.name}”"

    @property
    def url(self) -> str:
        return (self.base_url or self.defaults.base_url).rstrip("/").removesuffix("/responses")

    @property
    def secrets(self) -> list[str]:
        return [] if self.api_key.lower() in _PLACEHOLDER_KEYS else [self.api_key]

    @property
    def may_host(self) -> bool:
        return self.defaults.honours_approvals if self.honours_approvals is None else self.honours_approvals

    @property
    def hosts_sse(self) -> bool:
        return self.defaults.hosts_sse

    @property
    def stores(self) -> bool:
        return self.defaults.store if self.store is None else self.store

    @property
    def is_builtin(self) -> bool:
        return self.kind == BUILTIN

    @property
    def has_failed(self) -> bool:
        return self.is_builtin and self.status.get("stage") == "failed"

    @property
    def is_starting(self) -> bool:
        return self.is_builtin and self.status.get("stage") not in ("ready", "failed")


class ChatModelQuerySet(models.QuerySet["ChatModel"]):
    def offered(self) -> "ChatModelQuerySet":
        """Best first: the admin's default, then any model before the small built-in one."""
        builtin = models.Case(models.When(provider__kind=BUILTIN, then=1), default=0)
        return self.select_related("provider").order_by("-is_default", builtin, "id")

    def named(self, reference: str) -> "ChatModelQuerySet":
        provider, _, name = reference.strip().partition("/")
        return self.offered().filter(provider__name=provider, name=name)


class ChatModel(models.Model):
    provider = models.ForeignKey(Provider, on_delete=models.CASCADE, related_name="chat_models")
    name = models.CharField(max_length=200, help_text="As the provider spells it, such as gpt-4.1.")
    is_default = models.BooleanField("default for new chats", default=False)

    objects = ChatModelQuerySet.as_manager()

    class Meta:
        verbose_name = "model"
        constraints = [models.UniqueConstraint(fields=["provider", "name"], name="one_model_name")]

    def __str__(self) -> str:
        return f"{self.provider.name}/{self.name}"
