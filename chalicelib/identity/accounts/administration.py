"""What an administrator does to other accounts. Roles and passwords are changed only from a shell."""

from chalicelib.core import crypto, wire
from chalicelib.core.caller import FIRST_TEAM, Caller
from chalicelib.core.config import config
from chalicelib.core.errors import Conflict, NotFound, SetupError
from chalicelib.core.wire import Document
from chalicelib.identity.accounts import service as accounts
from chalicelib.identity.accounts import store
from chalicelib.identity.accounts.schemas import Registration, Role
from chalicelib.identity.events import AccessChanged, AccessEnded, PasswordReset
from chalicelib.identity.permissions import service as permissions
from chalicelib.identity.permissions.schemas import PolicyChange, UserRow, UserRows
from chalicelib.identity.teams import service as teams
from chalicelib.identity.teams import store as team_records
from chalicelib.system import events, ownership
from chalicelib.system.audit import service as audit


def everybody() -> UserRows:
    _require_accounts()
    return permissions.rows([store.view(account) for account in store.everybody()])


def set_permissions(user_id: str, change: PolicyChange) -> UserRow:
    _require_accounts()
    account = accounts.require(user_id)
    audit.describe(target=account["username"])
    permissions.replace(user_id, change)
    return _row(account)


def set_status(caller: Caller, user_id: str, disabled: bool) -> UserRow:
    _require_accounts()
    if disabled and user_id == caller.user_id:
        raise Conflict("You cannot disable your own account.")
    set_disabled(accounts.require(user_id), disabled)
    return _row(accounts.require(user_id))


def set_disabled(account: Document, disabled: bool) -> None:
    audit.describe(target=account["username"], detail=f"disabled={disabled}".lower())
    store.change(account["_id"], {"disabled": disabled}, end_sessions=disabled)
    events.publish(AccessEnded([account["_id"]], None) if disabled else AccessChanged([account["_id"]]))
    teams.keep_managed(account["_id"])


def named(username: str) -> Document:
    if account := store.find_by_name(username.strip().lower()):
        audit.describe(target=account["username"])
        return account
    raise NotFound(f"There is no account named {username}.")


def set_role(username: str, role: Role) -> None:
    user_id = named(username)["_id"]
    audit.describe(detail=f"role={role}")
    store.change(user_id, {"role": role})
    events.publish(AccessChanged([user_id]))


def reset_password(username: str, password: str) -> None:
    account = named(username)
    wire.parse(Registration, {"username": account["username"], "password": password})
    accounts.set_password(account, password)
    events.publish(PasswordReset([account["_id"]]))
    accounts.FAILURES_BY_ACCOUNT.reset(crypto.digest(account["username"]))


def adopt(name: str, username: str) -> tuple[int, str]:
    """Give an account what `X-Fiko-User: name` made before accounts. Gives how many records, and where."""
    account = named(username)
    if store.find(name):
        raise Conflict(f"{name} is an account's id, not a name from before accounts.")
    # Not their default team, which somebody else may own and delete.
    team = team_records.find_for(account["_id"], FIRST_TEAM) or teams.own_team(account)
    return ownership.transfer(Caller(FIRST_TEAM, name), Caller(team["_id"], account["_id"])), team["name"]


def _row(account: Document) -> UserRow:
    return permissions.rows([store.view(account)])["users"][0]


def _require_accounts() -> None:
    if not config().fiko_users_enabled:
        raise SetupError("Accounts are off. FIKO_USERS_ENABLED=true turns them on.")
