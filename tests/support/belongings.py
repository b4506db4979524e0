"""Something of every kind that a route's path can name."""

from tests.support.channels import Channel
from tests.support.workflows import chain, run, save

PRIVATE, SHARED = "only_the_owners", "only_the_teams"
WEBHOOK = {"url": "http://127.0.0.1:9/", "events": ["lead.merged"]}


def belongings(owner):
    """One record of each kind, by the part of a path that comes before its id."""
    team, conversation = owner.team, owner.conversation(title=PRIVATE)
    owner.ask(conversation, PRIVATE)
    owner.ok("PUT", f"/api/teams/{team}", {"name": SHARED})
    owner.ok("PUT", "/api/secrets", {"values": {SHARED: PRIVATE}})
    memory = owner.remember(f"{PRIVATE} at first")["id"]
    owner.ok("PUT", f"/api/memories/{memory}", {"content": PRIVATE})
    workflow = save(owner, chain(), name=PRIVATE)
    agent = owner.ok("POST", "/api/agents", {"name": SHARED, "recordPrompts": True})["agent"]["id"]
    owner.ask(owner.ok("GET", f"/api/agents/{agent}/thread")["conversation"]["id"], PRIVATE)
    skill = {"name": "skill", "description": SHARED, "status": "active", "executorConfig": {"tool": "fiko.now"}}
    # On loopback, so the address guard refuses it before any connection.
    hook = owner.ok("POST", "/api/webhooks", WEBHOOK | {"description": PRIVATE})["webhook"]["id"]
    channel = Channel(owner)
    stranger = channel.token()
    channel.say(stranger, SHARED)
    channel.opened(channel.token(externalId=SHARED), stranger)
    [merge] = owner.ok("GET", "/api/leads/merges")["items"]
    return {
        "channels": channel.id,
        "leads": merge["toLeadId"],
        "merges": merge["id"],
        "threads": owner.ok("GET", f"/api/leads/{merge['toLeadId']}")["conversations"][0]["id"],
        "webhooks": hook,
        "deliveries": owner.ok("POST", f"/api/webhooks/{hook}/test")["delivery"]["id"],
        "conversations": conversation,
        "teams": team,
        "members": owner.user["id"],
        "users": owner.user["id"],
        "invitations": owner.ok("POST", f"/api/teams/{team}/invitations")["invitation"]["id"],
        "keys": owner.ok("POST", "/api/keys", {"name": PRIVATE})["key"]["id"],
        "secrets": SHARED,
        "memories": memory,
        "agents": agent,
        "plans": "default",
        # Only a browser makes one. A test that needs it to exist stores one under this id.
        "screenshots": "shot_none",
        "workflows": workflow,
        "runs": run(owner, workflow, PRIVATE)["id"],
        "history": owner.ok("GET", f"/api/memories/{memory}/history")["items"][0]["id"],
        "knowledge": owner.document(SHARED, title=SHARED)["id"],
        "tools": owner.ok("POST", "/api/tools", {"name": "team.tool", "description": SHARED})["tool"]["id"],
        # The secret is not set, so nothing is sent.
        "connectors": owner.ok("POST", "/api/connectors", {"name": SHARED, "url": "http://127.0.0.1/{{secret.UNSET}}"})[
            "connector"
        ]["id"],
        "skills": owner.ok("POST", "/api/skills", skill)["skill"]["id"],
    }
