"""The starter models, which come from Hugging Face at pinned revisions, and the installing of any model."""

import shutil
from pathlib import Path
from typing import Any

from local.provision import chatml, conversion
from local.provision.hub import Snapshot
from local.provision.locks import installing
from local.provision.progress import Progress

CHAT = "smollm2-1.7b"
TINY_CHAT = "smollm2-135m"
EMBED = "minilm-multilingual"


_SMOLLM_TOKENIZER = (2104556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c")
_STARTERS = {
    CHAT: Snapshot(
        "HuggingFaceTB/SmolLM2-1.7B-Instruct",
        "31b70e2e869a7173562077fd711b654946d38674",
        {
            "config.json": (908, "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
            "tokenizer.json": _SMOLLM_TOKENIZER,
            "model.safetensors": (3422777952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
        },
    ),
    TINY_CHAT: Snapshot(
        "HuggingFaceTB/SmolLM2-135M-Instruct",
        "12fd25f77366fa6b3b4b768ec3050bf629380bac",
        {
            "config.json": (861, "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
            "tokenizer.json": _SMOLLM_TOKENIZER,
            "model.safetensors": (269060552, "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"),
        },
    ),
    EMBED: Snapshot(
        "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2",
        "e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        {
            "config.json": (645, "6300193cb75e01cf80c96decef7187dfb33094d97cc1490b7ead6ff134476e4e"),
            "tokenizer.json": (9081518, "2c3387be76557bd40970cec13153b3bbf80407865484b209e655e5e4729076b8"),
            "model.safetensors": (470641600, "eaa086f0ffee582aeb45b36e34cdd1fe2d6de2bef61f8a559a1bbc9bd955917b"),
        },
    ),
}


def is_starter(name: str) -> bool:
    return name.removesuffix(":latest") in _STARTERS


def install(name: str, ollama_url: str, progress: Progress) -> None:
    """Make sure that this Ollama has the model, and a starter as it is now. Progress is counted in bytes."""
    from local.provision import ollama_models

    if (described := ollama_models.shown(name, ollama_url)) is not None:
        if is_starter(name) and (fields := _fields(name.removesuffix(":latest"))):
            ollama_models.update(name, ollama_url, described, fields)
        return
    if not is_starter(name):
        ollama_models.pull(name, ollama_url, progress)
        return
    name = name.removesuffix(":latest")
    with installing(name, progress) as cache:
        folder = cache / "downloads" / f"{name}-{_STARTERS[name].revision[:8]}"
        if ollama_models.shown(name, ollama_url) is None:
            ollama_models.create(name, ollama_url, _build(name, folder, progress), _fields(name), progress)
        shutil.rmtree(folder, ignore_errors=True)


def _fields(name: str) -> dict[str, Any]:
    if name == EMBED:
        return {}
    # The smallest model makes no usable tool calls, so it is not offered any.
    template = chatml.TEMPLATE if name == CHAT else chatml.WITHOUT_TOOLS
    # At Ollama's 0.8, so small a model often picks the wrong tool.
    return {"template": template, "parameters": {"stop": chatml.STOP, "temperature": 0.2}}


def _build(name: str, folder: Path, progress: Progress) -> Path:
    from local.provision import bert_gguf, llama_gguf

    convert = bert_gguf.convert if name == EMBED else llama_gguf.convert
    return conversion.build(name, _STARTERS[name], convert, folder / "model.gguf", progress)
