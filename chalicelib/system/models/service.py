from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace

from chalicelib.adapters.llm import ChatModel, Completion, ModelFacts, Request, Sink, UnknownModel
from chalicelib.core import wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import ModelError, ModelNotReady
from chalicelib.core.wire import Document
from chalicelib.system.installation.service import setup_of
from chalicelib.system.installation.store import Snapshot
from chalicelib.system.models import catalog, gate, provider
from chalicelib.system.models.gate import Priority
from chalicelib.system.usage import service as usage


@dataclass(frozen=True, slots=True)
class Watcher(Sink):
    waiting: Callable[[int], None] = lambda _place: None


def chat_model(caller: Caller, snapshot: Snapshot, name: str | None = None) -> ChatModel:
    """The named model, or else the one in use, with the installation's settings. The team's plan must allow it."""
    usage.check(caller, snapshot, "dailyTokens")
    record = snapshot.installation
    with _explaining_setup(record):
        name, facts = _resolve(name or catalog.chosen(record, "chat"), record)
    settings = record.get("settings", {})
    context = settings.get("contextSize") or provider.current().default_context
    return ChatModel(
        name=name,
        context=min(context, facts.context or context),
        temperature=settings.get("temperature"),
        top_p=settings.get("topP") or None,
        max_tokens=settings.get("maxTokens") or None,
        # A model that can think does so unless told not to, and one that cannot refuses to be asked.
        think=bool(settings.get("thinking")) if "thinking" in facts.capabilities else None,
        takes_tools="tools" in facts.capabilities,
        show_reasoning=bool(settings.get("thinking")),
        facts=facts,
    )


def chat(caller: Caller, request: Request, watcher: Watcher) -> Completion:
    # Nobody is waiting for what a schedule started.
    priority = Priority.BACKGROUND if caller.origin == "tick" else Priority.TURN
    with gate.slot(caller.share, priority, watcher.waiting):
        return _counted(caller, request, watcher)


def chat_in_background(
    caller: Caller, model: ChatModel, messages: list[Document], tools: list[Document], format: Document | None = None
) -> Completion:
    """Raises `GaveWay` as soon as a turn wants the model."""
    request = Request(replace(model, think=model.think and False), messages, tools, format)
    with gate.slot(caller.share, Priority.BACKGROUND, lambda _place: None, gives_way=True):
        # A call that only warms the cache is Fiko's own housekeeping.
        return _counted(caller, request, Sink()) if format else provider.current().adapter.chat(request, Sink())


def _counted(caller: Caller, request: Request, sink: Sink) -> Completion:
    pieces = chars = 0
    told: list[tuple[int, int]] = []

    def counting(take: Callable[[str], None]) -> Callable[[str], None]:
        def count(piece: str) -> None:
            nonlocal pieces, chars
            pieces, chars = pieces + 1, chars + len(piece)
            take(piece)

        return count

    counter = Sink(counting(sink.text), counting(sink.reasoning), counted=lambda *tokens: told.append(tokens))
    try:
        done = provider.current().adapter.chat(request, counter)
    except Exception:
        if told:
            # A stopped or declined reply is paid for too. Its own count comes last, and may be missing.
            usage.count(caller, promptTokens=told[-1][0], completionTokens=max(told[-1][1], chars // 4))
        elif pieces:
            # Ollama reports its counts only at the end. Without an estimate, stopping each reply would make it free.
            usage.count(caller, promptTokens=len(wire.dumps(request.messages)) // 4, completionTokens=pieces)
        raise
    usage.count(caller, promptTokens=done.prompt_tokens, completionTokens=done.completion_tokens)
    return done


def _resolve(named: str | None, record: Document) -> tuple[str, ModelFacts]:
    if named:
        return named, catalog.facts(named, record)
    if found := catalog.in_use(record, "chat"):
        try:
            return found, catalog.facts(found, record)
        except UnknownModel:
            # Fiko's own pick was removed from Ollama, unless it is still on its way in.
            if setup_of(record, "chat")["state"] != "ready":
                raise
    if found := catalog.discover("chat"):
        return found, catalog.facts(found, record)
    raise ModelNotReady("Ollama has no chat model. `fiko model NAME` adds one.")


@contextmanager
def _explaining_setup(record: Document) -> Iterator[None]:
    """While `fiko up` is still getting the model, that is the cause worth naming."""
    try:
        yield
    except ModelError as error:
        setup = setup_of(record, "chat")
        if setup["state"] == "ready":
            raise
        percent = f" ({setup['percent']}%)" if "percent" in setup else ""
        raise ModelNotReady(f"The model is not ready. {setup.get('detail', '')}{percent}") from error
