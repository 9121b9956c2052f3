"""From the name of a source to a GGUF file on disk, downloading at most once."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from chatapp.providers.builtin import hub
from chatapp.providers.builtin.convert import convert
from chatapp.providers.builtin.status import CannotStart, Report, Status

PREFERRED_REPO, PREFERRED_FILE = "Qwen/Qwen3-4B-GGUF", "Qwen3-4B-Q4_K_M.gguf"
FALLBACK_REPO, FALLBACK_NAME = "HuggingFaceTB/SmolLM2-1.7B-Instruct", "SmolLM2-1.7B-Instruct"
FALLBACK_NOTE = f"Hugging Face refused {PREFERRED_REPO}, so the smaller {FALLBACK_NAME} is used instead."
HUB_FILE = re.compile(r"(?P<repo>\w[\w.-]*/\w[\w.-]*)/(?P<file>(?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)")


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
            model = _named(source, cache_dir, report) if source else _default(cache_dir, report)
    with model.path.open("rb") as file:
        if file.read(4) != b"GGUF":
            raise CannotStart(f"{model.path} is not a GGUF file; name a model in GGUF format.")
    return model


def _named(source: str, cache_dir: Path, report: Report) -> ModelFile:
    match = HUB_FILE.fullmatch(source)
    if not match:
        raise CannotStart(f"There is no file {source}; name a local GGUF file, or a hub file as owner/repo/file.gguf.")
    return _from_hub(match["repo"], match["file"], cache_dir, report)


def _from_hub(repo: str, filename: str, cache_dir: Path, report: Report) -> ModelFile:
    name = Path(filename).stem
    path = hub.fetch(
        repo, filename, cache_dir / repo, lambda done, total: report(Status("downloading", name, done, total))
    )
    return ModelFile(path, name)


def _default(cache_dir: Path, report: Report) -> ModelFile:
    fallback = ModelFile(cache_dir / f"{FALLBACK_NAME}-Q8_0.gguf", FALLBACK_NAME, FALLBACK_NOTE)
    if not fallback.path.exists():
        try:
            return _from_hub(PREFERRED_REPO, PREFERRED_FILE, cache_dir, report)
        except hub.Refused:
            _make_fallback(fallback.path, report)
    return fallback


def _make_fallback(target: Path, report: Report) -> None:
    def progress(done: int, total: int) -> None:
        report(Status("downloading", FALLBACK_NAME, done, total, FALLBACK_NOTE))

    originals = target.with_suffix(".originals")
    config = hub.fetch(FALLBACK_REPO, "config.json", originals)
    tokenizer = hub.fetch(FALLBACK_REPO, "tokenizer.json", originals)
    weights = hub.fetch(FALLBACK_REPO, "model.safetensors", originals, progress)
    report(Status("preparing", FALLBACK_NAME, message=FALLBACK_NOTE))
    convert(config, tokenizer, weights, target)
    shutil.rmtree(originals, ignore_errors=True)  # Absent when the user's hub cache had every file.
