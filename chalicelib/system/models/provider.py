"""The provider that LLM_PROVIDER names, and all that differs between the two. Embeddings are always Ollama's."""

from dataclasses import dataclass

from chalicelib.adapters import ollama
from chalicelib.adapters.llm import Adapter
from chalicelib.core.config import config

# Ollama reloads a model whenever its context size changes, so the default is one number, and one a laptop can hold.
OLLAMA_CONTEXT = 8192
# Far less than Claude can read, since every turn pays for all of it.
_CLAUDE_CONTEXT = 64_000


@dataclass(frozen=True, slots=True)
class Provider:
    name: str
    adapter: Adapter
    # Its calls are paid for and leave the machine, and it has no models to download.
    is_hosted: bool
    model: str | None
    # Where the settings keep its model. Each has its own, so that a switch leaves no name that means nothing.
    model_setting: str
    default_context: int
    slots: int


def current() -> Provider:
    given = config()
    if given.llm_provider == "ollama":
        return Provider(
            "ollama", ollama, False, given.ollama_model, "model", OLLAMA_CONTEXT, given.ollama_max_concurrent
        )
    from chalicelib.adapters.anthropic import claude

    return Provider(
        "anthropic",
        claude,
        True,
        given.anthropic_model,
        "anthropicModel",
        _CLAUDE_CONTEXT,
        given.anthropic_max_concurrent,
    )
