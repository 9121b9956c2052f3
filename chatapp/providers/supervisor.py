"""Keeping the built-in model's process in step with its provider row."""

import asyncio
import logging
from dataclasses import asdict

from django.conf import settings

from chatapp.lib.threads import in_thread
from chatapp.providers import actions
from chatapp.providers.builtin.process import BuiltinModel
from chatapp.providers.builtin.status import Status, size_in_words
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import Provider

logger = logging.getLogger("chatapp.model")
_running: dict[tuple[int, str], BuiltinModel] = {}


async def run_builtin_model() -> None:
    """Start, replace or stop it. Saving the provider clears a failure, which starts it afresh."""
    provider = await in_thread(Provider.objects.filter(kind=BUILTIN).first)
    if provider and provider.status and (provider.pk, provider.model_file) in _running:
        return
    if provider and settings.SEVERAL_MACHINES:
        refusal = asdict(Status("failed", "", message="The built-in model runs only in the one-machine deployment."))
        if provider.status != refusal:
            await in_thread(actions.report_builtin, provider.pk, refusal)
        return
    await asyncio.to_thread(stop)
    if provider:
        await in_thread(_start, provider)


def stop() -> None:
    while _running:
        _running.popitem()[1].stop()


def _start(provider: Provider) -> None:
    said = ""

    def report(status: Status) -> None:
        nonlocal said
        actions.report_builtin(provider.pk, asdict(status), model.base_url, model.api_key)
        if (line := _describe(status)) != said:
            said = line
            logger.info(line)

    model = BuiltinModel(provider.model_file, settings.MODEL_CACHE_DIR, report)
    _running[provider.pk, provider.model_file] = model
    report(Status("starting", ""))
    model.start()


def _describe(status: Status) -> str:
    name = status.model or "The built-in model"
    if status.stage == "downloading" and status.total:
        size = size_in_words(status.total)
        if percent := 10 * (10 * status.done // status.total):
            return f"Downloading {name}: {percent}% of {size}."
        return f"Downloading {name}, once: {size}. To use a model that you have instead, connect it in the page."
    if status.stage == "failed":
        return f"{status.message} Everything else works: connect another model in the page."
    return f"{name} is {'being prepared' if status.stage == 'preparing' else status.stage}. {status.message}".strip()
