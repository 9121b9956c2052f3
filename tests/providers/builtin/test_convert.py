import pytest


def test_query_rows_are_interleaved_within_each_head_and_value_rows_are_not(originals, tiny_model):
    import gguf
    from safetensors.numpy import load_file

    before = load_file(originals / "model.safetensors")
    after = {each.name: gguf.dequantize(each.data, each.tensor_type) for each in gguf.GGUFReader(tiny_model).tensors}
    query, value = (before[f"model.layers.0.self_attn.{part}_proj.weight"].astype("float32") for part in "qv")

    assert after["blk.0.attn_q.weight"][[0, 1, 2, 32, 33]] == pytest.approx(query[[0, 16, 1, 32, 48]], abs=0.03)
    assert after["blk.0.attn_v.weight"] == pytest.approx(value, abs=0.03)


def test_a_conversion_that_is_cut_short_leaves_no_model(originals, tmp_path, monkeypatch):
    from chatapp.providers.builtin.convert import convert

    def disk_full(self):
        raise OSError("No space left on device")

    monkeypatch.setattr("gguf.GGUFWriter.write_tensors_to_file", disk_full)
    with pytest.raises(OSError, match="No space"):
        convert(
            originals / "config.json",
            originals / "tokenizer.json",
            originals / "model.safetensors",
            tmp_path / "m.gguf",
        )
    assert not (tmp_path / "m.gguf").exists()
