from chalicelib.abilities.connectors import service as connectors
from chalicelib.abilities.connectors.schemas import Connector, ConnectorDefinition, OneConnector, Switches
from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page, Paging
from chalicelib.identity.access.schemas import Access
from functions.framework.routes import Unparsed, route


@route("GET /api/connectors", access=Access.MEMBER)
def listing(caller: Caller, query: Paging) -> Page[Connector]:
    """The team's remote MCP servers, by name."""
    return connectors.listing(caller, query)


@route("POST /api/connectors", access=Access.TEAM_ADMIN, status=201, audit="connector.create")
def create(caller: Caller, body: ConnectorDefinition) -> OneConnector:
    """Register a server and read its tools, which start disabled. If it does not answer, `error` says why."""
    return connectors.create(caller, body)


@route("GET /api/connectors/{id}", access=Access.MEMBER)
def read(caller: Caller, id: str) -> OneConnector:
    """One connector, with its tools. Its headers' values are masked."""
    return connectors.get(caller, id)


@route("PUT /api/connectors/{id}", access=Access.TEAM_ADMIN, audit="connector.update")
def replace(caller: Caller, id: str, body: Unparsed[ConnectorDefinition]) -> OneConnector:
    """Replace its definition. Masked headers and enabled tools are kept while the host stays the same."""
    return connectors.replace(caller, id, body)


@route("DELETE /api/connectors/{id}", access=Access.TEAM_ADMIN, status=204, audit="connector.delete")
def delete(caller: Caller, id: str) -> None:
    """Delete it, and its tools."""
    connectors.delete(caller, id)


@route("POST /api/connectors/{id}/refresh", access=Access.TEAM_ADMIN, audit="connector.refresh")
def refresh(caller: Caller, id: str) -> OneConnector:
    """Read its tools again. One that has changed is disabled."""
    return connectors.refresh(caller, id)


@route("PUT /api/connectors/{id}/tools", access=Access.TEAM_ADMIN, audit="connector.tools")
def switch(caller: Caller, id: str, body: Switches) -> OneConnector:
    """Enable and disable its tools. Those not named stay as they are."""
    return connectors.switch(caller, id, body)
