"""Converts a Whisper model from Hugging Face's layout into whisper.cpp's, which is older than GGUF."""

import json
import re
import struct
from collections.abc import Callable, Mapping
from pathlib import Path

import gguf
import numpy as np
from gguf import GGMLQuantizationType as Kind
from gguf.utility import SafetensorsLocal
from gguf.vocab import bytes_to_unicode
from numpy.typing import NDArray

_MAGIC = 0x67676D6C
_MATRICES = Kind.Q8_0
_FILE_TYPE = 1000 * gguf.GGML_QUANT_VERSION + gguf.LlamaFileType.MOSTLY_Q8_0
_SIZES = (
    "vocab_size",
    "max_source_positions",
    "d_model",
    "encoder_attention_heads",
    "encoder_layers",
    "max_target_positions",
    "d_model",
    "decoder_attention_heads",
    "decoder_layers",
    "num_mel_bins",
)
_RENAMED = {
    "model.": "",
    "encoder.layer_norm": "encoder.ln_post",
    "decoder.layer_norm": "decoder.ln",
    "embed_positions.weight": "positional_embedding",
    "embed_tokens": "token_embedding",
    "layers": "blocks",
    "self_attn": "attn",
    "encoder_attn": "cross_attn",
    "final_layer_norm": "mlp_ln",
    "_layer_norm": "_ln",
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "out_proj": "out",
    "fc1": "mlp.0",
    "fc2": "mlp.2",
}
_PART = re.compile("|".join(map(re.escape, _RENAMED)))


def convert(folder: Path, target: Path, report: Callable[[int, int], None]) -> None:
    config, features, vocabulary = (
        json.loads((folder / f"{name}.json").read_bytes()) for name in ("config", "preprocessor_config", "vocab")
    )
    filters = np.array(features["mel_filters"], "<f4")
    tensors = SafetensorsLocal(folder / "model.safetensors").tensors
    done, total = 0, sum(tensor.data_range.size for tensor in tensors.values())
    with target.open("wb") as file:
        file.write(_integers(_MAGIC, *(config[size] for size in _SIZES), _FILE_TYPE))
        file.write(_integers(*filters.shape) + filters.tobytes())
        file.write(_tokens(vocabulary))
        for name, tensor in tensors.items():
            values = gguf.dequantize(np.asarray(tensor.mmap_bytes()), Kind[tensor.dtype]).reshape(tensor.shape)
            file.write(_tensor(_PART.sub(lambda part: _RENAMED[part[0]], name), values))
            done += tensor.data_range.size
            report(done, total)


def _integers(*numbers: int) -> bytes:
    return struct.pack(f"<{len(numbers)}i", *numbers)


def _tokens(vocabulary: Mapping[str, int]) -> bytes:
    # The vocabulary spells each byte as a printable character, and a token may be half a letter.
    byte_of = {character: byte for byte, character in bytes_to_unicode().items()}
    tokens = [bytes(map(byte_of.__getitem__, token)) for token in sorted(vocabulary, key=vocabulary.__getitem__)]
    return _integers(len(tokens)) + b"".join(_integers(len(token)) + token for token in tokens)


def _tensor(name: str, values: NDArray[np.float32]) -> bytes:
    """The loader insists on one type and shape for each tensor."""
    if values.ndim == 1 or name.endswith("positional_embedding"):
        kind = Kind.F32
    else:
        kind = _MATRICES if values.ndim == 2 else Kind.F16
    shape = (*values.shape, 1) if ".conv" in name and values.ndim == 1 else values.shape
    head = _integers(len(shape), len(name), kind, *reversed(shape))
    return head + name.encode() + gguf.quantize(values, kind).tobytes()
