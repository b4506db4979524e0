"""Anthropic's API, played from the same scripts as the scripted Ollama."""

import json
from dataclasses import dataclass, field
from urllib.parse import unquote

from tests.support import anthropic_rules as rules
from tests.support.scripted_ollama import HANG_UP, Call, Refuse, ScriptedOllama, _Handler

KEY = "dummy-key"


@dataclass
class Busy(Refuse):
    headers: dict = field(default_factory=dict)


def settings_for(server):
    return {
        "LLM_PROVIDER": "anthropic",
        "ANTHROPIC_API_KEY": KEY,
        "ANTHROPIC_BASE_URL": server.url,
        "ANTHROPIC_MODEL": rules.BUDGET,
    }


class ScriptedAnthropic(ScriptedOllama):
    """A call has `body` in Fiko's own form, `sent` as it came, and `usage`. A dict with a `type` is a raw event."""

    def __init__(self):
        super().__init__()
        self.RequestHandlerClass = _Messages
        self.cache, self.refused = set(), []


def _in_own_form(body):
    messages = []
    for message in body["messages"]:
        for block in message["content"]:
            if block["type"] == "tool_result":
                messages.append({"role": "tool", "content": block["content"]})
            elif block["type"] == "text":
                messages.append({"role": message["role"], "content": block["text"]})
    tools = [] if body.get("tool_choice") == {"type": "none"} else body.get("tools", [])
    own = {"messages": messages, "tools": [{"function": {"name": tool["name"].replace("-", ".")}} for tool in tools]}
    shape = body.get("output_config", {}).get("format")
    return own | ({"format": shape["schema"]} if shape else {})


def _model(name):
    types = {kind: {"supported": kind in rules.THINKING[name]} for kind in ("adaptive", "enabled", "disabled")}
    yes = {"supported": True}
    return {
        "id": name,
        "created_at": "2026-01-01T00:00:00Z",
        "max_input_tokens": rules.CONTEXT,
        "max_tokens": rules.LONGEST,
        "capabilities": {"thinking": yes | {"types": types}, "structured_outputs": yes, "effort": yes | {"low": yes}},
    }


class _Messages(_Handler):
    def do_GET(self):  # noqa: N802
        name = unquote(self.path.removeprefix("/v1/models/"))
        if self._is_admitted():
            if self.path.startswith("/v1/models?"):
                self._json(200, {"data": list(map(_model, rules.THINKING)), "has_more": False})
            elif name in rules.THINKING:
                self._json(200, _model(name))
            else:
                self._refuse(404, f"model: {name}")

    def do_POST(self):  # noqa: N802
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        if not self._is_admitted():
            return
        try:
            rules.check(body)
        except rules.Invalid as error:
            self.server.refused.append(str(error))
            self._refuse(400, str(error))
            return
        self._call = Call(_in_own_form(body))
        self._call.sent, self._call.usage = body, rules.usage(body, self.server.cache)
        self._open, self._index, self._has_called = False, -1, False
        self._chat(self._call)

    def _is_admitted(self):
        is_admitted = (self.headers["x-api-key"], self.headers["anthropic-version"]) == (KEY, "2023-06-01")
        if not is_admitted:
            self._refuse(401, f"invalid x-api-key {self.headers['x-api-key']}")
        return is_admitted

    def _chat(self, call):
        (self.server.asides if "format" in call.body else self.server.calls).append(call)
        self._started = False
        try:
            for step in self.server.steps_for(call):
                if isinstance(step, Refuse):
                    return self._refuse(step.status, step.error, getattr(step, "headers", {}))
                if not self._started:
                    self._event("message_start", message={"usage": call.usage | {"output_tokens": 1}})
                    self._event("ping")
                if step is HANG_UP:
                    self.close_connection = True
                    return None
                self._perform(step)
            self._chunk(b"")
        except OSError:
            self.close_connection = True
            call.hung_up.set()
        return None

    def _perform(self, step):
        if isinstance(step, str):
            if not self._open:
                self._begin(type="text", text="")
                self._open = True
            self._delta(type="text_delta", text=step)
        elif not isinstance(step, dict):
            super()._perform(step)
        elif "type" in step:
            self._event(step["type"], **step)
        elif step.get("done"):
            usual = "tool_use" if self._has_called else "end_turn"
            reason = {"stop": usual, "length": "max_tokens"}.get(step["done_reason"], step["done_reason"])
            self._end_block()
            counts = {"output_tokens": step["eval_count"], "input_tokens": None}
            self._event("message_delta", delta={"stop_reason": reason}, usage=counts)
            self._event("message_stop")
        else:
            self._message(step["message"])

    def _message(self, message):
        if thought := message.get("thinking"):
            sent = self._call.sent
            self._begin(type="thinking", thinking="", signature="")
            self._delta(type="thinking_delta", thinking=thought)
            self._delta(type="signature_delta", signature=rules.signature(sent, sent["messages"], thought))
        for call in message.get("tool_calls", []):
            name, given = call["function"]["name"].replace(".", "-"), call["function"]["arguments"]
            self._begin(type="tool_use", id=f"toolu_{len(self.server.calls)}_{self._index + 1}", name=name, input={})
            written = given if isinstance(given, str) else json.dumps(given) if given else ""
            for piece in ("", written[:5], written[5:]):
                self._delta(type="input_json_delta", partial_json=piece)
            self._has_called = True

    def _begin(self, **block):
        self._end_block()
        self._open, self._index = False, self._index + 1
        self._event("content_block_start", index=self._index, content_block=block)

    def _end_block(self):
        if self._index >= 0:
            self._event("content_block_stop", index=self._index)

    def _delta(self, **delta):
        self._event("content_block_delta", index=self._index, delta=delta)

    def _event(self, kind, **fields):
        self._chunk(f"event: {kind}\ndata: {json.dumps({'type': kind} | fields)}\n\n".encode())

    def _refuse(self, status, message, headers=None):
        kinds = {401: "authentication", 404: "not_found", 429: "rate_limit", 529: "overloaded"}
        error = {"type": f"{kinds.get(status, 'invalid_request')}_error", "message": message}
        data = json.dumps({"type": "error", "error": error}).encode()
        self.send_response(status)
        for name, value in ({"Content-Length": str(len(data))} | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(data)
