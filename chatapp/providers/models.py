import logging
from datetime import timedelta
from decimal import Decimal
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.contrib.auth.models import Group
from django.core.exceptions import ValidationError
from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext, gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib import locks
from chatapp.lib.addresses import validate_url
from chatapp.lib.digest import fingerprint
from chatapp.lib.encryption import SecretField
from chatapp.lib.prepared import Remembered
from chatapp.providers.kinds import ABILITIES, BUILTIN, KINDS, Ability, Kind

PRICES = ("input_price", "cached_input_price", "cache_write_price", "output_price")
KEEPS_NOTHING = "says that it stores no responses"
MOST_LESSONS = 200
LESSON_LIFE = timedelta(days=7)

logger = logging.getLogger("chatapp.model")

# What the docs of servers that need no key tell people to type. Masking these would garble honest answers.
_PLACEHOLDER_KEYS = {"ollama", "lm-studio", "lmstudio", "not-needed", "no-key"}
# Their own pages give an address without the path at which the API is.
_SHOW_ONLY_A_HOST = ("azure", "ollama", "lmstudio")

_header_safe = RegexValidator(
    r"\A[!-~]*\Z", gettext_lazy("This contains a space or a character that cannot be part of it.")
)
# It becomes part of a host name, so a dot or a slash could send the key elsewhere.
_host_part = RegexValidator(r"\A[A-Za-z0-9][A-Za-z0-9-]*\Z", gettext_lazy("Use only letters, digits and hyphens."))


def _override(ability: Ability) -> "models.BooleanField[bool | None, bool | None]":
    label, help_text = ABILITIES[ability]
    return models.BooleanField(label, null=True, blank=True, help_text=help_text)


class Provider(models.Model):
    """An endpoint that speaks the Responses API."""

    name = models.SlugField(unique=True, help_text=gettext_lazy("Scripts name a model as provider/model."))
    kind = models.CharField(max_length=20, choices=[(key, kind.title) for key, kind in KINDS.items()], default="openai")
    base_url = models.CharField(
        "base URL",
        max_length=500,
        blank=True,
        validators=[validate_url],
        help_text=gettext_lazy("Empty for the kind's usual one."),
    )
    api_key = SecretField(gettext_lazy("API key"), blank=True, default="", validators=[_header_safe])
    project = models.CharField(
        max_length=200,
        blank=True,
        validators=[_header_safe],
        help_text=gettext_lazy("Sent as the OpenAI-Project header."),
    )
    region = models.CharField(
        max_length=63,
        blank=True,
        validators=[_host_part],
        help_text=gettext_lazy("OCI's name for it, such as us-chicago-1."),
    )
    resource = models.CharField(
        max_length=63,
        blank=True,
        validators=[_host_part],
        help_text=gettext_lazy("Azure's NAME in NAME.openai.azure.com."),
    )
    model_file = models.CharField(
        max_length=500,
        blank=True,
        help_text=gettext_lazy(
            "Built-in model only: owner/repository/file.gguf on Hugging Face, or the path of a GGUF file."
        ),
    )

    # None leaves it to the kind. Read these through `can`.
    honours_approvals = _override("honours_approvals")
    store = _override("store")
    sse = _override("sse")
    web_search = _override("web_search")
    code_interpreter = _override("code_interpreter")
    image_generation = _override("image_generation")
    files = _override("files")
    images = _override("images")
    pdfs = _override("pdfs")
    reasoning_effort = _override("reasoning_effort")
    reasoning_summaries = _override("reasoning_summaries")
    include = _override("include")

    # Apart from `honours_approvals`, so that applying the same file again does not undo it.
    ran_unasked_at = models.DateTimeField(null=True, editable=False)
    alert_call = models.UUIDField(null=True, editable=False)  # that call, until an admin acknowledges it
    from_environment = models.BooleanField(default=False, editable=False)
    # The built-in model's progress, as `builtin.status.Status` has it.
    status = models.JSONField(default=dict, blank=True, editable=False)
    # What it was found to do, each with its `model`, `subject`, `value` and `until`. See `remember`.
    lessons = models.JSONField(default=list, blank=True, editable=False)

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
        if self.kind not in KINDS or self.base_url:
            return
        if "base_url" in self.defaults.needs:
            raise ValidationError({"base_url": gettext("This kind of provider has no usual address, so enter one.")})
        if missing := [name for name in self.defaults.needs if not getattr(self, name)]:
            words = gettext("%(title)s needs this.") % {"title": self.defaults.title}
            raise ValidationError(dict.fromkeys(missing, words))

    def can(self, ability: Ability) -> bool:
        override: bool | None = getattr(self, ability)
        return ability in self.defaults.can if override is None else override

    def is_same_endpoint(self, other: "Provider") -> bool:
        """Another key can belong to an organisation with other rules."""
        return (self.kind, self.account, self.api_key) == (other.kind, other.account, other.api_key)

    @locks.transaction()
    def remember(self, subject: str, value: Any = True, *, model: str = "") -> None:
        """Store a lesson, about one model or all. It lapses, because servers are upgraded and accounts change."""
        locks.counters("provider", self.pk)
        stored = Provider.objects.filter(pk=self.pk).first()
        if not stored or not self.is_same_endpoint(stored):
            return  # an admin changed it while it answered
        until = (timezone.now() + LESSON_LIFE).timestamp()
        others = [each for each in stored.current_lessons if (each["model"], each["subject"]) != (model, subject)]
        self.lessons = [*others, {"model": model, "subject": subject, "value": value, "until": until}][-MOST_LESSONS:]
        Provider.objects.filter(pk=self.pk).update(lessons=self.lessons)
        logger.info("provider=%s model=%a learnt %a: %a", self.pk, model, subject, value)

    def recall(self, subject: str, model: str = "") -> Any:
        """The value of a lesson, or None if there is none."""
        for lesson in self.current_lessons:
            if (lesson["subject"], lesson["model"]) == (subject, model):
                return lesson["value"]
        return None

    def refuses(self, subject: str, model: str = "") -> bool:
        return subject in self.defaults.refuses or bool(self.recall(f"refuses {subject}", model))

    @property
    def current_lessons(self) -> list[dict[str, Any]]:
        now = timezone.now().timestamp()
        return [lesson for lesson in self.lessons if lesson["until"] > now]

    @property
    def is_unidentified(self) -> bool:
        """Any program may answer at its address. `openai` is also the kind of a provider that names none."""
        return self.kind == "compatible" or (self.kind == "openai" and self.url != self.defaults.base_url)

    @property
    def abilities(self) -> list[Ability]:
        return [ability for ability in ABILITIES if self.can(ability)]

    @property
    def defaults(self) -> Kind:
        return KINDS[self.kind]

    @property
    def title(self) -> str:
        """How a sentence about it begins."""
        return "The built-in model" if self.is_builtin else f"The provider “{self.name}”"

    @property
    def url(self) -> str:
        usual = self.defaults.base_url.format(region=self.region.lower(), resource=self.resource.lower())
        usual = usual.replace("//127.0.0.1:", f"//{settings.LOCAL_MODELS_HOST}:")  # In a container, that is the host.
        url = (self.base_url or usual).rstrip("/").removesuffix("/responses").removesuffix("/chat/completions")
        if self.kind in _SHOW_ONLY_A_HOST and not urlsplit(url).path:
            return url + urlsplit(usual).path
        return url

    @property
    def account(self) -> str:
        """Names the place where the ids that it gives are valid."""
        return fingerprint([self.pk, self.url, self.project])

    @property
    def secrets(self) -> list[str]:
        return [] if self.api_key.lower() in _PLACEHOLDER_KEYS else [self.api_key]

    @property
    def may_host(self) -> bool:
        return self.can("honours_approvals") and not self.ran_unasked_at

    @property
    def stores(self) -> bool:
        return self.can("store") and not self.recall(KEEPS_NOTHING)

    @property
    def is_builtin(self) -> bool:
        return self.kind == BUILTIN

    @property
    def has_failed(self) -> bool:
        return self.is_builtin and self.status.get("stage") == "failed"

    @property
    def is_starting(self) -> bool:
        return self.is_builtin and self.status.get("stage") not in ("ready", "failed")


def _price(label: str) -> "models.DecimalField[Decimal | None, Decimal | None]":
    return models.DecimalField(
        label, max_digits=12, decimal_places=6, null=True, blank=True, validators=[MinValueValidator(0)]
    )


class ChatModelQuerySet(models.QuerySet["ChatModel"]):
    def offered(self) -> "ChatModelQuerySet":
        """Best first: the admin's default, then any model before the small built-in one."""
        builtin = models.Case(models.When(provider__kind=BUILTIN, then=1), default=0)
        return self.select_related("provider").order_by("-is_default", builtin, "id")

    def offered_to(self, user: User) -> "ChatModelQuerySet":
        """Being an admin opens no model."""
        limits = ChatModel.groups.through.objects.filter(chatmodel=models.OuterRef("pk"))
        return self.offered().filter(~models.Exists(limits) | models.Exists(limits.filter(group__user=user)))

    def named(self, reference: str) -> "ChatModelQuerySet":
        provider, _, name = reference.strip().partition("/")
        return self.offered().filter(provider__name=provider, name=name)


class ChatModel(models.Model):
    provider = models.ForeignKey(Provider, on_delete=models.CASCADE, related_name="chat_models")
    name = models.CharField(max_length=200, help_text=gettext_lazy("As the provider spells it, such as gpt-4.1."))
    is_default = models.BooleanField(gettext_lazy("default for new chats"), default=False)
    groups = models.ManyToManyField(
        Group, blank=True, help_text=gettext_lazy("Only their members can use it. None means everyone.")
    )
    context_window = models.PositiveIntegerField(
        null=True,
        blank=True,
        validators=[MinValueValidator(256), MaxValueValidator(10**9)],
        help_text=gettext_lazy("In tokens."),
    )
    # For a million tokens.
    input_price = _price("input")
    cached_input_price = _price("cached input")
    cache_write_price = _price("cache write")
    output_price = _price("output")
    prices_asked = models.BooleanField(default=False, editable=False)  # the admins were told that it has none

    objects = ChatModelQuerySet.as_manager()

    class Meta:
        verbose_name = "model"
        constraints = [models.UniqueConstraint(fields=["provider", "name"], name="one_model_name")]

    def __str__(self) -> str:
        return f"{self.provider.name}/{self.name}"

    @property
    def has_terms(self) -> bool:
        """Whether an admin has limited it to groups, or given it a price."""
        return any(getattr(self, name) is not None for name in PRICES) or self.groups.exists()

    def why_not_for(self, user: User) -> str:
        """Why this person cannot use it, or "" if they can."""
        if _offered(self.pk, user):
            return ""
        return f"The model “{self.name}” is no longer offered to you. Choose another one, or ask an admin."


@Remembered
def _offered(pk: int, user: User) -> models.QuerySet[ChatModel, int]:
    return ChatModel.objects.offered_to(user).filter(pk=pk).order_by().values_list("pk", flat=True)


@Remembered
def models_offered_to(user: User) -> models.QuerySet[ChatModel]:
    return ChatModel.objects.offered_to(user)
