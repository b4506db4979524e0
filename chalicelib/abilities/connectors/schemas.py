from datetime import datetime
from typing import Annotated, Literal

from pydantic import Field, StringConstraints
from typing_extensions import TypedDict

from chalicelib.abilities.tools.builtin import Risk
from chalicelib.core.config import Permission
from chalicelib.core.wire import Definition, Document, Input

MAX_CONNECTORS, MAX_TOOLS = 20, 500
# With a dot between them they make a tool's name, of 64 characters at most.
MAX_NAME, MAX_KEY = 20, 43


class ConnectorDefinition(Definition):
    name: Annotated[str, StringConstraints(strip_whitespace=True, max_length=MAX_NAME, pattern=r"^[a-z][a-z0-9_]*$")]
    url: str = Field(description="The server's Streamable HTTP endpoint. It and the headers may use {{secret.NAME}}.")
    headers: dict[str, str] = Field(default_factory=dict, repr=False)
    permissions: list[Permission] = Field(["execute"], max_length=20, description="What each of its tools needs.")
    risk: Risk = "medium"
    timeout_ms: int = Field(30_000, ge=100, le=3_600_000, description="For each call.")


class Switches(Input):
    enable: dict[str, str] = Field(
        default_factory=dict,
        max_length=MAX_TOOLS,
        description="Tools by name, each with the `digest` that you read it under.",
    )
    disable: list[str] = Field(default_factory=list, max_length=MAX_TOOLS)


class ConnectorTool(TypedDict):
    name: str
    remoteName: str
    title: str
    description: str
    inputSchema: Document
    readOnly: bool
    digest: str
    # `changed`: it was enabled, and the server has since described it differently.
    status: Literal["enabled", "disabled", "changed", "unusable"]
    problem: str | None


class Connector(TypedDict):
    id: str
    name: str
    url: str
    headers: dict[str, str]
    permissions: list[Permission]
    risk: Risk
    timeoutMs: int
    status: Literal["ok", "error"]
    error: str | None
    server: str | None
    protocolVersion: str | None
    toolCount: int
    enabledCount: int
    changedCount: int
    checkedAt: datetime | None
    createdAt: datetime
    updatedAt: datetime


class OneConnector(TypedDict):
    connector: Connector
    tools: list[ConnectorTool]
