"""An agent as a zip: `agent.json`, `SOUL.md` and `skills/*.json`. It carries secrets' names, never their values."""

import io
import itertools
import re
import zipfile
from contextlib import suppress
from datetime import timedelta
from typing import Annotated

import orjson
from pydantic import Field

from chalicelib.abilities.skills import service as skills
from chalicelib.abilities.skills.schemas import SkillDefinition
from chalicelib.abilities.tools import registry
from chalicelib.assistant.agents import archive, layout, pace, store, types
from chalicelib.assistant.agents import service as agents
from chalicelib.assistant.agents.archive import Refused
from chalicelib.assistant.agents.layout import MANIFEST, SOUL
from chalicelib.assistant.agents.schemas import MAX_NAME, MAX_SKILLS, MAX_SOUL, Agent, HeartbeatChange, Name, Reference
from chalicelib.core import clock, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import BadRequest, Conflict, ModelError, NotFound
from chalicelib.core.ids import new_id
from chalicelib.core.wire import Definition, Document, InputT, ModelName
from chalicelib.identity.secrets import service as secrets
from chalicelib.system.files import service as files
from chalicelib.system.models import catalog

FORMAT = 1


class _Versioned(Definition):
    format: int


class _Manifest(Definition):
    name: Name
    model: ModelName = ""
    tools: list[Reference] = Field(default_factory=list, max_length=500)
    secret_names: list[Reference] = Field(default_factory=list, max_length=1000)
    heartbeat: HeartbeatChange | None = None


class Upload(Definition):
    """Or send the zip itself as the body."""

    file_id: Annotated[str, Field(max_length=128)]


def export(caller: Caller, agent_id: str) -> tuple[str, bytes]:
    """Its file name and its bytes."""
    agent = agents.require(caller, agent_id)
    types.require(agent, "export")
    own = [each["name"] for each in secrets.names(agents.as_agent(caller, agent_id))["items"]]
    tools = [tool for name, tool in registry.of(caller).tools.items() if name in agent["tools"]]
    manifest = {
        "format": FORMAT,
        "name": agent["name"],
        "model": agent["model"],
        "tools": agent["tools"],
        "secretNames": sorted({*own, *(name for tool in tools for name in tool.secret_names())}),
        "heartbeat": {name: agent["heartbeat"][name] for name in ("intervalMinutes", "tasks")},
    }
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as package:
        package.writestr(MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
        package.writestr(SOUL, agent["soul"])
        for skill in skills.in_effect(caller, agent["skills"]):
            definition = wire.parse(SkillDefinition, wire.dumps(skill))
            package.writestr(
                f"skills/{skill['name']}.json", definition.model_dump_json(by_alias=True, exclude={"status"}, indent=2)
            )
    return f"{re.sub('[^a-z0-9]+', '-', agent['folded']).strip('-') or 'agent'}.zip", packed.getvalue()


def bring_in(caller: Caller, body: bytes) -> Agent:
    """All is checked before anything is written, and then one write makes the agent with the skills that it is owed."""
    file_id = wire.parse(Upload, body).file_id if body.lstrip().startswith(b"{") else None
    values = _values(archive.unpack(files.read(caller, file_id)[1] if file_id else body, layout.parts_among))
    skills.require_room(caller, len(values["skills"]))
    for number in itertools.count(1):
        ending = f" ({number})" if number > 1 else ""
        with suppress(store.NameTaken):
            agent = agents.add(caller, values | {"name": values["name"][: MAX_NAME - len(ending)] + ending})
            break
    _add_skills(agent)
    if file_id:
        files.discard(caller.team_id, file_id)
    return agents.view(agent)


def sweep() -> None:
    """Finish an import that a crash cut short."""
    for agent in store.half_unpacked(clock.now() - timedelta(minutes=1)):
        # One team that has no room for skills must not hold up the others.
        with suppress(Conflict):
            _add_skills(agent)


def _values(parts: dict[str, bytes]) -> Document:
    """No tool, document or secret is granted, and the heartbeat is off. The type is never the package's to say."""
    if MANIFEST not in parts:
        raise Refused("package_no_manifest", f"The package has no {MANIFEST}.")
    if (version := _parse(_Versioned, parts, MANIFEST, "package_bad_manifest").format) != FORMAT:
        raise Refused(
            "package_unsupported_format", f"The package is in format {version}, and this Fiko reads {FORMAT}."
        )
    manifest = _parse(_Manifest, parts, MANIFEST, "package_bad_manifest")
    names = sorted(name for name in parts if name.startswith("skills/"))
    if len(names) > MAX_SKILLS:
        raise Refused("package_too_many_skills", f"An agent may have {MAX_SKILLS} skills.", 413)
    owed = {new_id("skill"): _skill(parts, name) for name in names}
    heartbeat = (
        manifest.heartbeat.model_dump(by_alias=True, exclude={"enabled"}, exclude_none=True)
        if manifest.heartbeat
        else {}
    )
    has_model = _is_installed(manifest.model)
    return {
        "name": manifest.name,
        "soul": _soul(parts.get(SOUL, b"")),
        "model": manifest.model if has_model else "",
        "skills": list(owed),
        "heartbeat": pace.NEVER_SET | heartbeat,
        "wants": {
            "tools": manifest.tools,
            "secretNames": manifest.secret_names,
            "model": "" if has_model else manifest.model,
        },
        "unpacking": {"since": clock.now(), "skills": owed},
    }


def _parse(model: type[InputT], parts: dict[str, bytes], name: str, code: str) -> InputT:
    try:
        return wire.parse(model, parts[name])
    except BadRequest as error:
        raise Refused(code, f"{name:.100}: {error}") from None


def _skill(parts: dict[str, bytes], name: str) -> str:
    definition = _parse(SkillDefinition, parts, name, "package_bad_skill")
    value = definition.executor_config.get(skills.executor_key(definition.executor_type))
    if not (isinstance(value, str) and value.strip()):
        raise Refused("package_bad_skill", f"{name:.100}: executorConfig has no tool or prompt")
    return definition.model_dump_json(by_alias=True)


def _soul(content: bytes) -> str:
    with suppress(UnicodeDecodeError):
        if len(soul := content.decode("utf-8-sig")) <= MAX_SOUL:
            return soul
    raise Refused("package_bad_soul", f"{SOUL} must be UTF-8 text of at most {MAX_SOUL} characters.")


def _is_installed(model: str) -> bool:
    """A cloud model would send conversations off the machine, which a package does not get to decide."""
    with suppress(ModelError):
        return bool(model) and any(catalog.same_model(model, each) for each in catalog.local_names())
    return False


def _add_skills(agent: Document) -> None:
    caller = Caller(agent["teamId"], agent["ownerId"])
    for skill_id, stored in agent["unpacking"]["skills"].items():
        try:
            skills.get(caller, skill_id)
        except NotFound:
            skills.add_unattached(caller, wire.parse(SkillDefinition, stored), author=None, skill_id=skill_id)
    store.mark_unpacked(agent)
