"""llama.cpp's own server, which speaks the Responses API with function tools."""

import os
from pathlib import Path

import xllamacpp

from chatapp.providers.builtin.status import CannotStart
from chatapp.providers.kinds import BUILTIN_REPLY_TOKENS

CONTEXT_TOKENS = 8192
SMOLLM2_TEMPLATE = Path(__file__).with_name("smollm2.jinja")


def serve(model: Path, port: int, api_key: str, log_file: Path) -> xllamacpp.Server:
    """It serves only as long as something refers to what this returns."""
    params = xllamacpp.CommonParams()
    params.model.path = str(model)
    params.model_alias = {model.stem}  # Otherwise replies name the file's whole path.
    params.hostnames = ["127.0.0.1"]
    params.port = port
    params.api_keys = [api_key]
    params.ui = False
    params.n_ctx = CONTEXT_TOKENS
    params.n_predict = BUILTIN_REPLY_TOKENS
    params.cache_ram_mib = 1024  # Prompts of other chats, kept so that switching need not read them again.
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = _threads()
    params.use_jinja = True
    params.enable_reasoning = 0  # Thinking first takes minutes on a CPU.
    params.sampling.temp = 0.3
    if model.name.lower().startswith("smollm2"):
        params.chat_template = SMOLLM2_TEMPLATE.read_text(encoding="utf-8")  # Its own template leaves out tools.
        params.sampling.temp = 0.0  # At this size any randomness costs right calls.
    try:
        return xllamacpp.Server(params)
    except RuntimeError as error:
        raise CannotStart(
            f"llama.cpp could not load {model.name}, which may be damaged, unsupported or too big for the memory; "
            f"see {log_file}."
        ) from error


def _threads() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    # Beyond a few, half of them are usually hyperthreads or efficiency cores, which slow llama.cpp down.
    return min(usable, max(4, usable // 2))
