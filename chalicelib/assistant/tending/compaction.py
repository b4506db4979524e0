"""Makes room in a long conversation before the window has to jump. Stored messages are never changed.

Each step moves the start of the prompt, and so costs the model's cache. So steps are large, and few.
"""

from dataclasses import replace
from itertools import accumulate

from chalicelib.assistant.conversations import store as conversations
from chalicelib.assistant.prompt import aside, composer, transcript
from chalicelib.assistant.prompt.composer import MAX_MESSAGES, Prompt
from chalicelib.assistant.prompt.setting import Setting
from chalicelib.core import clock
from chalicelib.core.wire import Document

# Shares of the room for history: when to begin, what pruning alone must reach, and what stays word for word.
_FULL, _ENOUGH, _KEPT = 0.75, 0.5, 0.25
_CRAMMED, _RETRY_MESSAGES = 0.95, 20
_INSTRUCTION = (
    "Summarise our conversation for your own later use, from my message that begins {first!r} on, together with any "
    "earlier summary. Keep names, numbers, decisions and open tasks. Use my language, and at most {words} words. "
    "Answer in JSON."
)


def is_due(now: Setting, prompt: Prompt, reply: str) -> bool:
    """Judged from the turn that has just ended, without another read."""
    history = sum(prompt.spent.get(layer, 0) for layer in ("summary", "window", "lastExchange", "message"))
    return (
        prompt.window.start > now.compacted.get("before", 0)
        or history + transcript.estimate(reply) > _FULL * _room(prompt)
        or len(now.material.history) > _FULL * MAX_MESSAGES
    )


def step(now: Setting, conversation_id: str) -> Document | None:
    """The conversation's next `compacted`, or None if there is no more to do."""
    exchanges = now.material.exchanges(now.window.start)
    if not exchanges:
        return None
    room = _room(composer.compose(now.model, now.window, now.material))
    if now.window.start > now.compacted.get("before", 0):
        return _catch_up(now, conversation_id, room)
    if len(exchanges) < 2 or _fill(exchanges, room) + transcript.estimate(now.material.summary) / room <= _FULL:
        return None
    kept = max(1, sum(_fill(exchanges[-count:], room) <= _KEPT for count in range(1, len(exchanges))))
    boundary = exchanges[-kept].seq
    if _fill(replace(now.material, pruned_before=boundary).exchanges(now.window.start), room) <= _ENOUGH:
        return now.compacted | {"prunedBefore": boundary} if boundary > now.material.pruned_before else None
    if _fill(exchanges, room) > _CRAMMED:
        # With the instruction added, its start would fall out of the prompt unread.
        return _catch_up(replace(now, window=replace(now.window, start=boundary)), conversation_id, room)
    newest = now.material.history[-1]["seq"]
    if newest < now.compacted.get("retryAt", 0):
        return None
    # The last exchange may yet be edited or answered again, so no summary may know of it.
    settled = replace(now.material, history=[each for each in now.material.history if each["seq"] < exchanges[-1].seq])
    # If the model writes nothing, the messages stay for as long as they fit.
    return _summarised(replace(now, material=settled), boundary) or now.compacted | {
        "retryAt": newest + _RETRY_MESSAGES
    }


def _catch_up(now: Setting, conversation_id: str, room: int) -> Document:
    """What the window has left behind is read in parts, the nearest few hundred messages at most."""
    behind = {"$gte": now.compacted.get("before", 0), "$lt": now.window.start}
    left = list(conversations.latest_messages(now.caller, conversation_id, MAX_MESSAGES, behind, transcript.FIELDS))[
        ::-1
    ]
    material = replace(now.material, history=left, pruned_before=now.window.start)
    exchanges = material.exchanges(0)
    if not exchanges:
        return now.compacted | {"before": now.window.start}
    sizes = accumulate(each.tokens for each in exchanges[: MAX_MESSAGES // 4])
    fitting = max(1, sum(tokens <= _FULL * room for tokens in sizes))
    boundary = exchanges[fitting].seq if fitting < len(exchanges) else now.window.start
    part = replace(material, history=[each for each in left if each["seq"] < boundary])
    earlier = replace(now, window=replace(now.window, start=0), material=part)
    # Asking again at each turn would cost the cache each time.
    return _summarised(earlier, boundary) or now.compacted | {"before": boundary}


def _summarised(now: Setting, boundary: int) -> Document | None:
    tokens, began = min(500, now.model.context // 12), clock.now()
    first = next(each["content"] for each in now.material.history if each["role"] == "user")
    summary = aside.write(now, _INSTRUCTION.format(first=first[:40], words=tokens // 2), tokens)
    return now.compacted | {"before": boundary, "summary": summary[: tokens * 8], "at": began} if summary else None


def _room(prompt: Prompt) -> int:
    return max(1, prompt.ceiling - sum(prompt.spent[layer] for layer in ("persona", "soul", "tools")))


def _fill(exchanges: list[transcript.Exchange], room: int) -> float:
    return max(sum(each.tokens for each in exchanges) / room, 2 * len(exchanges) / MAX_MESSAGES)
