from chalicelib.core.caches import StampedCache
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.identity.accounts.schemas import User
from chalicelib.identity.permissions import store
from chalicelib.identity.permissions.schemas import KNOWN, Permissions, Policy, PolicyChange, UserRows
from chalicelib.system.audit import service as audit
from chalicelib.system.installation.store import Snapshot

_policies: StampedCache[Policy] = StampedCache(4096)


def default_policy() -> Policy:
    return {
        "grants": list(config().tool_default_permissions),
        "allowHighRisk": config().tool_allow_high_risk,
        "allowCritical": config().tool_allow_critical,
    }


def policy_of(user_id: str, snapshot: Snapshot) -> Policy:
    return _policies.get(user_id, snapshot.version, lambda _stale: store.find(user_id) or default_policy())


def held_by(user_id: str) -> set[str]:
    """A person's policy as a set, to compare with another's."""
    policy = store.find(user_id) or default_policy()
    gates = {"risk:high": policy["allowHighRisk"], "risk:critical": policy["allowCritical"]}
    return {*policy["grants"], *(gate for gate, is_open in gates.items() if is_open)}


def summary(caller: Caller) -> Permissions:
    own = store.find(caller.user_id)
    return {
        "user": caller.user_id,
        "scope": "user" if own else "default",
        "admin": caller.is_admin,
        "policy": own or default_policy(),
        "known": KNOWN,
        "users": store.user_ids() if caller.is_admin else [],
    }


def replace(user_id: str, change: PolicyChange) -> None:
    grants = list(dict.fromkeys(change.grants))
    policy = Policy(grants=grants, allowHighRisk=change.allow_high_risk, allowCritical=change.allow_critical)
    store.replace(user_id, policy)
    audit.describe(meta=dict(policy))


def rows(users: list[User]) -> UserRows:
    own = store.find_many([user["id"] for user in users])
    return {
        "users": [
            {**user, "policy": own.get(user["id"]) or default_policy(), "custom": user["id"] in own} for user in users
        ],
        "known": KNOWN,
    }


def inherit(old_user_id: str, new_user_id: str) -> None:
    if policy := store.find(old_user_id):
        store.replace(new_user_id, policy)
