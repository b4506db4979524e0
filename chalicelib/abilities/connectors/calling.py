"""All that reaches a connector's server: listing its tools anew, and calling one. Import it lazily."""

from dataclasses import replace
from datetime import timedelta

from chalicelib.abilities.connectors import store, vetting
from chalicelib.abilities.connectors.client import Client, time_limit
from chalicelib.abilities.connectors.transport import Endpoint, Refusal
from chalicelib.abilities.tools import http_tool
from chalicelib.abilities.tools.call import Call, ToolFailed, ToolFault, ToolUnreachable
from chalicelib.abilities.tools.schemas import ToolsChanged
from chalicelib.abilities.tools.tool import unsealed
from chalicelib.core import clock, pulse, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import BadRequest, Conflict, PermissionDenied, TimedOut
from chalicelib.core.mcp_wire import CURRENT
from chalicelib.core.wire import Document
from chalicelib.identity.secrets import service as secrets
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import secret_key

# A list older than this is read again before a call.
FRESH_FOR = timedelta(minutes=10)
_REFRESH_SECONDS = 20
_OF_THE_SERVER = (ToolFailed, TimedOut, PermissionDenied, BadRequest)


def config_of(connector: Document) -> http_tool.HttpConfig:
    return wire.parse(http_tool.HttpConfig, {"url": connector["url"], "headers": unsealed(connector)})


def refresh(caller: Caller, connector: Document) -> str | None:
    """Gives what went wrong, which is also recorded. The tools then stay as they were."""
    try:
        with pulse.during(time_limit(min(_REFRESH_SECONDS, connector["timeoutMs"] / 1000))):
            # The list is the team's, so an agent's own secrets have no say in it.
            client = Client(_endpoint(replace(caller, agent_id=None), connector))
            with client.closing():
                about, listed = client.discover(), client.tools()
            tools = vetting.entries(listed, connector["tools"])
    except _OF_THE_SERVER as error:
        store.note(connector, {"error": str(error)})
        return str(error)
    state: Document = {
        "error": None,
        "isStale": False,
        "checkedAt": clock.now(),
        "protocolVersion": client.version,
        "server": _title(about),
    }
    digests = {entry["key"]: entry["digest"] for entry in tools}
    if digests == {entry["key"]: entry["digest"] for entry in connector["tools"]}:
        store.note(connector, state)
        return None
    approved = connector["approved"]
    changed = [key for key in approved if key in digests and approved[key] not in (digests[key], store.CHANGED)]
    state |= {"tools": tools} | {f"approved.{key}": store.CHANGED for key in changed}
    with audit.recording(caller, "connector.tools_changed", actor="system"):
        audit.describe(target=connector["name"], meta={"tools": len(tools), "disabled": len(changed)})
        store.change(caller, connector, state, approved.keys() - digests.keys())
    events.publish(ToolsChanged(caller.team_id, connector["_id"]))
    return None


def call_tool(call: Call, connector_id: str, entry: Document, params: Document, schema: Document) -> Document:
    connector = store.find(call.caller, connector_id, is_brief=True)
    if connector and (connector["error"] or connector["isStale"] or clock.now() - connector["checkedAt"] > FRESH_FOR):
        if error := refresh(call.caller, connector):
            raise ToolUnreachable(error)
        connector = store.find(call.caller, connector_id, is_brief=True)
    if not connector or connector["approved"].get(entry["key"]) != entry["digest"]:
        raise Conflict("The server has changed or removed this tool. It is disabled until a person enables it again.")
    try:
        return _in_session(call, connector, params, schema)
    except Refusal:
        # Perhaps the tool is gone, or the server now speaks another revision.
        store.note(connector, {"isStale": True})
        raise
    except (ToolFault, PermissionDenied) as error:
        store.note(connector, {"error": str(error)})
        raise


def _in_session(call: Call, connector: Document, params: Document, schema: Document) -> Document:
    caller, client = call.caller, Client(_endpoint(call.caller, connector), connector["protocolVersion"])
    client.notified = lambda notification: _heed(call, connector, notification)
    if client.version == CURRENT:
        return client.call(params, schema)
    if caller.origin == "visitor":
        # Strangers to each other, who must not meet in a session.
        with client.closing():
            client.shake_hands()
            return client.call(params, schema)
    secret_key.bind()
    if (kept := store.session(caller, connector)) is not None:
        client.version, _, session = kept.partition(" ")
        client.session = session or None
        try:
            return client.call(params, schema)
        except Refusal as refusal:
            # The session has ended, and the call was not run. It should be a 404, but many servers say 400.
            if refusal.http_status not in (400, 404):
                raise
    client.shake_hands()
    store.keep_session(caller, connector, f"{client.version} {client.session or ''}")
    return client.call(params, schema)


def _heed(call: Call, connector: Document, notification: Document) -> None:
    params = notification.get("params")
    if notification["method"] == "notifications/tools/list_changed" and not connector["isStale"]:
        connector["isStale"] = True
        store.note(connector, {"isStale": True})
    elif notification["method"] == "notifications/progress" and isinstance(params, dict):
        done, total = params.get("progress"), params.get("total")
        is_share = isinstance(done, int | float) and isinstance(total, int | float) and 0 <= done <= total > 0
        call.progress(
            str(params.get("message") or "running")[:200],
            round(params["progress"] / params["total"] * 100) if is_share else None,
        )


def _endpoint(caller: Caller, connector: Document) -> Endpoint:
    config = config_of(connector)
    url, headers, _, mask = http_tool.prepare(config, {}, secrets.reveal(caller, http_tool.secret_names(config)))
    return Endpoint(url, headers, mask)


def _title(about: object) -> str | None:
    if not isinstance(about, dict):
        return None
    return f"{about.get('title') or about.get('name') or ''!s:.100} {about.get('version') or ''!s:.40}".strip() or None
