"""From a conversation to its reply: ask the model, run the tools that it calls, and ask again."""

from dataclasses import asdict, replace
from functools import partial
from itertools import chain

from chalicelib.abilities.memory import finding as memories
from chalicelib.adapters.llm import VERBATIM, Completion, PromptTooLong, Request, storable
from chalicelib.assistant.agents import records
from chalicelib.assistant.agents import store as agents
from chalicelib.assistant.prompt import composer, recall, setting
from chalicelib.assistant.prompt.setting import Setting
from chalicelib.assistant.tending import compaction, learning
from chalicelib.assistant.tending import store as tending
from chalicelib.assistant.turns import store
from chalicelib.assistant.turns.broadcast import Broadcast
from chalicelib.assistant.turns.calls_in_text import CallsInText
from chalicelib.assistant.turns.schemas import NO_REPLY, Ending, Reply
from chalicelib.assistant.turns.toolbox import MAX_RUNS, Run, Toolbox, trim
from chalicelib.core import wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import FikoError, ModelError, TooLarge, Unavailable
from chalicelib.core.wire import Document
from chalicelib.system.models import service as models

MAX_ROUNDS, _MAX_SOURCES = 8, 10
_MAX_RESULT_CHARS, _MIN_RESULT_CHARS = 16_000, 300
_MAX_WASTED_ROUNDS, _SHORTEST_CALL_TOKENS = 2, 12
_NO_SUCH_TOOL = "There is no such tool. Answer me in plain text."
_GAVE_UP = "I used all the tool calls that one reply may make, and did not reach an answer."


class Answer:
    def __init__(self, conversation: Document, broadcast: Broadcast) -> None:
        self.caller = Caller.from_document(conversation["turn"]["caller"])
        self._conversation, self._broadcast = conversation, broadcast
        self._facts: Document = {}
        self._agent: Document | None = None
        self._toolbox: Toolbox | None = None
        self._steps: list[Document] = []
        self._round_text: list[str] = []
        self._question, self._recalled = "", recall.Recall()
        self._prompt: composer.Prompt | None = None

    def generate(self) -> Reply:
        turn = self._conversation["turn"]
        now = self._setting = setting.read(self.caller, self._conversation, turn["model"])
        self.caller, self._agent, history = now.caller, now.agent, now.material.history
        if tick := turn.get("tick"):
            history = [
                *history,
                {
                    "_id": turn["messageId"],
                    "role": "user",
                    "content": tick["text"],
                    "seq": self._conversation["seq"] - 1,
                },
            ]
        if not history or history[-1]["_id"] != turn["messageId"]:
            raise Unavailable("The server stopped before it stored the message. Send it again.")
        self._facts = {"model": now.model.name, "usage": {"prompt": 0, "completion": 0}}
        self._broadcast.shows_reasoning = now.model.show_reasoning
        before_change = partial(store.journal_claim, self._conversation)
        self._toolbox = Toolbox(self.caller, now.offer, self._broadcast, turn["createdAt"], before_change)
        self._question = history[-1]["content"]
        self._recalled = recall.recall(now, self._question)
        return self._loop(
            replace(now, material=replace(now.material, history=history, recall=self._recalled.texts)), self._toolbox
        )

    @property
    def used_tools(self) -> bool:
        return bool(self._steps)

    @property
    def has_changed_something(self) -> bool:
        return self._toolbox is not None and self._toolbox.has_changed_something

    @property
    def has_nothing_to_say(self) -> bool:
        """Models like to dress the word up, and a stop may come in the middle of it."""
        said = "".join(self._round_text).strip(" \n.!*`\"'")
        return said.upper() == NO_REPLY or (not self.has_changed_something and NO_REPLY.startswith(said))

    def report(self) -> Document:
        """What the reply drew on and what its prompt cost. It is stored, and sent with the last event."""
        if self._prompt is None:
            return {}
        searched = (run.output["items"] for run in self._runs() if run.name == "knowledge.search" and not run.error)
        found = chain(self._recalled.within(self._prompt).excerpts, *searched)
        sources = list({(each["documentId"], each["text"]): each for each in found}.values())[:_MAX_SOURCES]
        cost = {"spent": self._prompt.spent, "dropped": self._prompt.dropped, "ceiling": self._prompt.ceiling}
        return self._facts | {"prompt": cost} | ({"sources": sources} if sources else {})

    def tool_fields(self) -> Document:
        """Kept as JSON text, since their keys are anybody's."""
        if not (self._toolbox and self._steps):
            return {}
        last = [{"role": "assistant", "content": "".join(self._round_text)}] if self._round_text else []
        return {
            "steps": wire.dumps(storable(self._steps) + last).decode(),
            "toolRuns": wire.dumps(self._toolbox.record()).decode(),
        }

    def settle(self, reply: Reply) -> Document:
        """Count the memories that were used, and give the conversation's changes, with the work that is now due."""
        if self._prompt is None:
            return {}
        memories.note_use([note["_id"] for note in self._recalled.within(self._prompt).notes])
        # "Forget that I smoke" must not be learned.
        is_handled = any(run.name == "memory.forget" for run in self._runs())
        learn = (
            reply.status != "stopped"
            and self.caller.origin == "person"
            and not is_handled
            and not self._conversation["turn"].get("again", {}).get("wasAnswered")
            and bool(learning.candidates(self._question))
        )
        is_due = learn or compaction.is_due(self._setting, self._prompt, reply.text)
        return {"window": asdict(self._prompt.window), "model": self._conversation["turn"]["model"]} | (
            tending.due(self.caller, self._conversation["turn"]["messageId"], learn=learn) if is_due else {}
        )

    def record(self, ending: Ending, *, is_silent: bool) -> None:
        """In a named agent's activity."""
        agent_id = self._conversation["agentId"]
        if agent := agent_id and (self._agent or agents.find(self.caller, agent_id)):
            failed = ending if isinstance(ending, FikoError) else None
            usage = self._facts.get("usage", {})
            facts = {
                "outcome": "failed" if isinstance(ending, FikoError) else "silent" if is_silent else ending.status,
                "error": failed and failed.code,
                "tools": [run.name for run in self._runs() if run.name in self._setting.offer.usable],
                "promptTokens": usage.get("prompt", 0),
                "completionTokens": usage.get("completion", 0),
            }
            records.add_activity(self.caller, agent, self._conversation["turn"]["createdAt"], facts)
            if self._prompt:
                sent = {
                    "model": self._facts["model"],
                    "messages": storable(self._prompt.messages),
                    "tools": sorted(self._setting.offer.names),
                }
                cost = {"spent": self._prompt.spent, "dropped": self._prompt.dropped}
                records.add_prompt(self.caller, agent, self._conversation["_id"], sent | cost)

    def _runs(self) -> list[Run]:
        return self._toolbox.runs if self._toolbox else []

    def _loop(self, now: Setting, toolbox: Toolbox) -> Reply:
        result_chars, wasted = min(_MAX_RESULT_CHARS, now.model.context // 2), 0
        for round_number in range(MAX_ROUNDS + 1):
            # Withholding the tools costs the prompt cache, so it is the last resort.
            is_last = round_number == MAX_ROUNDS or toolbox.is_spent or wasted == _MAX_WASTED_ROUNDS
            completion = self._ask(now, may_call=not is_last)
            if is_last:
                break
            if completion.tool_calls:
                made = len(toolbox.runs)
                self._use_tools(toolbox, completion, result_chars)
                wasted += made == len(toolbox.runs)
            elif now.offer.shown and self._is_a_lost_call(completion):
                self._steps.append({"role": "user", "content": _NO_SUCH_TOOL})
                wasted += 1
            else:
                break
        if "".join(self._round_text).strip():
            return Reply(self._broadcast.text_so_far(), "truncated" if completion.cut_short else "complete")
        if completion.tool_calls:
            self._say(_GAVE_UP)
            return Reply(self._broadcast.text_so_far(), "truncated")
        if completion.cut_short:
            raise ModelError("The model used up its tokens before it answered. Raise maxTokens or contextSize.")
        raise ModelError("The model gave an empty reply.")

    def _is_a_lost_call(self, completion: Completion) -> bool:
        """Ollama drops a call to a tool that was not offered: the model wrote something, and nothing arrived."""
        return not (self._round_text or completion.cut_short) and completion.completion_tokens >= _SHORTEST_CALL_TOKENS

    def _use_tools(self, toolbox: Toolbox, completion: Completion, result_chars: int) -> None:
        calls = completion.tool_calls[: 2 * MAX_RUNS]
        runs = [toolbox.prepare(call) for call in calls]
        # Ollama refuses a history in which arguments are anything but an object.
        asked = [
            {"name": call["name"], "arguments": call["arguments"] if isinstance(call["arguments"], dict) else run.input}
            for call, run in zip(calls, runs, strict=True)
        ]
        said, self._round_text = "".join(self._round_text), []
        try:
            toolbox.run_all(runs)
        finally:
            self._steps.append(
                {"role": "assistant", "content": said, "tool_calls": [{"function": each} for each in asked]}
                | ({VERBATIM: completion.verbatim} if completion.verbatim else {})
            )
            for run in runs:
                self._steps.append({"role": "tool", "tool_name": run.name, "content": run.reading(result_chars)})

    def _ask(self, now: Setting, *, may_call: bool) -> Completion:
        """Only the model knows a prompt's real size. When it says no, less is sent."""
        window = self._prompt.window if self._prompt else now.window
        while True:
            prompt = self._prompt = composer.compose(now.model, window, replace(now.material, steps=self._steps))
            if prompt.estimate > prompt.ceiling and self._shorten_results():
                continue
            in_text = CallsInText(self._say, {*now.offer.usable, *now.offer.names})
            watcher = models.Watcher(in_text.feed, self._broadcast.reasoning, self._broadcast.waiting)
            request = Request(now.model, prompt.messages, now.offer.shown, may_call=may_call)
            try:
                completion = models.chat(self.caller, request, watcher)
                break
            except PromptTooLong:
                if prompt.is_smallest and not self._shorten_results():
                    raise TooLarge(
                        f"The message does not fit the model's context of {now.model.context} tokens. "
                        "Shorten it, or raise contextSize in the settings."
                    ) from None
                window = prompt.overflowed()
        completion.tool_calls += in_text.finish()
        self._prompt = replace(prompt, window=prompt.measured(completion.prompt_tokens))
        self._facts["usage"]["prompt"] += completion.prompt_tokens
        self._facts["usage"]["completion"] += completion.completion_tokens
        return completion

    def _shorten_results(self) -> bool:
        """Halve this turn's longest tool results. False if they are all short."""
        results = [step for step in self._steps if step["role"] == "tool"]
        size = max((len(step["content"]) for step in results), default=0) // 2
        for step in results if size >= _MIN_RESULT_CHARS else ():
            step["content"] = trim(step["content"], size)
        return size >= _MIN_RESULT_CHARS

    def _say(self, piece: str) -> None:
        if self._steps and not self._round_text and self._broadcast.text_so_far():
            self._broadcast.text("\n\n")
        self._round_text.append(piece)
        self._broadcast.text(piece)
