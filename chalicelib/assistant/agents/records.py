"""What an agent did. Activity is cheap, kept a month, and has no text. A prompt is kept a week, and only by choice."""

from datetime import datetime
from typing import cast

import orjson
from pymongo import IndexModel

from chalicelib.abilities.memory.schemas import PersonForgotten
from chalicelib.adapters.mongo import Collection, Owner
from chalicelib.assistant.agents.schemas import Activity, RecordedPrompt
from chalicelib.assistant.conversations.schemas import ConversationDeleted
from chalicelib.core import clock, wire
from chalicelib.core.caller import Caller
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, Paging, page
from chalicelib.core.wire import Document
from chalicelib.system import events

ACTIVITY_DAYS, PROMPT_DAYS = 30, 7
_NEWEST = [("_id", -1)]
_BY_AGENT = IndexModel([("teamId", 1), ("agentId", 1), *_NEWEST])

ACTIVITY = Collection("activity", Owner.PERSON, _BY_AGENT, IndexModel("at", expireAfterSeconds=ACTIVITY_DAYS * 86400))
PROMPTS = Collection("prompts", Owner.PERSON, _BY_AGENT, IndexModel("at", expireAfterSeconds=PROMPT_DAYS * 86400))


def add_activity(caller: Caller, agent: Document, began: datetime, facts: Document) -> None:
    if agent["recordActivity"]:
        usual: Document = {"error": None, "tools": [], "promptTokens": 0, "completionTokens": 0}
        timing = {"at": began, "durationMs": round((clock.now() - began).total_seconds() * 1000)}
        kind = {"kind": "turn" if caller.origin == "person" else caller.origin}
        ACTIVITY.table.insert_one(
            _kept_for(caller) | {"_id": new_id("act"), "agentId": agent["_id"]} | kind | usual | timing | facts
        )


def add_prompt(caller: Caller, agent: Document, conversation_id: str, prompt: Document) -> None:
    if agent["recordPrompts"]:
        whose = _kept_for(caller) | {"agentId": agent["_id"], "conversationId": conversation_id}
        PROMPTS.table.insert_one(whose | {"_id": new_id("prompt"), "at": clock.now(), "prompt": wire.dumps(prompt)})


def _kept_for(caller: Caller) -> Document:
    """A visitor's records are the agent's owner's."""
    return caller.team | {"userId": caller.user_id}


def activity(caller: Caller, agent: Document, paging: Paging) -> Page[Activity]:
    """Its owner and the team's admins see everybody's; a member sees their own."""
    sees_all = caller.manages_team or caller.user_id == agent["ownerId"]
    where = (caller.team if sees_all else caller.own) | {"agentId": agent["_id"]}
    found = ACTIVITY.page(where, _NEWEST, paging, {"teamId": 0, "agentId": 0})
    return page((cast(Activity, {"id": each.pop("_id"), **each}) for each in found), paging)


def prompts(caller: Caller, agent: Document, paging: Paging) -> Page[RecordedPrompt]:
    """Only those of the caller's own turns, whoever the caller is."""
    found = PROMPTS.page(caller.own | {"agentId": agent["_id"]}, _NEWEST, paging)
    return page(
        (cast(RecordedPrompt, {"id": each["_id"], "at": each["at"], **orjson.loads(each["prompt"])}) for each in found),
        paging,
    )


def delete_of(agent: Document) -> None:
    for collection in (ACTIVITY, PROMPTS):
        collection.table.delete_many({"teamId": agent["teamId"], "agentId": agent["_id"]})


def delete_prompts(team_id: str, conversation_id: str) -> None:
    PROMPTS.durable.delete_many({"teamId": team_id, "conversationId": conversation_id})


@events.on(PersonForgotten)
def _forget_prompts(event: PersonForgotten) -> None:
    PROMPTS.durable.delete_many(event.owner)


@events.on(ConversationDeleted)
def _delete_prompts(event: ConversationDeleted) -> None:
    delete_prompts(event.team_id, event.conversation_id)
