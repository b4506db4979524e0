"""Texts as vectors: float32 bytes of unit length."""

import math
import time
from array import array

from chalicelib.adapters import ollama
from chalicelib.core.errors import ModelError, NoEmbeddings
from chalicelib.core.wire import Document
from chalicelib.system.installation.service import setup_of
from chalicelib.system.models import catalog, gate
from chalicelib.system.models.gate import Priority

# Somebody is waiting, and keywords will do. It is long enough for Ollama to load a small model.
_WAITED_FOR_SECONDS = 5
_BACKGROUND_SECONDS = 120
# A turn may wait for two batches: for one to embed its message, and for the next to get its slot.
_BATCH_SECONDS, _MAX_BATCH = 0.25, 8
# The model would cut it far shorter; this only spares sending and tokenising the rest.
_MAX_CHARS = 8000


def model_in_use(installation: Document) -> str | None:
    name = catalog.in_use(installation, "embed")
    return name and catalog.plain_name(name)


def require_model(installation: Document) -> str:
    if name := model_in_use(installation):
        return name
    raise NoEmbeddings("There is no embedding model. Set OLLAMA_EMBED_MODEL.")


def search_detail(installation: Document) -> str:
    """For `/api/system`."""
    name = model_in_use(installation)
    if name and setup_of(installation, "embed")["state"] == "ready":
        return f"Searched by meaning, with {name}, and by keywords."
    return "Searched by keywords only, since no embedding model is ready. Vectors are filled in once one is."


def embed_now(installation: Document, text: str) -> bytes:
    """One short text takes milliseconds, on a model of its own, so it does not queue behind replies."""
    require_model(installation)
    return _embed(installation, [text], _WAITED_FOR_SECONDS)[0]


def try_embed_now(installation: Document, text: str) -> bytes | None:
    try:
        return embed_now(installation, text)
    except ModelError:
        return None


def try_embed_few(installation: Document, texts: list[str], seconds: float) -> list[bytes] | None:
    """For a handful of short texts that somebody waits on."""
    try:
        return _embed(installation, texts, seconds)
    except ModelError:
        return None


class InBackground:
    """Embeds batch after batch. `room` is how many texts the next should have, by how long the last one took."""

    def __init__(self, installation: Document, person: str) -> None:
        self._installation, self._person, self.room = installation, person, 1

    def embed(self, texts: list[str]) -> list[bytes]:
        with gate.slot(self._person, Priority.BACKGROUND, lambda _place: None):
            began = time.monotonic()
            vectors = _embed(self._installation, texts, _BACKGROUND_SECONDS)
            fitting = int(len(texts) * _BATCH_SECONDS / max(time.monotonic() - began, 0.001))
        self.room = max(1, min(fitting, _MAX_BATCH))
        return vectors


def _embed(installation: Document, texts: list[str], patience: float) -> list[bytes]:
    vectors = ollama.embed(catalog.in_use(installation, "embed") or "", [text[:_MAX_CHARS] for text in texts], patience)
    lengths = [math.hypot(*vector) for vector in vectors]
    if len(vectors) != len(texts) or not all(0 < length < math.inf for length in lengths):
        raise ModelError("The embedding model gave no usable vector.")
    return [array("f", [x / length for x in vector]).tobytes() for vector, length in zip(vectors, lengths, strict=True)]
