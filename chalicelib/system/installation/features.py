"""What this installation can do, for `/api/system`. A feature adds its own line."""

from collections.abc import Callable

from chalicelib.core.config import ANTHROPIC_URL, config
from chalicelib.core.wire import Document
from chalicelib.system.installation.schemas import Feature, ModelKind
from chalicelib.system.installation.service import setup_of
from chalicelib.system.models import catalog

Describer = Callable[[Document], Feature]

_describers: list[Describer] = []


def feature(describer: Describer) -> Describer:
    """Register a function that describes one feature, given the installation's record."""
    _describers.append(describer)
    return describer


def describe_all(record: Document) -> list[Feature]:
    return [describe(record) for describe in _describers]


@feature
def _chat_model(record: Document) -> Feature:
    if config().llm_provider == "ollama":
        return _model(record, "chat", "llm", "Chat model", "Run `fiko model NAME`, or set OLLAMA_MODEL.")
    described = _model(record, "chat", "llm", "Chat model", "Check ANTHROPIC_API_KEY and ANTHROPIC_MODEL.")
    return described | {"provider": config().llm_provider, "warning": hosted_warning()}


def hosted_warning() -> str:
    where = "Anthropic" if config().anthropic_base_url == ANTHROPIC_URL else "the server in ANTHROPIC_BASE_URL"
    return (
        "Chats leave this machine: messages, and the memories, document excerpts and tool results that go with them, "
        f"are sent to {where}."
    )


@feature
def _embedding_model(record: Document) -> Feature:
    return _model(record, "embed", "embeddings", "Embeddings", "Set OLLAMA_EMBED_MODEL to an embedding model.")


def _model(record: Document, kind: ModelKind, key: str, title: str, hint: str) -> Feature:
    name, setup = catalog.in_use(record, kind), setup_of(record, kind)
    described = Feature(
        key=key,
        title=title,
        group="Models",
        enabled=True,
        configured=name is not None and setup["state"] == "ready",
        provider="ollama",
        detail=setup.get("detail") or name or "No model is chosen.",
    )
    if not described["configured"]:
        described["hint"] = "Wait until it has loaded." if setup["state"] == "loading" else hint
    return described
