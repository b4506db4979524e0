"""An agent, as a turn needs it."""

from dataclasses import replace

from chalicelib.abilities.hands import service as hands
from chalicelib.assistant.agents import store
from chalicelib.assistant.agents.types import TYPES
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.core.wire import Document

ALL = "*"


class NoSuchAgent(NotFound):
    def __init__(self) -> None:
        super().__init__("There is no such agent.")


def active(caller: Caller, agent_id: str) -> Document:
    agent = store.find(caller, agent_id)
    if agent is None:
        raise NoSuchAgent
    if agent["status"] != "active":
        raise Conflict(f"The agent {agent['name']} is archived. Restore it first.")
    return agent


def hands_grant(agent: Document) -> list[str]:
    return [] if agent["hands"] == "none" else list(agent["handsGrant"])


def on_behalf_of(person: Caller, agent: Document) -> Caller:
    """The same person with the same permissions, narrowed to what the agent was granted."""
    if person.origin == "visitor":
        # Their channel says which tools and documents they reach, and nothing is added to that.
        return replace(person, skill_grants=agent["skills"])
    in_hand = hands.grants(replace(person, agent_id=agent["_id"]), hands_grant(agent))
    return replace(
        person,
        agent_id=agent["_id"],
        grants=[*TYPES[agent["type"]]["tools"], *agent["tools"], *in_hand],
        skill_grants=agent["skills"],
        knowledge_grants=None if ALL in agent["knowledge"] else agent["knowledge"],
    )
