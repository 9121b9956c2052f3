"""Asking a self-hosted server how large a model's context is. Some drop what does not fit, and say nothing."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from chatapp.lib.data import Data, as_object, as_objects
from chatapp.lib.threads import in_thread
from chatapp.providers import client
from chatapp.providers.errors import ModelError
from chatapp.providers.kinds import BUILTIN
from chatapp.providers.models import ChatModel, Provider

OLLAMA_DEFAULT = 4096
SECONDS = 120  # Ollama first loads the model, which the request would have waited for anyway
SMALLEST, LARGEST = 256, 10**9
PROGRAM, WINDOW = "runs on", "context window"


@dataclass(frozen=True)
class Window:
    tokens: int | None = None
    advice: str = ""  # how to get a larger one, where that is a setting of the server's

    @property
    def cuts_silently(self) -> bool:
        """A server that has advice to give cuts a long request without a word, where others refuse it."""
        return bool(self.advice)


@dataclass
class _Probe:
    provider: Provider
    has_failed: bool = False  # so a route that gave nothing may exist all the same

    async def ask(self, path: str, body: Data | None = None) -> Data:
        try:
            return await client.ask_server(self.provider, path, body)
        except ModelError as error:
            if error.is_passing:
                raise
            self.has_failed = True
            return {}


def window_of(model: ChatModel) -> Window:
    found = model.provider.recall(WINDOW, model.name)
    if model.context_window and (not found or model.context_window < found):
        return Window(model.context_window)
    if _program(model) != "ollama" or model.name.endswith((":cloud", "-cloud")):  # those do not run on that machine
        return Window(found)
    if found:
        return Window(found, f"Ollama gives it {found:,} tokens. An admin can raise OLLAMA_CONTEXT_LENGTH.")
    advice = "An admin can raise OLLAMA_CONTEXT_LENGTH, and set the model's context window to match."
    return Window(OLLAMA_DEFAULT, f"Ollama usually gives it {OLLAMA_DEFAULT:,} tokens. {advice}")


def can_measure(model: ChatModel) -> bool:
    program = _program(model)
    return program is None or program in _ASKERS


async def measure(model: ChatModel) -> None:
    """Before each request, since such a server can be restarted with another window at any time."""
    probe, program = _Probe(model.provider), _program(model)
    candidates = list(_ASKERS) if program is None else [each for each in _ASKERS if each == program]
    try:
        async with asyncio.timeout(SECONDS):
            for candidate in candidates:
                tokens = await _ASKERS[candidate](probe, model.name)
                if tokens is not None:
                    await in_thread(_note, model, candidate, tokens)
                    return
    except (ModelError, TimeoutError):
        return  # the request itself will say what is wrong
    if program is None and not probe.has_failed:
        await in_thread(_note, model, "", 0)


def _program(model: ChatModel) -> str | None:
    """A key of `_ASKERS`, anything else for a provider that tells no window, or None until that is found out."""
    provider = model.provider
    if provider.is_unidentified:
        program: str | None = provider.recall(PROGRAM, model.name)
        return program
    return "llamacpp" if provider.kind == BUILTIN else provider.kind


def _note(model: ChatModel, program: str, tokens: int) -> None:
    if _program(model) is None:
        model.provider.remember(PROGRAM, program, model=model.name)
    if tokens and tokens != model.provider.recall(WINDOW, model.name):
        model.provider.remember(WINDOW, tokens, model=model.name)


# Each returns None if the server is not that program, and 0 if it is but does not tell.


async def _ask_ollama(probe: _Probe, name: str) -> int | None:
    loaded = await probe.ask("api/ps")
    if "models" not in loaded:
        # A proxy may let only /v1 through, where Ollama still gives itself away.
        listed = as_objects((await probe.ask("v1/models")).get("data"))
        return 0 if any(each.get("owned_by") == "library" for each in listed) else None
    if not _ollama_entry(loaded, name):
        await probe.ask("api/generate", {"model": name})  # with no prompt, this only loads it
        loaded = await probe.ask("api/ps")
    return _tokens(_ollama_entry(loaded, name).get("context_length")) or 0


def _ollama_entry(loaded: Data, name: str) -> Data:
    names = (name.lower(), f"{name.lower()}:latest")
    return next((each for each in as_objects(loaded.get("models")) if str(each.get("name")).lower() in names), {})


async def _ask_llama_cpp(probe: _Probe, name: str) -> int | None:
    entries = as_objects((await probe.ask("v1/models")).get("data"))
    if len(entries) > 1:  # with a single model, it answers to any name
        entries = [each for each in entries if each.get("id") == name]
    return _tokens(as_object(entries[0].get("meta")).get("n_ctx")) if entries else None


async def _ask_lm_studio(probe: _Probe, name: str) -> int | None:
    for entry in as_objects((await probe.ask("api/v0/models")).get("data")):
        if entry.get("id") == name and entry.keys() & {"loaded_context_length", "max_context_length"}:
            return _tokens(entry.get("loaded_context_length")) or 0
    return None


def _tokens(value: object) -> int | None:
    return value if isinstance(value, int) and SMALLEST <= value <= LARGEST else None


_ASKERS: dict[str, Callable[[_Probe, str], Awaitable[int | None]]] = {
    "ollama": _ask_ollama,
    "llamacpp": _ask_llama_cpp,
    "lmstudio": _ask_lm_studio,
}
