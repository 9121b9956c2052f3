"""Downloads from Hugging Face, with progress and with failures in plain words."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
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
from chatapp.providers.builtin.status import CannotStart

Progress = Callable[[int, int], None]


class Refused(CannotStart):
    """The hub answered that it will not give this file, so trying again is no use."""


def fetch(repo: str, filename: str, folder: Path, progress: Progress | None = None) -> Path:
    """A file in `folder`, or in the user's own hub cache, needs no network. Only whole files bear their name."""
    if (folder / filename).is_file():
        return folder / filename
    cached = try_to_load_from_cache(repo, filename)
    if isinstance(cached, str):
        return Path(cached)
    for leftover in folder.rglob("*.incomplete"):  # Of a killed download; the hub client never resumes them.
        leftover.unlink()
    constants.HF_HUB_DISABLE_XET = True  # That downloader is native code, with proxy and trust rules of its own.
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
        raise CannotStart(f"Hugging Face answered HTTP {code} for {repo}/{filename}; try again later.") from error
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
