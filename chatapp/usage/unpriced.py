"""Asking the admins for the prices of a model that a budget could not count."""

from django.urls import reverse

from chatapp import live
from chatapp.accounts.models import User
from chatapp.audit.actions import record
from chatapp.lib import locks
from chatapp.lib.threads import in_thread
from chatapp.live import topics
from chatapp.notifications.actions import News, tell
from chatapp.notifications.models import Channel, Notice
from chatapp.providers.models import ChatModel
from chatapp.usage.models import Budget
from chatapp.usage.prices import is_priced


async def ask_for_prices(model_id: str) -> None:
    await in_thread(_ask, model_id)


@locks.policy()
def _ask(model_id: str) -> None:
    model = ChatModel.objects.select_related("provider").filter(pk=model_id, prices_asked=False).first()
    if not model or is_priced(model):
        return
    model.prices_asked = True
    model.save(update_fields=["prices_asked"])
    record("model.unpriced", model)
    news = News(
        Notice.Event.UNPRICED,
        f"The model {model} has no prices",
        "People with a budget cannot use it. Give it an input and an output price, or 0 if it is free.",
        reverse("admin:providers_chatmodel_change", args=[model.pk]),
        {"model": str(model)},
    )
    tell(news, User.objects.filter(is_superuser=True), Channel.objects.filter(reviewers=None))
    live.publish(topics.MODELS, "models")


def still_wanted() -> list[ChatModel]:
    """For an admin's own pages, since an admin may get neither mail nor browser notices."""
    asked = ChatModel.objects.offered().filter(prices_asked=True)
    wanted = [model for model in asked if not is_priced(model)]
    if wanted and Budget.objects.exists():
        return wanted
    return []
