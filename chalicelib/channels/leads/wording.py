"""A merge's record, in words that anybody in the team can check."""

from datetime import datetime
from typing import cast

from chalicelib.channels.leads.schemas import Merge
from chalicelib.core.wire import Document

_SHOWN = ("fromLeadId", "toLeadId", "messages", "state", "at", "undoneAt", "undoneBy")


def view(merge: Document) -> Merge:
    moved = [thread["from"] for thread in merge["threads"] or ()]
    shown = {"id": merge["_id"], "conversationIds": moved, "text": _text(merge)}
    return cast(Merge, shown | {name: merge[name] for name in _SHOWN})


def _text(merge: Document) -> str:
    who, count = f"“{merge['externalId']}”", merge["messages"]
    stranger = merge["fromLeadId"][-6:]
    text = f"On {_moment(merge['at'])}, a browser that had chatted as visitor {stranger} signed in as {who}."
    if merge["state"] == "merging":
        return f"{text} Its messages are being moved."
    agents = " and ".join(thread["title"] for thread in merge["threads"]) or "the agent"
    text += f" Its {count} earlier message{'' if count == 1 else 's'} with {agents} went to {who}."
    if merge["undoneAt"]:
        text += f" On {_moment(merge['undoneAt'])}, {merge['undoneByName']} undid this: "
        text += "those went back, and what was said later stayed."
    return text


def _moment(at: datetime) -> str:
    return f"{at.day} {at:%B %Y at %H:%M} UTC"
