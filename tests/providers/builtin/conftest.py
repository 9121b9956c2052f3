import json
import queue
from importlib.util import find_spec

import pytest

from chatapp.providers.builtin.process import BuiltinModel
from tests.fakes.hub import running_hub

if not find_spec("xllamacpp"):
    pytest.skip("The local extra is not installed", allow_module_level=True)


@pytest.fixture(autouse=True)
def hub(tmp_path, monkeypatch):
    """A model hub on loopback. Every test gets it, so that none can reach the real one."""
    with running_hub(tmp_path) as server:
        for name, value in server.variables.items():
            monkeypatch.setenv(name, value)
        yield server


class Watched(BuiltinModel):
    def __init__(self, source, cache_dir):
        self.updates, self.seen = queue.Queue(), []
        super().__init__(source, cache_dir, self.updates.put)

    def outcome(self):
        while True:
            self.seen.append(self.updates.get(timeout=60))
            if self.seen[-1].stage in ("ready", "failed"):
                return self.seen[-1]


@pytest.fixture
def cache_dir(tmp_path):
    return tmp_path / "models"


@pytest.fixture
def start(cache_dir):
    models = []

    def start(source=""):
        models.append(Watched(str(source), cache_dir))
        models[-1].start()
        return models[-1]

    yield start
    for model in models:
        model.stop()


@pytest.fixture(scope="session")
def extra():
    for package in ["gguf", "huggingface_hub", "ml_dtypes", "safetensors", "xllamacpp"]:
        pytest.importorskip(package)


@pytest.fixture(scope="session")
def originals(extra, tmp_path_factory):
    """A folder with a model of SmolLM2's design, but with one small layer of random weights."""
    import gguf.vocab
    import ml_dtypes
    import numpy as np
    from safetensors.numpy import save_file

    special = ["<|endoftext|>", "<|im_start|>", "<|im_end|>"]
    tokens = [*special, *gguf.vocab.bytes_to_unicode().values(), "th"]
    tokenizer = {
        "model": {"vocab": {token: number for number, token in enumerate(tokens)}, "merges": ["t h"]},
        "added_tokens": [{"content": token, "special": True} for token in special],
    }
    config = {
        "max_position_embeddings": 8192,
        "hidden_size": 64,
        "intermediate_size": 64,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "num_key_value_heads": 2,
        "rms_norm_eps": 1e-5,
        "rope_theta": 130000,
        "bos_token_id": 1,
        "eos_token_id": 2,
    }
    shapes = {
        "embed_tokens": (len(tokens), 64),
        **dict.fromkeys(["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"], 64),
        **{f"layers.0.self_attn.{part}_proj": (64, 64) for part in "qkvo"},
        **{f"layers.0.mlp.{part}_proj": (64, 64) for part in ["gate", "up", "down"]},
    }
    random = np.random.default_rng(0)
    weights = {f"model.{name}.weight": random.normal(size=shape) for name, shape in shapes.items()}
    # Only printable ASCII can win, so that the gibberish is at least valid text.
    weights["model.embed_tokens.weight"][[not (len(token) == 1 and token.isascii()) for token in tokens]] = 0

    folder = tmp_path_factory.mktemp("originals")
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    save_file(
        {name: values.astype(ml_dtypes.bfloat16) for name, values in weights.items()}, folder / "model.safetensors"
    )
    return folder


@pytest.fixture(scope="session")
def tiny_model(originals, tmp_path_factory):
    from chatapp.providers.builtin.convert import convert

    target = tmp_path_factory.mktemp("converted") / "SmolLM2-tiny.gguf"
    convert(originals / "config.json", originals / "tokenizer.json", originals / "model.safetensors", target)
    return target
