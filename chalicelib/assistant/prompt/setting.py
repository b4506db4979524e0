"""All that a conversation's prompt is made from. Turns and background work share it, and so share the prefix."""

from dataclasses import dataclass, field, replace

from chalicelib.abilities.tools import registry
from chalicelib.adapters.llm import ChatModel
from chalicelib.assistant.agents import acting
from chalicelib.assistant.conversations import store as conversations
from chalicelib.assistant.prompt import composer, transcript
from chalicelib.assistant.prompt.composer import Material, Window
from chalicelib.assistant.prompt.offer import Offer, offer
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.system.installation import store as state
from chalicelib.system.installation.store import Snapshot
from chalicelib.system.models import service as models


@dataclass(frozen=True, slots=True)
class Setting:
    caller: Caller
    snapshot: Snapshot
    model: ChatModel
    offer: Offer
    window: Window
    material: Material
    # What compaction has done: `summary`, `before` (the place up to which that stands) and `prunedBefore`.
    compacted: Document = field(default_factory=dict)
    agent: Document | None = None


def read(caller: Caller, conversation: Document | None, model_name: str | None = None) -> Setting:
    """With no conversation, it is the prefix that all of the caller's conversations start with."""
    agent_id = conversation["agentId"] if conversation else caller.agent_id
    agent = acting.active(caller, agent_id) if agent_id else None
    caller = acting.on_behalf_of(caller, agent) if agent else caller
    snapshot = state.snapshot(caller.team, caller.speaker)
    model = models.chat_model(caller, snapshot, model_name or (agent["model"] if agent else None))
    tools = offer(registry.of(caller, snapshot), model)
    if conversation is None:
        return Setting(caller, snapshot, model, tools, Window(model.context), Material([], tools.size))
    window = Window(**conversation.get("window", {"context": model.context}))
    if window.context != model.context:
        window = Window(model.context)
    afresh = {"before": conversation.get("line", 0)}
    compacted = conversation.get("compacted", afresh)
    window = replace(window, start=max(window.start, compacted.get("before", 0)))
    person = snapshot.of(caller.speaker)
    if "summary" in compacted and "forgottenAt" in person and compacted["at"] <= person["forgottenAt"]:
        compacted = afresh  # It may hold memories. It is made again, from the messages alone.
    # Two past the composer's limit, so that it sees a full window even if the oldest is half an exchange.
    latest = conversations.latest_messages(
        caller,
        conversation["_id"],
        composer.MAX_MESSAGES + 2,
        {"$gte": window.start, "$lte": conversation["seq"]},
        transcript.FIELDS,
    )
    material = Material(
        list(latest)[::-1],
        tools.size,
        compacted.get("summary", ""),
        compacted.get("prunedBefore", 0),
        person.get("scrubbedAt"),
        soul=agent["soul"] if agent else None,
    )
    return Setting(caller, snapshot, model, tools, window, material, compacted, agent)
