"""Fiko as an MCP client, of the current revision and of those that begin with a handshake."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from chalicelib.abilities.connectors.schemas import MAX_TOOLS
from chalicelib.abilities.connectors.transport import MAX_REPLY_BYTES, SESSION, Endpoint, Exchange, Refusal
from chalicelib.abilities.tools.call import ToolFailed, ToolUnreachable
from chalicelib.core import mcp_wire, pulse, wire
from chalicelib.core.errors import FikoError, TimedOut
from chalicelib.core.ids import new_id
from chalicelib.core.mcp_wire import CURRENT, META, WITH_HANDSHAKE
from chalicelib.core.wire import Document

# No capabilities: a server may ask for no sampling, elicitation or roots.
_ENVELOPE = {f"{META}protocolVersion": CURRENT, f"{META}clientInfo": mcp_wire.FIKO, f"{META}clientCapabilities": {}}
_MAX_PAGES, _MAX_ROUNDS = MAX_TOOLS + 1, 10
_FAREWELL_SECONDS = 0.5


class Client:
    def __init__(self, endpoint: Endpoint, version: str = CURRENT, session: str | None = None) -> None:
        self._endpoint, self.version, self.session = endpoint, version, session
        self.notified: Callable[[Document], None] = lambda _notification: None

    def discover(self) -> object:
        """Finds the revision to speak. Gives what the server says of itself."""
        try:
            found = self._request("server/discover", {})
        except ToolFailed as error:
            # Earlier servers meet a method that they do not know in every way, a 500 or a hang-up too.
            if isinstance(error, ToolUnreachable) or (isinstance(error, Refusal) and error.http_status in (401, 429)):
                raise
        else:
            if isinstance(versions := found.get("supportedVersions"), list) and CURRENT in versions:
                return meta.get(f"{META}serverInfo") if isinstance(meta := found.get("_meta"), dict) else None
        return self.shake_hands()

    def shake_hands(self) -> object:
        params = {"protocolVersion": WITH_HANDSHAKE[0], "capabilities": {}, "clientInfo": mcp_wire.FIKO}
        exchange = Exchange(self._endpoint, {}, _message("initialize", params), self.notified)
        agreed = exchange.result()
        if agreed.get("protocolVersion") not in WITH_HANDSHAKE:
            raise ToolFailed(f"The server speaks MCP {agreed.get('protocolVersion')!s:.40}, which Fiko does not.")
        if exchange.session and not (exchange.session.isprintable() and len(exchange.session) <= 8192):
            raise ToolFailed("The server's session id is not one that MCP allows.")
        self.version, self.session = agreed["protocolVersion"], exchange.session
        self._endpoint.send("POST", self._headers(), {"jsonrpc": "2.0", "method": "notifications/initialized"})
        return agreed.get("serverInfo")

    def tools(self) -> list[object]:
        found: list[object] = []
        params: Document = {}
        size, cursors = 0, set[str]()
        for _ in range(_MAX_PAGES):
            page = self._request("tools/list", params)
            if not isinstance(page.get("tools"), list):
                raise ToolFailed("The server's list of tools is not one that MCP allows.")
            found += page["tools"]
            size += len(wire.dumps(page))
            if len(found) > MAX_TOOLS or size > MAX_REPLY_BYTES:
                raise ToolFailed(f"The server lists more than {MAX_TOOLS} tools, or {MAX_REPLY_BYTES} bytes of them.")
            cursor = page.get("nextCursor")
            # Some servers end with an empty cursor.
            if not cursor or not isinstance(cursor, str):
                return found
            if cursor in cursors:
                break
            cursors.add(cursor)
            params = {"cursor": cursor}
        raise ToolFailed("The server's list of tools never ends.")

    def call(self, params: Document, schema: Document) -> Document:
        mirrored = {"Mcp-Name": params["name"], **dict(_mirrored(schema, params["arguments"]))}
        headers = {name: mcp_wire.to_header(value) for name, value in mirrored.items()}
        for _ in range(_MAX_ROUNDS):
            result = self._request("tools/call", params | {"_meta": {"progressToken": new_id("progress")}}, headers)
            if result.get("resultType", "complete") == "complete":
                return result
            if result.get("inputRequests") or "requestState" not in result:
                raise ToolFailed("The tool asks for sampling, elicitation or roots, which Fiko does not offer.")
            params = params | {"requestState": result["requestState"]}
        raise ToolFailed(f"The server put the call off {_MAX_ROUNDS} times.")

    @contextmanager
    def closing(self) -> Iterator[None]:
        try:
            yield
        finally:
            if self.session:
                self._farewell("DELETE")

    def _request(self, method: str, params: Document, mirrored: dict[str, str] | None = None) -> Document:
        headers = self._headers()
        if self.version == CURRENT:
            params = params | {"_meta": params.get("_meta", {}) | _ENVELOPE}
            headers |= {"Mcp-Method": method, **(mirrored or {})}
        request = _message(method, params)
        try:
            return Exchange(self._endpoint, headers, request, self.notified).result()
        except (pulse.Interrupted, TimedOut):
            # In the current revision, hanging up is what cancels.
            if self.session:
                notice = {"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": request["id"]}}
                self._farewell("POST", notice)
            raise

    def _headers(self) -> dict[str, str]:
        return {"MCP-Protocol-Version": self.version} | ({SESSION: self.session} if self.session else {})

    def _farewell(self, method: str, message: Document | None = None) -> None:
        """A courtesy, sent even when the time is up. Nothing depends on it."""
        with suppress(FikoError), pulse.only(time_limit(_FAREWELL_SECONDS)):
            self._endpoint.send(method, self._headers(), message)


def time_limit(seconds: float) -> pulse.Beat:
    return pulse.limit(seconds, lambda: TimedOut(f"The server did not finish answering in {seconds:g} seconds."))


def _message(method: str, params: Document) -> Document:
    return {"jsonrpc": "2.0", "id": new_id("rpc"), "method": method, "params": params}


def _mirrored(schema: object, value: object) -> Iterator[tuple[str, str]]:
    """The arguments that the schema wants repeated in headers."""
    if not isinstance(schema, dict):
        return
    if "x-mcp-header" in schema and isinstance(value, str | int | float):
        yield f"Mcp-Param-{schema['x-mcp-header']}", value if isinstance(value, str) else wire.dumps(value).decode()
    if isinstance(value, dict):
        for name, part in schema.get("properties", {}).items():
            yield from _mirrored(part, value.get(name))
