import json
import subprocess
import sys
import time

import httpx

HISTORY = [
    {"role": "user", "content": "Hello"},
    {"type": "message", "role": "assistant", "content": "Hello to you"},  # llama.cpp insists on this "type".
    {"role": "user", "content": "Add one"},
    {"type": "function_call", "call_id": "call_1", "name": "sums__add", "arguments": '{"n": 1}'},
    {"type": "function_call_output", "call_id": "call_1", "output": "It is 2."},
]
TOOL = {
    "type": "function",
    "name": "sums__add",
    "description": "Add a number.",
    "parameters": {"type": "object", "properties": {"n": {"type": "integer"}}},
    "strict": False,
}


def post(url, api_key, body):
    return httpx.post(url, json=body, headers={"Authorization": f"Bearer {api_key}"}, trust_env=False, timeout=60)


def answers(base_url):
    try:
        return bool(httpx.get(f"{base_url}/health", trust_env=False))
    except httpx.TransportError:
        return False


def test_it_streams_a_response_to_a_history_with_calls_but_only_for_its_key(start, tiny_model, capfd):
    model = start(tiny_model)
    assert model.outcome().stage == "ready"
    body = {"model": "any", "stream": True, "store": False, "input": HISTORY, "tools": [TOOL], "max_output_tokens": 4}

    lines = post(f"{model.base_url}/responses", model.api_key, body).text.strip().splitlines()

    assert json.loads(lines[-1].removeprefix("data: "))["response"]["output"][0]["type"] == "message"
    assert post(f"{model.base_url}/responses", "another", body).status_code == 401
    assert capfd.readouterr() == ("", "")


def test_a_model_that_is_stopped_reports_no_failure(start, tiny_model):
    model = start(tiny_model)
    model.outcome()
    model.stop()
    assert not answers(model.base_url)
    assert model.updates.empty()


def test_a_missing_extra_is_named(start, tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text("raise ModuleNotFoundError('No module named xllamacpp')")
    monkeypatch.syspath_prepend(tmp_path)
    status = start().outcome()
    assert status.stage == "failed" and "`local` extra" in status.message


def test_spinning_is_limited_before_openmp_loads(start, tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text("import os; raise ImportError(os.environ['GOMP_SPINCOUNT'])")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.delenv("GOMP_SPINCOUNT", raising=False)
    assert "(10000)" in start().outcome().message


def test_a_child_that_dies_is_reported(start, tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text("import signal; signal.raise_signal(signal.SIGKILL)")
    monkeypatch.syspath_prepend(tmp_path)
    status = start().outcome()
    assert status.stage == "failed" and "signal 9" in status.message


def test_the_parent_imports_nothing_heavy():
    module = "chatapp.providers.builtin.process"
    script = f"import sys, {module}; assert not {{'django', 'xllamacpp', 'huggingface_hub', 'mcp'}} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_it_dies_with_a_parent_that_is_killed(tiny_model, cache_dir):
    script = """
import pathlib, sys
from chatapp.providers.builtin.process import BuiltinModel
def tell(status):
    if status.stage in ("ready", "failed"):
        print(model.base_url, flush=True)
model = BuiltinModel(sys.argv[1], pathlib.Path(sys.argv[2]), tell)
model.start()
input()
"""
    command = [sys.executable, "-c", script, tiny_model, cache_dir]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as parent:
        base_url = parent.stdout.readline().strip()
        assert answers(base_url)
        parent.kill()
    deadline = time.monotonic() + 10
    while answers(base_url):
        assert time.monotonic() < deadline
        time.sleep(0.05)
