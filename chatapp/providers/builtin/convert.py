"""SmolLM2's safetensors to an 8-bit GGUF file. llama.cpp's own converter would bring in PyTorch."""

import json
import os
from pathlib import Path
from typing import Any

import gguf
import ml_dtypes  # noqa: F401 (importing it teaches NumPy the weights' bfloat16)
import numpy as np
from safetensors import safe_open

Q8_0 = gguf.GGMLQuantizationType.Q8_0


def convert(config_file: Path, tokenizer_file: Path, weights_file: Path, target: Path) -> None:
    config = json.loads(config_file.read_bytes())
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    _add_shape(writer, config)
    _add_tokenizer(writer, config, json.loads(tokenizer_file.read_bytes()))
    _add_weights(writer, config, weights_file)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    with partial.open("r+b") as file:
        os.fsync(file.fileno())  # Or a power cut could leave the final name on half a file.
    partial.replace(target)


def _add_shape(writer: gguf.GGUFWriter, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def _add_tokenizer(writer: gguf.GGUFWriter, config: dict[str, Any], tokenizer: dict[str, Any]) -> None:
    vocabulary = tokenizer["model"]["vocab"]
    tokens = sorted(vocabulary, key=vocabulary.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
    writer.add_token_merges(tokenizer["model"]["merges"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def _add_weights(writer: gguf.GGUFWriter, config: dict[str, Any], weights_file: Path) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    with safe_open(weights_file, framework="numpy") as weights:
        for key in weights.keys():  # noqa: SIM118 (it is no dict)
            name = names.get_name(key, try_suffixes=[".weight"])
            if name is None:
                raise ValueError(f"{key} is not a tensor of a Llama model")
            tensor = weights.get_tensor(key).astype(np.float32)
            if "q_proj" in key:
                tensor = _interleave(tensor, config["num_attention_heads"])
            elif "k_proj" in key:
                tensor = _interleave(tensor, config["num_key_value_heads"])
            if tensor.ndim == 1:
                writer.add_tensor(name, tensor)
            else:
                writer.add_tensor(name, gguf.quantize(tensor, Q8_0), raw_dtype=Q8_0)


def _interleave(tensor: Any, heads: int) -> Any:
    """Transformers rotates the two halves of a head against each other; llama.cpp rotates neighbouring rows."""
    return tensor.reshape(heads, 2, -1, tensor.shape[1]).swapaxes(1, 2).reshape(tensor.shape)
