"""Giving a team a server, and taking it away."""

from collections import Counter

from pymongo.errors import DuplicateKeyError

from chalicelib.abilities.knowledge.lightrag import store, syncing
from chalicelib.abilities.knowledge.lightrag.schemas import CopyCounts, KnowledgeBackend, LightragServer, ServerChoice
from chalicelib.abilities.knowledge.lightrag.server import Failure, Server, key_place
from chalicelib.core import crypto
from chalicelib.core.errors import Conflict, Invalid
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Document
from chalicelib.identity.teams import service as teams
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import secret_key
from chalicelib.system.installation import store as state
from chalicelib.system.ownership import TeamErased

_CHECK_SECONDS = 10
_TAKEN = "That LightRAG server serves another team, or still holds its documents. Each team needs one of its own."


def get(team_id: str) -> KnowledgeBackend:
    links = store.of_team(teams.require_any(team_id))
    return {
        "lightrag": next((_view(link) for link in links if not link["endedAt"]), None),
        "leaving": [{"url": link["url"], "error": link["error"]} for link in links if link["endedAt"]],
    }


def put(team_id: str, choice: ServerChoice) -> KnowledgeBackend:
    link = store.at(choice.url) or {"_id": new_id("lr"), "teamId": team_id}
    if link["teamId"] != teams.require_any(team_id):
        raise Conflict(_TAKEN)
    if choice.api_key:
        secret_key.bind()
        link["sealedKey"] = crypto.seal(choice.api_key, key_place(link))
    elif link.get("url") != choice.url:
        link["sealedKey"] = None
    link["url"] = choice.url
    try:
        copies = Server(link, seconds=_CHECK_SECONDS).first_copies()
    except Failure as error:
        raise Invalid(str(error)) from None
    # This also finds another team's server under a second name.
    if any(copy.edition is None for copy in copies):
        raise Conflict(syncing.SHARED)
    try:
        store.serve(link)
    except DuplicateKeyError:
        raise Conflict(_TAKEN) from None
    audit.describe(detail=choice.url)
    _sync(team_id)
    return get(team_id)


def delete(team_id: str) -> None:
    store.end(teams.require_any(team_id))
    state.note({"teamId": team_id}, {"hasLightrag": False})
    _sync(team_id)


def resend(link: Document, *, force: bool) -> int:
    """Queue the copies that failed, or with `force` all. Gives the number of passages that the server then lacks."""
    team = store.team_of(link)
    Server(link, seconds=_CHECK_SECONDS).first_copies()
    store.mark_for_resending(team, all_of_them=force)
    lacking = sum(each["passages"] for each in store.documents(team) if _status(each) != "ready")
    syncing.request(link)
    return int(lacking)


@events.on(TeamErased)
def _leave(event: TeamErased) -> None:
    store.end(event.team_id)
    _sync(event.team_id)


@events.on(secret_key.KeyForgotten)
def _forget_keys(_event: secret_key.KeyForgotten) -> None:
    store.forget_keys()


def _sync(team_id: str) -> None:
    for link in store.of_team(team_id):
        syncing.request(link)


def _status(document: Document) -> str:
    copy = document.get("copy", {})
    if copy.get("edition") == document["edition"]:
        return str(copy["status"])
    return "failed" if document["status"] == "failed" else "queued"


def _view(link: Document) -> LightragServer:
    count = Counter(map(_status, store.documents(store.team_of(link))))
    counts = CopyCounts(
        queued=count["queued"], processing=count["processing"], ready=count["ready"], failed=count["failed"]
    )
    return {"url": link["url"], "hasKey": bool(link["sealedKey"]), "error": link["error"], "documents": counts}
