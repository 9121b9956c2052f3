from decimal import Decimal

from django.contrib.auth.models import Group
from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models
from django.utils.translation import gettext_lazy

from chatapp.accounts.models import User
from chatapp.lib.prepared import Prepared
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models.providers import Provider

PRICES = ("input_price", "cached_input_price", "cache_write_price", "output_price")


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


@Prepared
def _offered(pk: int, user: User) -> models.QuerySet[ChatModel, int]:
    return ChatModel.objects.offered_to(user).filter(pk=pk).order_by().values_list("pk", flat=True)
