from dataclasses import replace

from chalicelib.core import crypto
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.identity.secrets import store
from chalicelib.identity.secrets.schemas import MAX_SECRETS, NAME, Secrets
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.installation import secret_key


def names(caller: Caller) -> Secrets:
    stored = store.read(caller)
    return {
        "items": [{"name": name, "updatedAt": stored[name]["updatedAt"]} for name in sorted(stored)],
        "count": len(stored),
    }


def merge(caller: Caller, values: dict[str, str]) -> Secrets:
    stored = store.read(caller).keys()
    if len(stored | values.keys()) > max(MAX_SECRETS, len(stored)):
        raise Conflict(f"A team or an agent may have {MAX_SECRETS} secrets.")
    if values:
        secret_key.bind()
        store.merge(caller, {name: crypto.seal(value, _place(caller, name)) for name, value in values.items()})
        audit.describe(detail=",".join(values))
    return names(caller)


def delete(caller: Caller, name: str) -> None:
    if not (NAME.fullmatch(name) and store.delete(caller, name)):
        audit.describe(target="an unknown name")  # It may be a value, typed in the wrong place.
        raise NotFound("There is no such secret.")


def reveal(caller: Caller, wanted: set[str]) -> dict[str, str]:
    """For code that sends a value to where the team said it should go. No route may return what this gives."""
    if not wanted:
        return {}
    secret_key.bind()
    revealed: dict[str, str] = {}
    # An agent's own come before the team's.
    for scope in [replace(caller, agent_id=None), caller] if caller.agent_id else [caller]:
        stored = store.read(scope)
        revealed |= {
            name: crypto.unseal(stored[name]["sealed"], _place(scope, name)) for name in wanted if name in stored
        }
    return revealed


@events.on(secret_key.KeyForgotten)
def _delete_all(_event: secret_key.KeyForgotten) -> None:
    store.delete_all()


def _place(caller: Caller, name: str) -> str:
    return " ".join(filter(None, ("secret", caller.team_id, caller.agent_id, name)))
