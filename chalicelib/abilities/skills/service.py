"""Defining skills."""

import itertools
from collections.abc import Iterator
from contextlib import suppress

import orjson

from chalicelib.abilities.search import upkeep
from chalicelib.abilities.skills import schemas, store
from chalicelib.abilities.skills.schemas import (
    MAX_NAME,
    MAX_SKILLS_PER_TEAM,
    Skill,
    SkillDefinition,
    SkillExecutor,
    SkillQuery,
    Status,
)
from chalicelib.abilities.skills.store import SKILLS
from chalicelib.abilities.tools import registry
from chalicelib.abilities.tools.schemas import Redefining
from chalicelib.core import clock, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, Invalid, NotFound
from chalicelib.core.folding import fold
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, page
from chalicelib.core.wire import Document, Verdict
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import store as state

_NAME_TAKEN = "a skill of that name exists already"


class _NameTaken(Conflict):
    def __init__(self) -> None:
        super().__init__(f"name: {_NAME_TAKEN}")


def listing(caller: Caller, query: SkillQuery) -> Page[Skill]:
    return page(map(view, store.by_name(caller, query)), query)


def get(caller: Caller, id_or_name: str) -> Skill:
    return view(_require(caller, id_or_name))


def create(caller: Caller, raw: bytes) -> Skill:
    return _save(caller, _checked(caller, raw), None)


def replace(caller: Caller, skill_id: str, raw: bytes) -> Skill:
    before, definition = _require(caller, skill_id), _checked(caller, raw)
    if definition.name != before["name"] and store.find_by_name(caller, definition.name):
        raise _NameTaken
    _announce(caller, before, definition)
    return _save(caller, definition, before)


def set_status(caller: Caller, skill_id: str, status: Status) -> Skill:
    before = _require(caller, skill_id)
    definition = _definition(before).model_copy(update={"status": status})
    # A skill whose tool was deleted can still be switched off.
    if status == "active":
        _check_executor(caller, definition)
    _announce(caller, before, definition)
    values = {"_id": before["_id"], "shelf": status, "updatedAt": clock.now()}
    store.save(caller, values, is_new=False)
    events.publish(schemas.SkillUpdated(caller.team_id, before["_id"]))
    return view(before | values)


def duplicate(caller: Caller, skill_id: str) -> Skill:
    original = _definition(_require(caller, skill_id))
    endings = (f"_copy{number if number > 1 else ''}" for number in itertools.count(1))
    return _save_renamed(caller, original.model_copy(update={"status": "draft"}), endings, {})


def add_unattached(
    caller: Caller, definition: SkillDefinition, *, author: str | None, skill_id: str | None = None
) -> Skill:
    """It never takes another skill's place, and affects nobody by being there."""
    if author:
        _check_executor(caller, definition.model_copy(update={"status": "active"}))
    endings = (f"_{number}" if number > 1 else "" for number in itertools.count(1))
    marks = {"_id": skill_id or new_id("skill"), "shelf": "draft", "authorAgentId": author}
    return _save_renamed(caller, definition, endings, marks)


def in_effect(caller: Caller, skill_ids: list[str]) -> list[Skill]:
    """Of an agent's skills, those that it may use."""
    attached = map(view, store.in_effect(caller, skill_ids))
    return [skill | {"status": "active"} for skill in attached if is_finished(skill)]


def executor_key(executor_type: str) -> str:
    """The field of `executorConfig` that such a skill cannot run without."""
    return "tool" if executor_type == "tool" else "prompt"


def is_finished(skill: Skill) -> bool:
    """A draft may still lack its tool or prompt."""
    return bool((skill["executorConfig"].get(executor_key(skill["executorType"])) or "").strip())


def require_room(caller: Caller, wanted: int) -> None:
    if store.count(caller) + wanted > MAX_SKILLS_PER_TEAM:
        raise Conflict(f"A team may have {MAX_SKILLS_PER_TEAM} skills.")


def _save_renamed(caller: Caller, definition: SkillDefinition, endings: Iterator[str], marks: Document) -> Skill:
    for ending in itertools.islice(endings, MAX_SKILLS_PER_TEAM):
        name = definition.name[: MAX_NAME - len(ending)] + ending
        if not store.find_by_name(caller, name):
            with suppress(_NameTaken):
                return _save(caller, definition.model_copy(update={"name": name}), None, marks)
    raise _NameTaken


def validate(caller: Caller, raw: bytes, skill_id: str | None) -> Verdict:
    def check() -> None:
        definition = _checked(caller, raw)
        other = store.find_by_name(caller, definition.name)
        if other and skill_id not in (other["_id"], other["name"]):
            raise Invalid.of([{"field": "name", "message": _NAME_TAKEN}])

    return wire.verdict(check)


def delete(caller: Caller, skill_id: str) -> None:
    found = _require(caller, skill_id)["_id"]
    store.delete(caller, found)
    events.publish(schemas.SkillDeleted(caller.team_id, found))


def view(stored: Document) -> Skill:
    skill: Skill = orjson.loads(stored["definition"])
    skill.update(
        {
            "id": stored["_id"],
            "status": stored["shelf"],
            "authorAgentId": stored.get("authorAgentId"),
            "createdAt": stored["createdAt"],
            "updatedAt": stored["updatedAt"],
        }
    )
    return skill


def _require(caller: Caller, id_or_name: str) -> Document:
    if stored := store.find(caller, id_or_name):
        return stored
    raise NotFound("There is no such skill.")


def _definition(stored: Document) -> SkillDefinition:
    return wire.parse(SkillDefinition, stored["definition"])


def _checked(caller: Caller, raw: bytes) -> SkillDefinition:
    """A fault of the executor is named along with those of other fields, so that a form can mark them all at once."""
    try:
        definition = wire.parse(SkillDefinition, raw)
    except Invalid as error:
        problems = list(error.fields or ())
        try:
            _check_executor(caller, wire.parse(SkillExecutor, raw))
        except Invalid as other:
            problems += [problem for problem in other.fields or () if problem not in problems]
        raise Invalid.of(problems) from None
    _check_executor(caller, definition)
    return definition


def _announce(caller: Caller, before: Document, definition: SkillDefinition) -> None:
    """A draft does for an agent what an active skill does, so a move between the two changes nothing."""
    is_revived = before["shelf"] == "disabled" and definition.status != "disabled"
    if is_revived or definition.model_dump(exclude={"status"}) != _definition(before).model_dump(exclude={"status"}):
        events.publish(Redefining(caller.team_id, caller.user_id, "skills", [before["_id"]]))


def _check_executor(caller: Caller, definition: SkillExecutor) -> None:
    key = executor_key(definition.executor_type)
    value = definition.executor_config.get(key) or ""
    if not isinstance(value, str):
        problem = f"{key} must be text"
    elif not value.strip():
        problem = f'an active skill needs {{"{key}": "…"}}' if definition.status == "active" else ""
    else:
        problem = f"there is no tool {value:.80}" if key == "tool" and value not in registry.of(caller).tools else ""
    if problem:
        raise Invalid.of([{"field": "executorConfig", "message": problem}])


def _save(caller: Caller, definition: SkillDefinition, before: Document | None, marks: Document | None = None) -> Skill:
    if before is None:
        require_room(caller, 1)
    text, now = _search_text(definition), clock.now()
    skill: Document = {
        "_id": before["_id"] if before else new_id("skill"),
        "name": definition.name,
        "shelf": definition.status,
        "tags": definition.tags,
        "folded": fold(f"{definition.name}\n{definition.description}"),
        "definition": definition.model_dump_json(by_alias=True, exclude={"status"}),
        "createdAt": before["createdAt"] if before else now,
        "updatedAt": now,
    }
    skill |= marks or {}
    is_same_text = before is not None and before["search"]["text"] == text
    # An unchanged text is written again too, or it could pair with the vector of a concurrent edit.
    skill |= (
        {"search": before["search"], "rev": new_id("rev")}
        if before and is_same_text
        else SKILLS.embedded(text, state.read())
    )
    audit.describe(target=skill["_id"], detail=definition.name)
    if not store.save(caller, skill, is_new=before is None):
        raise _NameTaken
    if skill["search"]["vector"] is None:
        upkeep.request(SKILLS, caller.team)
    events.publish((schemas.SkillUpdated if before else schemas.SkillCreated)(caller.team_id, skill["_id"]))
    return view((before or {}) | skill)


def _search_text(definition: SkillDefinition) -> str:
    examples = (example.input for example in definition.examples)
    lines = [f"{definition.name.replace('_', ' ')}: {definition.description}", ", ".join(definition.tags), *examples]
    return "\n".join(filter(None, lines))
