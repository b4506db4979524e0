import io
import json
import struct

import gguf
import numpy as np
import pytest
from gguf import GGMLQuantizationType as Kind
from gguf.vocab import bytes_to_unicode
from hypothesis import given
from hypothesis import strategies as st

from local.provision import whisper_ggml

CONFIG = {
    "vocab_size": 3,
    "max_source_positions": 15,
    "d_model": 32,
    "encoder_attention_heads": 2,
    "encoder_layers": 1,
    "max_target_positions": 7,
    "decoder_attention_heads": 4,
    "decoder_layers": 12,
    "num_mel_bins": 2,
}
# A name and shape on Hugging Face, and the name, shape and type that whisper.cpp asks for.
TENSORS = [
    ("encoder.conv1.weight", (32, 2, 3), "encoder.conv1.weight", (32, 2, 3), Kind.F16),
    ("encoder.conv1.bias", (32,), "encoder.conv1.bias", (32, 1), Kind.F32),
    ("encoder.embed_positions.weight", (15, 32), "encoder.positional_embedding", (15, 32), Kind.F32),
    ("encoder.layer_norm.bias", (32,), "encoder.ln_post.bias", (32,), Kind.F32),
    ("encoder.layers.0.self_attn_layer_norm.bias", (32,), "encoder.blocks.0.attn_ln.bias", (32,), Kind.F32),
    ("encoder.layers.0.final_layer_norm.bias", (32,), "encoder.blocks.0.mlp_ln.bias", (32,), Kind.F32),
    ("encoder.layers.0.fc2.weight", (32, 64), "encoder.blocks.0.mlp.2.weight", (32, 64), Kind.Q8_0),
    ("decoder.embed_tokens.weight", (3, 32), "decoder.token_embedding.weight", (3, 32), Kind.Q8_0),
    ("decoder.layers.11.encoder_attn.q_proj.bias", (32,), "decoder.blocks.11.cross_attn.query.bias", (32,), Kind.F32),
    ("decoder.layer_norm.weight", (32,), "decoder.ln.weight", (32,), Kind.F32),
]


def integers(file, count):
    return struct.unpack(f"<{count}i", file.read(4 * count))


def tokens(file):
    return [file.read(*integers(file, 1)) for _ in range(*integers(file, 1))]


def save(folder, weights):
    header, offset = {}, 0
    for name, values in weights.items():
        header[f"model.{name}"] = {
            "dtype": "F32",
            "shape": values.shape,
            "data_offsets": [offset, offset + values.nbytes],
        }
        offset += values.nbytes
    head, body = json.dumps(header).encode(), b"".join(values.tobytes() for values in weights.values())
    (folder / "model.safetensors").write_bytes(struct.pack("<q", len(head)) + head + body)
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "preprocessor_config.json").write_text(json.dumps({"mel_filters": [[1, 2, 3], [4, 5, 6]]}))
    (folder / "vocab.json").write_text(json.dumps({"Ġa": 1, "!": 0}))


def test_a_model_reads_back_as_the_loader_expects(tmp_path):
    random, seen = np.random.default_rng(0), []
    weights = {name: random.uniform(-1, 1, shape).astype("<f4") for name, shape, *_ in TENSORS}
    save(tmp_path, weights)
    whisper_ggml.convert(tmp_path, tmp_path / "model.bin", lambda done, total: seen.append(done / total))

    file = io.BytesIO((tmp_path / "model.bin").read_bytes())
    assert file.read(4) == b"lmgg"
    assert integers(file, 11) == (3, 15, 32, 2, 1, 7, 32, 4, 12, 2, 2007)
    assert integers(file, 2) == (2, 3) and struct.unpack("<6f", file.read(24)) == (1, 2, 3, 4, 5, 6)
    assert tokens(file) == [b"!", b" a"]
    for source, _, name, shape, kind in sorted(TENSORS):
        assert integers(file, 3 + len(shape)) == (len(shape), len(name), kind, *reversed(shape))
        assert file.read(len(name)).decode() == name
        size = np.prod(gguf.quant_shape_to_byte_shape(shape, kind))
        values = gguf.dequantize(np.frombuffer(file.read(size), np.uint8), kind)
        assert values == pytest.approx(weights[source].ravel(), abs=0.005)
    assert not file.read() and seen[-1] == 1


@given(st.lists(st.binary(min_size=1), unique=True))
def test_tokens_keep_their_bytes_and_numbers(expected):
    letters = bytes_to_unicode()
    vocabulary = {"".join(letters[byte] for byte in token): number for number, token in enumerate(expected)}
    assert tokens(io.BytesIO(whisper_ggml._tokens(dict(sorted(vocabulary.items()))))) == expected
