from chalice import Blueprint
from chalice.app import SQSEvent

from chalicelib.abilities.knowledge import finding, ingest
from chalicelib.abilities.knowledge import service as knowledge
from chalicelib.abilities.knowledge.lightrag import service as lightrag
from chalicelib.abilities.knowledge.lightrag import syncing
from chalicelib.abilities.knowledge.lightrag.schemas import KnowledgeBackend, ServerChoice, SyncJob
from chalicelib.abilities.knowledge.schemas import (
    DocumentQuery,
    Documents,
    Hits,
    IngestJob,
    NewDocument,
    OneDocument,
    RawFile,
)
from chalicelib.abilities.search.schemas import Queued, ReindexQuery, Search
from chalicelib.core.caller import Caller
from chalicelib.core.wire import Document
from chalicelib.identity.access.schemas import Access
from functions.framework.jobs import consume
from functions.framework.routes import Unparsed, route

blueprint = Blueprint(__name__)


@route("GET /api/knowledge", access=Access.MEMBER)
def listing(caller: Caller, query: DocumentQuery) -> Documents:
    """The team's documents, newest first."""
    return knowledge.listing(caller, query)


@route("POST /api/knowledge", access=Access.TEAM_ADMIN, status=202, audit="knowledge.create")
def add(caller: Caller, query: RawFile, body: Unparsed[NewDocument]) -> OneDocument:
    """Add a text, an uploaded file, or the file that is the body. It is read in the background."""
    return {"document": knowledge.put(caller, None, query, body)}


@route("POST /api/knowledge/search", access=Access.MEMBER)
def search(caller: Caller, body: Search) -> Hits:
    """The passages that best match a text."""
    return finding.search(caller, body)


@route("POST /api/knowledge/reindex", access=Access.TEAM_ADMIN, status=202, audit="knowledge.reindex")
def reindex(caller: Caller, query: ReindexQuery) -> Queued:
    """Make the passages' vectors that are missing, in the background."""
    return knowledge.reindex(caller, force=query.force)


@route("GET /api/knowledge/{id}", access=Access.MEMBER)
def read(caller: Caller, id: str) -> OneDocument:
    """One document, and how far it is."""
    return {"document": knowledge.get(caller, id)}


@route("PUT /api/knowledge/{id}", access=Access.TEAM_ADMIN, status=202, audit="knowledge.update")
def replace(caller: Caller, id: str, query: RawFile, body: Unparsed[NewDocument]) -> OneDocument:
    """Replace its content. The old content is found until the new one is ready."""
    return {"document": knowledge.put(caller, id, query, body)}


@route("DELETE /api/knowledge/{id}", access=Access.TEAM_ADMIN, status=204, audit="knowledge.delete")
def delete(caller: Caller, id: str) -> None:
    """Delete it, with its passages and its file."""
    knowledge.delete(caller, id)


@route("GET /api/admin/teams/{id}/knowledge", access=Access.ADMIN)
def read_backend(id: str) -> KnowledgeBackend:
    """The team's LightRAG server, if it has one, and how far that is with its documents."""
    return lightrag.get(id)


@route("PUT /api/admin/teams/{id}/knowledge", access=Access.ADMIN, audit="knowledge.connect")
def set_backend(id: str, body: ServerChoice) -> KnowledgeBackend:
    """Give the team a LightRAG server of its own. Its documents are copied there in the background."""
    return lightrag.put(id, body)


@route("DELETE /api/admin/teams/{id}/knowledge", access=Access.ADMIN, status=204, audit="knowledge.disconnect")
def unset_backend(id: str) -> None:
    """Go back to Fiko's own index. The copies are removed from the server in the background."""
    lightrag.delete(id)


@blueprint.on_sqs_message(queue=syncing.SYNC.name, batch_size=1, maximum_concurrency=4)
def sync_lightrag(event: SQSEvent) -> Document:
    return consume(event, SyncJob, syncing.run)


@blueprint.on_sqs_message(queue=ingest.INGEST.name, batch_size=1, maximum_concurrency=2)
def ingest_document(event: SQSEvent) -> Document:
    return consume(event, IngestJob, ingest.run)
