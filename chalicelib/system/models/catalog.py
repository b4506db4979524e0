"""Which models there are, and which are in use."""

import time
from functools import lru_cache

from chalicelib.adapters import ollama
from chalicelib.adapters.llm import Listed, ModelFacts, UnknownModel
from chalicelib.core.config import config
from chalicelib.core.errors import BadRequest, ModelError
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as installation
from chalicelib.system.installation.schemas import ModelKind
from chalicelib.system.models import provider
from chalicelib.system.models.schemas import InstalledModel, Models

SWITCHED_OFF = "none"
# A model can be replaced in Ollama under the same name, which no version in MongoDB shows.
_FACTS_SECONDS = 60


def listing() -> Models:
    record, used = installation.read(), provider.current()
    models = [_described(model, record) for model in used.adapter.installed()]
    return {"provider": used.name, "defaultModel": in_use(record, "chat") or "", "models": models}


def _described(model: Listed, record: Document) -> InstalledModel:
    kind: ModelKind | None
    try:
        kind = "chat" if provider.current().is_hosted else _kind(model["name"], facts(model["name"], record))
    except ModelError:
        # One damaged model must not hide the others.
        kind = None
    size, changed = model.get("size", 0), model.get("modified_at", "")
    return {"name": model["name"], "kind": kind, "sizeBytes": size, "modifiedAt": changed}


def chosen(record: Document, kind: ModelKind) -> str | None:
    """The model that a person named."""
    if kind == "embed":
        return config().ollama_embed_model
    used = provider.current()
    name: str | None = record.get("settings", {}).get(used.model_setting)
    return name or used.model


def in_use(record: Document, kind: ModelKind) -> str | None:
    found: str | None = record.get("found", {}).get(kind)
    name = chosen(record, kind) or found
    return None if name == SWITCHED_OFF else name


def discover(kind: ModelKind) -> str | None:
    """Pick an installed model, and remember it: pulling another one must not change the assistant unasked."""
    known = installation.read().get("found", {}).get(kind)
    candidates = sorted(_in_ollama_itself(), key=lambda name: not same_model(name, known or ""))
    found = next((name for name in candidates if kind_of(name) == kind), None)
    if found != known:
        remember(kind, found)
    return found


def local_names() -> list[str]:
    """The models that can answer without a conversation leaving the machine."""
    return [] if provider.current().is_hosted else _in_ollama_itself()


def _in_ollama_itself() -> list[str]:
    """A cloud model would send conversations off the machine, so it is used only when a person names it."""
    return [model["name"] for model in ollama.installed() if not model.get("remote_host")]


def remember(kind: ModelKind, name: str | None) -> None:
    installation.change({f"found.{kind}": name})


def installed_names() -> list[str]:
    return [model["name"] for model in ollama.installed()]


def is_installed(name: str) -> bool:
    return any(same_model(name, other) for other in installed_names())


def require_chat_model(name: str) -> None:
    if problem := _unfit_for_chat(name):
        raise BadRequest(f"model: {problem}", fields=[{"field": "model", "message": problem}])


def _unfit_for_chat(name: str) -> str | None:
    if (used := provider.current()).is_hosted:
        # Asked for by name, since an alias is not in the list.
        try:
            used.adapter.facts(name)
        except UnknownModel as error:
            return str(error)
        return None
    if not is_installed(name):
        return f"{name} is not installed in Ollama; `fiko model {name}` adds it"
    return None if kind_of(name) == "chat" else f"{name} is not a chat model"


def same_model(one: str, other: str) -> bool:
    return plain_name(one) == plain_name(other)


def plain_name(name: str) -> str:
    return name.lower().removesuffix(":latest")


def kind_of(name: str) -> ModelKind | None:
    return _kind(name, ollama.facts(name))


def _kind(name: str, known: ModelFacts) -> ModelKind | None:
    capabilities = known.capabilities
    # The name counts too: Ollama marks some embedding models that are built on a chat model as "completion".
    if "embedding" in capabilities or "embed" in name.lower():
        return "embed"
    return "chat" if "completion" in capabilities else None


def facts(name: str, record: Document) -> ModelFacts:
    return _facts(name, record.get("version"), time.monotonic() // _FACTS_SECONDS)


@lru_cache(maxsize=256)
def _facts(name: str, _version: str | None, _period: float) -> ModelFacts:
    return provider.current().adapter.facts(name)
