"""The provider that the environment describes."""

import logging

from environs import Env

from chatapp.providers import actions
from chatapp.providers.discovery import OPENAI_MODELS, SHORT_LIST, list_models, read_names, suggest
from chatapp.providers.errors import ModelError
from chatapp.providers.kinds import BUILTIN, KINDS
from chatapp.providers.models import ChatModel, Provider

logger = logging.getLogger("chatapp.model")


def adopt_environment() -> None:
    """OPENAI_API_KEY makes a first provider, and keeps that one's key up to date."""
    env = Env()
    key, base_url = env.str("OPENAI_API_KEY", "").strip(), env.str("OPENAI_BASE_URL", "").strip().rstrip("/")
    provider = Provider.objects.filter(from_environment=True).first()
    if not key or (not provider and Provider.objects.exclude(kind=BUILTIN).exists()):
        return
    provider = provider or Provider(name="openai", from_environment=True)
    known = ChatModel.objects.filter(provider__from_environment=True).values_list("name", flat=True)
    models = read_names(env.str("SAYSO_MODELS", ""), set(known))
    if (provider.api_key, provider.base_url) == (key, base_url) and not models:
        _replace_guesses(provider)
        return
    if provider.base_url != base_url:
        # Whether another server honours approvals is unknown, so its tools go direct.
        provider.kind = "openai" if base_url in ("", KINDS["openai"].base_url) else "compatible"
        provider.honours_approvals = None
    provider.api_key, provider.base_url = key, base_url
    provider.full_clean()
    if not models and not provider.pk:
        models = _pick(provider, _listed(provider)) or OPENAI_MODELS
    actions.save_provider(provider, None, models or None)


def _replace_guesses(provider: Provider) -> None:
    """A local server that was still loading at the first start got OpenAI's names, and may have none of them."""
    offered = {model.name for model in provider.chat_models.all()}
    if provider.kind == "openai" or offered != set(OPENAI_MODELS):
        return
    if any(model.has_terms for model in provider.chat_models.all()):
        return  # their replacements would be open to everyone
    if (listed := _listed(provider)) and offered.isdisjoint(listed):
        actions.save_provider(provider, None, _pick(provider, listed))


def _listed(provider: Provider) -> list[str]:
    try:
        return list_models(provider)
    except ModelError as error:
        logger.warning("Could not list the models for OPENAI_API_KEY. %s", error.cause)
        return []


def _pick(provider: Provider, listed: list[str]) -> list[str]:
    return suggest(provider, listed) or listed[:SHORT_LIST]
