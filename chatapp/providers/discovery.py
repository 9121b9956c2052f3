"""Finding out whether a provider works, and which models it has."""

import asyncio
import re
from collections.abc import Collection
from contextlib import aclosing
from dataclasses import dataclass
from typing import Any

from asgiref.sync import async_to_sync
from django.utils.text import Truncator
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from chatapp.lib.scrub import Scrubber
from chatapp.providers import blame, client
from chatapp.providers.errors import ModelError
from chatapp.providers.models import Provider
from chatapp.providers.reading import Reading

# OpenAI lists well over a hundred models, most of them not for chat.
OPENAI_MODELS = ["gpt-5.4", "gpt-5.4-mini", "gpt-4.1"]
SHORT_LIST = 20
MOST_LISTED = 5000
MOST_TRIED = 10
LONGEST_NAME = 200
TRIAL_TOKENS = 16
TRIAL_SECONDS = 120  # a local server first loads the model
_NOT_FOR_CHAT = re.compile(r"embed|whisper|\btts\b|dall-e|gpt-image|moderation|transcribe", re.IGNORECASE)


@dataclass
class Trial:
    """One short request, to see whether a model answers."""

    name: str
    problem: ModelError | None = None
    usage: dict[str, Any] | None = None  # None if no answer came


def list_models(provider: Provider) -> list[str]:
    """Raises ModelError, so this also tests the address."""
    if not provider.defaults.lists_models:
        return []
    names = async_to_sync(client.list_models)(provider)
    fit = (name for name in names if 0 < len(name) <= LONGEST_NAME and name.isprintable() and name == name.strip())
    return list(dict.fromkeys(name for name in fit if not _NOT_FOR_CHAT.search(name)))[:MOST_LISTED]


def read_names(text: str, known: Collection[str] = ()) -> list[str]:
    """Lines, commas and semicolons part typed names. A name can hold spaces, and a known one can hold anything."""
    names = []
    for line in map(str.strip, text.split("\n")):
        if line in known:
            names.append(line)
            continue
        for part in re.split("[,;]", line):
            name = part.strip().strip("\"'`").strip()
            if name not in known and all(word in known for word in name.split()):
                names += name.split()
            else:
                names.append(name)
    return list(dict.fromkeys(names))


def suggest(provider: Provider, listed: list[str]) -> list[str]:
    preferred = [name for name in OPENAI_MODELS if name in listed] if provider.kind == "openai" else []
    return preferred or (listed if len(listed) <= SHORT_LIST else [])


def try_models(provider: Provider, names: list[str]) -> list[Trial]:
    """A list of models may need no key, and says nothing of the Responses API."""

    async def try_all() -> list[Trial]:
        return await asyncio.gather(*(try_model(provider, name) for name in names[:MOST_TRIED]))

    return async_to_sync(try_all)()


def problems_in(provider: Provider, trials: list[Trial]) -> list[str]:
    failed: dict[str, list[str]] = {}
    for trial in trials:
        if trial.problem:
            failed.setdefault(in_words(provider, trial.problem), []).append(f"“{trial.name}”")
    sentence = _("%(which)s gave no answer. %(words)s")
    return [sentence % {"which": ", ".join(which), "words": words} for words, which in failed.items()]


async def try_model(provider: Provider, name: str, tools: list[dict[str, Any]] | None = None) -> Trial:
    body = {"model": name, "input": "Say OK.", "max_output_tokens": TRIAL_TOKENS, "store": False, "stream": True}
    if tools:
        body["tools"] = tools
    trial = await _try(provider, name, body)
    if trial.problem and blame.named_parameters(trial.problem, ["store"]):
        del body["store"]
        return await _try(provider, name, body)
    return trial


async def _try(provider: Provider, name: str, body: dict[str, Any]) -> Trial:
    reading = Reading(provider.title)
    try:
        async with asyncio.timeout(TRIAL_SECONDS), aclosing(client.stream(provider, body)) as events:
            async for event in events:
                reading.take(event)
                if reading.finished or reading.error:
                    break
    except ModelError as error:
        return Trial(name, error)
    except TimeoutError:
        words = ngettext(
            "%(title)s took more than %(trial_seconds)s second.",
            "%(title)s took more than %(trial_seconds)s seconds.",
            TRIAL_SECONDS,
        )
        return Trial(name, ModelError(words % {"title": provider.title, "trial_seconds": TRIAL_SECONDS}))
    has_failed = reading.error is not None
    reading.end()
    if not has_failed and not reading.finished:
        return Trial(name, ModelError(_("%(title)s did not finish its answer.") % {"title": provider.title}))
    return Trial(name, reading.error, None if reading.error else reading.usage)


def in_words(provider: Provider, error: ModelError) -> str:
    """For the admin who is setting it up."""
    said = " ".join(Scrubber(provider.secrets).text(error.detail).split())
    detail = f" Detail: {Truncator(said).chars(300)}" if said and not said.startswith("<") else ""
    words = _("%(cause)s Check the key and the address, %(url)s.%(detail)s")
    return words % {"cause": error.cause, "url": provider.url, "detail": detail}
