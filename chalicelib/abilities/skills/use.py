"""Finding and running skills."""

import time

from chalicelib.abilities.search import upkeep
from chalicelib.abilities.search.corpus import Question
from chalicelib.abilities.skills import service
from chalicelib.abilities.skills.schemas import Hit, Hits, Reindexed, Skill, SkillRun, SkillSearch
from chalicelib.abilities.skills.store import SKILLS
from chalicelib.abilities.tools import executor
from chalicelib.abilities.tools.call import Call
from chalicelib.core import clock, pulse
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, FieldError, Invalid, NotAvailable, NotFound
from chalicelib.core.paging import fitting
from chalicelib.core.wire import WAIT_SECONDS, Document
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import store as state
from chalicelib.system.installation.store import Snapshot
from chalicelib.system.models import embeddings

_MATCHES = 3
_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "number": (int, float),
    "integer": (int,),
    "boolean": (bool,),
    "object": (dict,),
    "array": (list,),
}


def search(caller: Caller, asked: SkillSearch) -> Hits:
    snapshot, vector = state.snapshot(caller.team), None
    if asked.mode != "keyword":
        embed = embeddings.embed_now if asked.mode == "semantic" else embeddings.try_embed_now
        vector = embed(snapshot.installation, asked.query)
    question = Question(asked.query, vector)
    found = SKILLS.search(
        caller, snapshot, "active", question, mode=asked.mode, limit=asked.limit, min_score=asked.min_score
    )
    items = fitting(Hit(skill=service.view(stored), score=score) for stored, score in found)
    return {"items": items, "count": len(items), "mode": asked.mode}


def has_any(caller: Caller, snapshot: Snapshot) -> bool:
    return not SKILLS.is_empty(caller, snapshot, "active") if caller.skill_grants is None else bool(caller.skill_grants)


def matching(caller: Caller, snapshot: Snapshot, question: Question) -> list[Skill]:
    """The skills that should ride with a message."""
    found = [
        hit
        for shelf in (["active"] if caller.skill_grants is None else ["active", "draft"])
        for hit in SKILLS.search(
            caller, snapshot, shelf, question, limit=_MATCHES, min_score=question.bar(0.5), among=caller.skill_grants
        )
    ]
    best = (service.view(stored) for stored, _ in sorted(found, key=lambda hit: -hit[1]))
    return list(filter(service.is_finished, best))[:_MATCHES]


def named(caller: Caller, name: str) -> Skill:
    """For a model that calls a skill as if it were a tool."""
    skill = service.get(caller, name)
    if caller.skill_grants is None:
        return skill
    if attached := service.in_effect(caller, [skill["id"]] if skill["id"] in caller.skill_grants else []):
        return attached[0]
    raise NotFound("There is no such skill.")


def reindex(caller: Caller, *, force: bool) -> Reindexed:
    """Waits for the queue for as long as a request may; what is not done by then is `queued`."""
    begun = upkeep.reindex(SKILLS, caller.team, force=force)
    total, due = begun["total"], begun["queued"]
    model, deadline = embeddings.require_model(state.read()), time.monotonic() + WAIT_SECONDS
    left, failed = due, False
    while left and not failed and time.monotonic() < deadline:
        pulse.sleep(0.05)
        failed = upkeep.has_failed(SKILLS, caller.team)
        left = min(due, upkeep.count_due(SKILLS, caller.team, model))
    counts = Reindexed(
        total=total, embedded=due - left, skipped=total - due, failed=left * failed, queued=left * (not failed)
    )
    audit.describe(meta=dict(counts))
    return counts


def tool_for(skill: Skill, arguments: Document) -> str:
    """The tool that runs the skill, once the skill and its arguments are found fit."""
    if skill["status"] != "active":
        raise Conflict(f"The skill {skill['name']} is {skill['status']}.")
    if skill["executorType"] == "llm":
        raise NotAvailable("An llm skill is instructions for the model; it takes effect in a conversation.")
    problems: list[FieldError] = []
    for place, parameter in enumerate(skill["parameters"]):
        value = arguments.get(parameter["name"])
        if parameter["required"] if value is None else type(value) not in _TYPES[parameter["type"]]:
            fault = "is required" if value is None else f"must be of type {parameter['type']}"
            problems.append({"field": f"parameters[{place}]", "message": f"{parameter['name']} {fault}"})
    if problems:
        raise Invalid.of(problems)
    return str(skill["executorConfig"]["tool"])


def execute(caller: Caller, id_or_name: str, arguments: Document) -> SkillRun:
    skill = service.get(caller, id_or_name)
    done = executor.execute(Call(caller), tool_for(skill, arguments), arguments, seconds=WAIT_SECONDS)
    return {
        "skillId": skill["id"],
        "skillName": skill["name"],
        "tool": done["toolName"],
        "output": done["output"],
        "durationMs": done["durationMs"],
        "at": clock.now(),
    }
