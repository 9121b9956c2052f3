"""From the name of a source to a GGUF file on disk, downloading from Hugging Face at most once."""

import re
import shutil
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import httpx2
from filelock import FileLock
from huggingface_hub import (
    constants,
    get_hf_file_metadata,
    hf_hub_download,
    hf_hub_url,
    is_offline_mode,
    set_client_factory,
    try_to_load_from_cache,
)
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled
from tqdm import tqdm  # type: ignore[import-untyped]

from chatapp.lib.outbound.http import client
from chatapp.providers.builtin.convert import convert
from chatapp.providers.builtin.status import CannotStart, Report, Status

PREFERRED_REPO, PREFERRED_FILE = "Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf"
FALLBACK_REPO, FALLBACK_NAME = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "SmolLM2-1.7B-Instruct"
FALLBACK_NOTE = f"Hugging Face refused {PREFERRED_REPO}, so the smaller {FALLBACK_NAME} is used instead."
HUB_FILE = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)/(?P<file>(?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)")

Progress = Callable[[int, int], None]


class Refused(CannotStart):
    """The hub answered that it will not give this file, so trying again is no use."""


@dataclass(frozen=True)
class ModelFile:
    path: Path
    name: str
    note: str = ""


def obtain(source: str, cache_dir: Path, report: Report) -> ModelFile:
    local = Path(source).expanduser()
    if local.is_file():
        model = ModelFile(local, local.stem)
    else:
        with FileLock(cache_dir / "download.lock"):  # Two installations may share the cache.
            model = _from_hub(source, cache_dir, report) if source else _default(cache_dir, report)
    with model.path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise CannotStart(f"{model.path} is not a GGUF file; name a model in GGUF format.")
    return model


def _from_hub(source: str, cache_dir: Path, report: Report) -> ModelFile:
    match = HUB_FILE.fullmatch(source)
    if not match:
        raise CannotStart(f"There is no file {source}; name a local GGUF file, or a hub file as owner/repo/file.gguf.")
    repo, filename, name = match["repo"], match["file"], Path(source).stem
    path = _fetch(
        repo, filename, cache_dir / repo, lambda done, total: report(Status("downloading", name, done, total))
    )
    return ModelFile(path, name)


def _default(cache_dir: Path, report: Report) -> ModelFile:
    fallback = ModelFile(cache_dir / f"{FALLBACK_NAME}-Q8_0.gguf", FALLBACK_NAME, FALLBACK_NOTE)
    if not fallback.path.exists():
        try:
            return _from_hub(f"{PREFERRED_REPO}/{PREFERRED_FILE}", cache_dir, report)
        except Refused:
            _make_fallback(fallback.path, report)
    return fallback


def _make_fallback(target: Path, report: Report) -> None:
    def progress(done: int, total: int) -> None:
        report(Status("downloading", FALLBACK_NAME, done, total, FALLBACK_NOTE))

    originals = target.with_suffix(".originals")
    config = _fetch(FALLBACK_REPO, "config.json", originals)
    tokenizer = _fetch(FALLBACK_REPO, "tokenizer.json", originals)
    weights = _fetch(FALLBACK_REPO, "model.safetensors", originals, progress)
    report(Status("preparing", FALLBACK_NAME, message=FALLBACK_NOTE))
    convert(config, tokenizer, weights, target)
    shutil.rmtree(originals, ignore_errors=True)  # Absent when the user's hub cache had every file.


def _fetch(repo: str, filename: str, folder: Path, progress: Progress | None = None) -> Path:
    """A file in `folder`, or in the user's own hub cache, needs no network. Only whole files bear their name."""
    if (folder / filename).is_file():
        return folder / filename
    cached = try_to_load_from_cache(repo, filename)
    if isinstance(cached, str):
        return Path(cached)
    for leftover in folder.rglob("*.incomplete"):  # Of a killed download; the hub client never resumes them.
        leftover.unlink()
    constants.HF_HUB_DISABLE_XET = True  # That downloader is native code, with proxy and trust rules of its own.
    constants.HF_HUB_DISABLE_TELEMETRY = True  # It would tell the hub which coding agent, if any, started Sayso.
    hooks = {"request": [_refuse_if_offline]}
    set_client_factory(lambda: client(event_hooks=hooks, follow_redirects=True, timeout=None))
    try:
        total = get_hf_file_metadata(hf_hub_url(repo, filename)).size or 0
        bar = _bar(progress, total) if progress else None
        return Path(hf_hub_download(repo, filename, local_dir=folder, tqdm_class=bar))
    except HfHubHTTPError as error:
        code = error.response.status_code
        if code in (401, 403, 404, 410, 451):
            raise Refused(
                f"Hugging Face refused {repo}/{filename} (HTTP {code}); check the name, "
                "set HF_TOKEN if the model is gated, or name a local GGUF file."
            ) from error
        raise CannotStart(f"Hugging Face answered HTTP {code} for {repo}/{filename}; start again later.") from error
    except (httpx2.TransportError, LocalEntryNotFoundError, OfflineModeIsEnabled) as error:
        raise CannotStart(
            f"Hugging Face could not be reached to download {repo}; "
            "check the connection and start again, or name a local GGUF file."
        ) from error


def _refuse_if_offline(request: httpx2.Request) -> None:
    if is_offline_mode():
        raise OfflineModeIsEnabled("HF_HUB_OFFLINE is set.")


def _bar(progress: Progress, total: int) -> type[Any]:
    """The hub client reports only to progress bars, and may run two for one file: follow the one that is ahead."""
    done, reported_at = 0, time.monotonic()
    progress(done, total)

    class Bar(tqdm):  # type: ignore[misc, unused-ignore]
        def display(self, *args: Any, **kwargs: Any) -> None:
            nonlocal done, reported_at
            done = min(total, max(done, int(self.n)))
            if time.monotonic() - reported_at >= 1:
                reported_at = time.monotonic()
                progress(done, total)

    return Bar
