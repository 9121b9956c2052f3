"""The provider that the environment describes."""

import logging

from environs import Env

from chatapp.providers import actions
from chatapp.providers.discovery import OPENAI_MODELS, SHORT_LIST, list_models, suggest
from chatapp.providers.errors import ModelError
from chatapp.providers.kinds import BUILTIN, KINDS
from chatapp.providers.models import Provider

logger = logging.getLogger("chatapp.model")


def adopt_environment() -> None:
    """OPENAI_API_KEY makes a first provider, and keeps that one's key up to date."""
    env = Env()
    key, base_url = env.str("OPENAI_API_KEY", "").strip(), env.str("OPENAI_BASE_URL", "").strip().rstrip("/")
    provider = Provider.objects.filter(from_environment=True).first()
    if not key or (not provider and Provider.objects.exclude(kind=BUILTIN).exists()):
        return
    provider = provider or Provider(name="openai", from_environment=True)
    models = env.str("SAYSO_MODELS", "").replace(",", " ").split()
    if (provider.api_key, provider.base_url) == (key, base_url) and not models:
        return
    if provider.base_url != base_url:
        # Whether another server honours approvals is unknown, so its tools go direct.
        provider.kind = "openai" if base_url in ("", KINDS["openai"].base_url) else "compatible"
        provider.honours_approvals = None
    provider.api_key, provider.base_url = key, base_url
    provider.full_clean()
    if not models and not provider.pk:
        try:
            listed = list_models(provider)
            models = suggest(provider, listed) or listed[:SHORT_LIST]
        except ModelError as error:
            logger.warning("Could not list the models for OPENAI_API_KEY. %s", error.cause)
        models = models or OPENAI_MODELS
    actions.save_provider(provider, None, models or None)
