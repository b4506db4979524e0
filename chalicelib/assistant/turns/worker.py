"""Runs one turn: claims it, keeps it alive, and sees that it ends exactly once, whatever happens."""

import threading
from contextlib import nullcontext
from dataclasses import replace

from chalicelib.abilities.voice.speaking import Speaker
from chalicelib.assistant.agents import records
from chalicelib.assistant.conversations import store as conversations
from chalicelib.assistant.tending import service as tending
from chalicelib.assistant.turns import replacing, store
from chalicelib.assistant.turns.answer import Answer
from chalicelib.assistant.turns.broadcast import IDLE, Broadcast
from chalicelib.assistant.turns.schemas import Ending, Reply, TickDone, TurnJob
from chalicelib.core import leases, pulse, wakeups
from chalicelib.core.caller import Caller
from chalicelib.core.errors import FikoError, Unavailable
from chalicelib.core.wire import Document
from chalicelib.system import events, failures, frames
from chalicelib.system.notifications import outbox

# Each look wakes the database too. This is as seldom as keeps a cancel within a quarter of a second.
_LOOK_SECONDS = 0.2


def run(job: TurnJob) -> None:
    # From before the claim, so that no signal falls between the two.
    with wakeups.expecting(store.signal_key(job.conversation_id)) as signalled:
        if conversation := store.claim(job.conversation_id, job.turn_id):
            turn = conversation["turn"]
            with Speaker(turn["spokenTo"], turn["id"]) if "spokenTo" in turn else nullcontext() as speaker:
                _Turn(conversation, speaker).run(signalled)
            return
    owner = Caller(job.team_id, job.user_id)
    if conversations.find(owner, job.conversation_id) is None:
        # It was deleted between the turn's start and the storing of its message.
        conversations.delete_messages(owner, job.conversation_id)


class _Turn:
    def __init__(self, conversation: Document, speaker: Speaker | None) -> None:
        self._conversation, self._turn, self._speaker = conversation, conversation["turn"], speaker
        self._broadcast = Broadcast(self._turn["id"], self._turn["boundTo"], speaker)
        self._answer = Answer(conversation, self._broadcast)
        self._needs_tending = "tending" in conversation

    def run(self, signalled: threading.Event) -> None:
        with pulse.during(*([self._speaker.beat] if self._speaker else [])):
            ending = self._generate(signalled)
        if self._speaker:
            self._speaker.end(is_whole=isinstance(ending, Reply) and ending.status != "stopped")
        with pulse.only():
            try:
                ending = self._store(ending)
            except Exception as error:
                # The lease runs out by itself, and frees the conversation.
                ending = failures.explain(error)
            wakeups.wake(self._turn["id"])
            self._broadcast.end(ending)
        if self._needs_tending:
            tending.enqueue(self._conversation["_id"])

    def _generate(self, signalled: threading.Event) -> Ending:
        renewing = leases.renewing(lambda: store.renew(self._conversation))
        looking = pulse.every(wakeups.polling(_LOOK_SECONDS), self._look, signalled)
        try:
            with pulse.during(renewing, looking, self._broadcast.beat):
                self._heed(self._turn)
                self._broadcast.event("assistant.thinking", {"userMessageId": self._turn["messageId"]})
                pulse.beat()
                return self._answer.generate()
        except pulse.Interrupted as stop:
            text = self._broadcast.text_so_far()
            if isinstance(stop, pulse.OutOfTime) and not text and not self._answer.used_tools:
                return Unavailable("The server stopped before it began this reply. Send the message again.")
            return Reply(text, "stopped", stop.reason)
        except Exception as error:
            return failures.explain(error)

    def _look(self) -> None:
        self._heed(store.signals(self._conversation))

    def _heed(self, signals: Document | None) -> None:
        if signals is None:
            raise pulse.Interrupted("deleted")
        # Nobody hears of a tick until it is known to have something to say.
        if "tick" not in self._turn:
            self._broadcast.admit(signals["listeners"])
        if reason := signals.get("cancel"):
            raise pulse.Interrupted(reason)

    def _store(self, ending: Ending) -> Ending:
        """The conversation is free before anybody hears that the turn is over, so the next message never conflicts."""
        is_silent = "tick" in self._turn and isinstance(ending, Reply) and self._answer.has_nothing_to_say
        has_words = isinstance(ending, Reply) and bool(ending.text.strip())
        if not has_words:
            replacing.bring_back(self._conversation)
        ending, changes = self._keep(ending, is_silent=is_silent)
        self._needs_tending |= "tending.dueAt" in changes
        is_complete = isinstance(ending, Reply) and ending.status == "complete"
        if "tick" in self._turn and is_complete and (self._answer.has_changed_something or not is_silent):
            events.publish(TickDone(self._answer.caller, self._conversation["agentId"], self._turn["tick"]["tasks"]))
        self._answer.record(ending, is_silent=is_silent)
        if "tick" in self._turn and has_words and not is_silent and isinstance(ending, Reply):
            said = {"conversationId": self._conversation["_id"], "messageId": self._turn["id"], "status": ending.status}
            changes |= outbox.event("heartbeat.spoke", said, "agentId")
        last = store.end(self._conversation, changes)
        if last is not None and is_silent:
            for listener in last["listeners"]:
                frames.send(listener, *IDLE)
            return ending
        if last is not None:
            if has_words and "again" in self._turn:
                replacing.discard(self._conversation)
            self._broadcast.admit(last["listeners"])
            outbox.tell(conversations.CONVERSATIONS, self._conversation | changes)
            return ending
        return self._withdraw()

    def _keep(self, ending: Ending, *, is_silent: bool) -> tuple[Ending, Document]:
        """Writes the messages, and gives the conversation's changes."""
        if isinstance(ending, FikoError):
            if self._answer.has_changed_something:
                # What a tool did stays on record, and nobody is invited to have it done again.
                ending.retryable = False
                self._add_reply(Reply(self._broadcast.text_so_far(), "stopped"))
            store.note_failure(self._conversation, ending.detail())
        elif self._is_worth_keeping(ending) and not is_silent:
            reply = self._add_reply(ending)
            return reply, self._answer.settle(reply)
        return ending, {}

    def _withdraw(self) -> Ending:
        """Something else has ended the turn, so its reply must not stay."""
        store.remove_reply(self._conversation)
        if conversations.find(self._answer.caller, self._conversation["_id"]) is None:
            records.delete_prompts(self._conversation["teamId"], self._conversation["_id"])
            return Reply(self._broadcast.text_so_far(), "stopped", "deleted")
        return Unavailable("The server stalled for too long to keep this reply. Send the message again.")

    def _is_worth_keeping(self, reply: Reply) -> bool:
        if "again" in self._turn and self._turn["replaces"]:
            # Without words it would stand beside the earlier reply, which only a record of changes should.
            return bool(reply.text.strip()) or self._answer.has_changed_something
        return bool(reply.text) or self._answer.used_tools

    def _add_reply(self, reply: Reply) -> Reply:
        if "tick" in self._turn:
            store.add_question(self._conversation, self._turn["tick"]["text"])
        report = self._answer.report()
        store.add_reply(
            self._conversation, {"content": reply.text, "status": reply.status} | report | self._answer.tool_fields()
        )
        return replace(reply, extras=report)
