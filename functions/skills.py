from chalicelib.abilities.search.schemas import ReindexQuery
from chalicelib.abilities.skills import service as skills
from chalicelib.abilities.skills import use
from chalicelib.abilities.skills.schemas import (
    Arguments,
    Hits,
    OneSkill,
    Reindexed,
    Skill,
    SkillDefinition,
    SkillQuery,
    SkillRun,
    SkillSearch,
    StatusChange,
)
from chalicelib.core.caller import Caller
from chalicelib.core.paging import Page
from chalicelib.core.wire import Revising, Verdict
from chalicelib.identity.access.schemas import Access
from functions.framework.routes import Unparsed, route


@route("GET /api/skills", access=Access.MEMBER)
def listing(caller: Caller, query: SkillQuery) -> Page[Skill]:
    """The team's skills, by name."""
    return skills.listing(caller, query)


@route("POST /api/skills", access=Access.TEAM_ADMIN, status=201, audit="skill.create")
def create(caller: Caller, body: Unparsed[SkillDefinition]) -> OneSkill:
    """Define a skill."""
    return {"skill": skills.create(caller, body)}


@route("POST /api/skills/validate", access=Access.MEMBER)
def validate(caller: Caller, query: Revising, body: Unparsed[SkillDefinition]) -> Verdict:
    """Check a definition without saving it."""
    return skills.validate(caller, body, query.id)


@route("POST /api/skills/search", access=Access.MEMBER)
def search(caller: Caller, body: SkillSearch) -> Hits:
    """The active skills that best match a text."""
    return use.search(caller, body)


@route("POST /api/skills/reindex", access=Access.TEAM_ADMIN, audit="skill.reindex")
def reindex(caller: Caller, query: ReindexQuery) -> Reindexed:
    """Make the vectors that are missing."""
    return use.reindex(caller, force=query.force)


@route("GET /api/skills/{id}", access=Access.MEMBER)
def read(caller: Caller, id: str) -> OneSkill:
    """One skill."""
    return {"skill": skills.get(caller, id)}


@route("PUT /api/skills/{id}", access=Access.TEAM_ADMIN, audit="skill.update")
def replace(caller: Caller, id: str, body: Unparsed[SkillDefinition]) -> OneSkill:
    """Replace its definition."""
    return {"skill": skills.replace(caller, id, body)}


@route("DELETE /api/skills/{id}", access=Access.TEAM_ADMIN, status=204, audit="skill.delete")
def delete(caller: Caller, id: str) -> None:
    """Delete it."""
    skills.delete(caller, id)


@route("PUT /api/skills/{id}/status", access=Access.TEAM_ADMIN, audit="skill.status")
def set_status(caller: Caller, id: str, body: StatusChange) -> OneSkill:
    """Make it a draft, active or disabled."""
    return {"skill": skills.set_status(caller, id, body.status)}


@route("POST /api/skills/{id}/duplicate", access=Access.TEAM_ADMIN, status=201, audit="skill.duplicate")
def duplicate(caller: Caller, id: str) -> OneSkill:
    """Copy it, as a draft."""
    return {"skill": skills.duplicate(caller, id)}


@route("POST /api/skills/{id}/execute", access=Access.MEMBER, audit="skill.execute")
def execute(caller: Caller, id: str, body: Arguments) -> SkillRun:
    """Run its tool."""
    return use.execute(caller, id, body.arguments or {})
