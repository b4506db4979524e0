"""Runs the background work, one piece after another, and leaves the model to any turn that wants it."""

import logging
from contextlib import suppress
from dataclasses import replace

from chalicelib.abilities.memory import store as memory_records
from chalicelib.abilities.memory.schemas import MemoryAdded
from chalicelib.adapters.llm import PromptTooLong
from chalicelib.adapters.queues import Queue
from chalicelib.assistant.conversations import store as conversations
from chalicelib.assistant.prompt import aside, setting
from chalicelib.assistant.prompt.setting import Setting
from chalicelib.assistant.tending import compaction, judging, learning, store
from chalicelib.core import leases, pulse, wire
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.errors import Conflict, ModelError, NotFound, RateLimited
from chalicelib.core.wire import Document
from chalicelib.identity.events import AccessEnded
from chalicelib.system import events
from chalicelib.system.installation import store as state
from chalicelib.system.models import provider
from chalicelib.system.models.gate import GaveWay

log = logging.getLogger("fiko")

TENDING = Queue("tending", redeliver=False)

_RETRY_SECONDS = 30
_MAX_COMPACTIONS = 6


class TendingJob(wire.Input):
    """For a conversation, or else for a person's new memories."""

    conversation_id: str | None = None
    team_id: str = ""
    user_id: str = ""
    agent_id: str | None = None


def enqueue(conversation_id: str) -> None:
    TENDING.send({"conversationId": conversation_id})


@events.on(MemoryAdded)
def _judge_later(event: MemoryAdded) -> None:
    TENDING.send(event.caller.own | {"agentId": event.caller.agent_id})


@events.on(AccessEnded)
def _drop_work_of_leavers(event: AccessEnded) -> None:
    store.drop_all_of(event.theirs)


def sweep() -> None:
    for conversation in store.overdue(_RETRY_SECONDS):
        enqueue(conversation["_id"])
    for person in memory_records.left_unjudged(_RETRY_SECONDS) if config().memory_auto_learn else ():
        TENDING.send(person)


def run(job: TendingJob) -> None:
    """If the model is down, the work stays marked, and the sweep brings it back."""
    try:
        if job.conversation_id:
            while conversation := store.claim(job.conversation_id):
                _tend(conversation)
        else:
            _judge_all(Caller(job.team_id, job.user_id, agent_id=job.agent_id))
    except (ModelError, PromptTooLong, RateLimited, Conflict, NotFound, pulse.OutOfTime) as error:
        log.info("Background work will be tried again: %s", error)


def _tend(conversation: Document) -> None:
    # The owner is the conversation's, which may have been adopted since.
    caller = Caller.from_document(conversation["tending"]["caller"])
    if caller.origin != "visitor":
        caller = replace(caller, team_id=conversation["teamId"], user_id=conversation["userId"])
    try:
        with suppress(GaveWay), pulse.during(leases.renewing(lambda: store.renew(conversation))):
            # Facts are flushed to memory before the messages that hold them are summarised.
            for work in (_learn, _compact):
                try:
                    work(caller, conversation)
                except (ModelError, PromptTooLong, Conflict, NotFound) as error:
                    if error.retryable:
                        raise
                    log.warning("Background work on %s was given up: %s", conversation["_id"], error)
            store.finish(conversation)
    finally:
        store.release(conversation)


def _learn(caller: Caller, conversation: Document) -> None:
    for message_id in sorted(conversation["tending"].get("learn", {})):
        if message := conversations.find_message(caller, message_id):
            learning.learn(_for_memory(caller, conversation), message)
        store.learned(conversation, message_id)


def _compact(caller: Caller, conversation: Document) -> None:
    for steps in range(_MAX_COMPACTIONS):
        now = setting.read(caller, conversation, conversation.get("model"))
        compacted = compaction.step(now, conversation["_id"])
        if compacted is None:
            if steps:
                aside.warm(now)
            return
        store.set_compacted(conversation, compacted)
        conversation = conversation | {"compacted": compacted}


def _judge_all(caller: Caller) -> None:
    """One at a time for each person, so that two judgements never work on the same older memory."""
    while memory_records.has_unjudged(caller):
        with state.lease(caller.own, "judging") as is_mine:
            if not is_mine:
                return
            with suppress(GaveWay):
                # After the conversation that is most likely in the model's cache.
                judging.judge_next(caller, lambda: _for_memory(caller, conversations.last_used(caller)))


def _for_memory(caller: Caller, conversation: Document | None) -> Setting:
    # Another model has no cache to keep, and would only have the conversation to read for nothing.
    # A hosted one would charge for reading it, at each sentence.
    own_model, last_model = config().memory_learn_model, conversation.get("model") if conversation else None
    if own_model or provider.current().is_hosted:
        now = setting.read(caller, None, own_model or last_model)
        return replace(now, offer=replace(now.offer, shown=[]), material=replace(now.material, tool_bytes=0))
    return setting.read(caller, conversation, last_model)
