import shutil

import pytest

PREFERRED = "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"
FALLBACK = "HuggingFaceTB/SmolLM2-1.7B-Instruct"

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("extra")]


@pytest.fixture
def fallback_on_hub(hub, originals):
    hub.files.update({f"{FALLBACK}/{file.name}": file.read_bytes() for file in originals.iterdir()})


def test_the_preferred_model_is_downloaded_once_with_its_size(start, hub, tiny_model):
    hub.files[PREFERRED] = tiny_model.read_bytes()
    first = start()
    status = first.outcome()
    assert (status.stage, status.model, status.message) == ("ready", "Qwen3-4B-Q4_K_M", "")
    assert {status.total for status in first.seen if status.stage == "downloading"} == {tiny_model.stat().st_size}
    assert all(path.endswith(".gguf") for path in hub.requests)  # The client sends no telemetry.

    first.stop()
    hub.requests.clear()
    assert start().outcome() == status
    assert hub.requests == []


def test_when_the_hub_refuses_it_the_fallback_is_converted_and_stays(start, hub, fallback_on_hub, cache_dir):
    first = start()
    status = first.outcome()
    assert (status.stage, status.model) == ("ready", "SmolLM2-1.7B-Instruct")
    assert "refused Qwen" in status.message
    assert not list(cache_dir.rglob("*.safetensors"))

    first.stop()
    hub.requests.clear()
    assert start().outcome() == status
    assert hub.requests == []


def test_weights_in_the_users_hub_cache_are_used_and_kept(start, originals, tmp_path):
    repo = tmp_path / "hf/hub" / f"models--{FALLBACK.replace('/', '--')}"
    snapshot = shutil.copytree(originals, repo / "snapshots" / ("c" * 40))
    (repo / "refs").mkdir()
    (repo / "refs/main").write_text("c" * 40)
    assert start().outcome().stage == "ready"
    assert (snapshot / "model.safetensors").exists()


def test_an_interrupted_download_is_not_taken_for_a_whole_one(start, hub, tiny_model, cache_dir):
    hub.files["owner/repo/tiny.gguf"] = tiny_model.read_bytes()
    hub.stalls = (".gguf",)
    first = start("owner/repo/tiny.gguf")
    assert hub.stalled.wait(60)
    first._child.stop()  # As when the machine loses power, which leaves no time to tidy up.
    assert list(cache_dir.rglob("*.incomplete"))

    hub.stalls = ()
    assert start("owner/repo/tiny.gguf").outcome().stage == "ready"
    assert not list(cache_dir.rglob("*.incomplete"))


def test_a_hub_in_trouble_is_no_reason_to_settle_for_the_fallback(start, hub, fallback_on_hub):
    hub.status_of_others = 503
    status = start().outcome()
    assert status.stage == "failed" and "HTTP 503" in status.message


def test_an_unreachable_hub_is_named(start, hub):
    hub.RequestHandlerClass = lambda *args: None  # Hangs up without an answer.
    status = start().outcome()
    assert status.stage == "failed" and "could not be reached" in status.message


def test_a_named_file_that_the_hub_refuses_is_not_replaced_by_another(start, fallback_on_hub):
    status = start("owner/repo/absent.gguf").outcome()
    assert status.stage == "failed" and "refused owner/repo/absent.gguf (HTTP 403)" in status.message


@pytest.mark.parametrize(
    ("content", "cause"), [(None, "There is no file"), (b"<html>", "not a GGUF file"), (b"GGUF", "could not load")]
)
def test_a_bad_local_file_is_named(start, tmp_path, content, cause):
    file = tmp_path / "mine.gguf"
    if content:
        file.write_bytes(content)
    status = start(file).outcome()
    assert status.stage == "failed" and cause in status.message and "mine.gguf" in status.message
