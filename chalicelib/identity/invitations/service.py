import secrets
from datetime import timedelta

from chalicelib.core import clock, crypto, wire
from chalicelib.core.caller import Caller
from chalicelib.core.errors import Conflict, NotFound
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, Paging, page
from chalicelib.core.wire import Document
from chalicelib.identity.access import perimeter
from chalicelib.identity.access import service as access
from chalicelib.identity.access.schemas import Access, Arrival
from chalicelib.identity.accounts import service as accounts
from chalicelib.identity.accounts import store as account_records
from chalicelib.identity.accounts.schemas import Login, Registration
from chalicelib.identity.events import AccessChanged, AccessEnded, PasswordReset
from chalicelib.identity.invitations import letter, store
from chalicelib.identity.invitations.schemas import (
    MAX_OPEN_PER_TEAM,
    Acceptance,
    Invitation,
    IssuedInvitation,
    Joined,
    NewInvitation,
)
from chalicelib.identity.teams import service as teams
from chalicelib.identity.teams import store as team_records
from chalicelib.system import events
from chalicelib.system.audit import service as audit
from chalicelib.system.notifications import mailing


class NoSuchInvitation(NotFound):
    def __init__(self) -> None:
        super().__init__("This invitation was used, was withdrawn or has expired. Ask for a new one.")


def create(caller: Caller, arrival: Arrival, team_id: str, new: NewInvitation) -> IssuedInvitation:
    team = teams.require(caller, team_id, "owner" if new.role == "owner" else "admin")
    if store.count(team_id) >= MAX_OPEN_PER_TEAM:
        raise Conflict(f"A team may have {MAX_OPEN_PER_TEAM} open invitations.")
    if new.email:
        mailing.admit(team_id, caller.user_id, new.email)
    token, now = secrets.token_urlsafe(24), clock.now()
    invitation: Document = {
        "_id": new_id("inv"),
        "teamId": team_id,
        "digest": crypto.digest(token),
        "role": new.role,
        "invitedBy": caller.user_id,
        "createdAt": now,
        "expiresAt": now + timedelta(seconds=new.ttl_seconds),
        **({"email": new.email, "emailSent": False} if new.email else {}),
    }
    store.add(invitation)
    audit.describe(detail=f"role={new.role}")
    # After the #, so that the token reaches no server's log.
    url = f"{perimeter.base_url(arrival)}/#invite={token}"
    issued = IssuedInvitation(invitation=_view(invitation), token=token, url=url)
    if new.email:
        if failure := letter.send(invitation, team["name"], accounts.require(caller.user_id)["username"], url):
            issued["emailError"] = failure
        else:
            store.mark_sent(invitation["_id"])
            issued["invitation"]["emailSent"] = True
        audit.describe(meta={"emailSent": not failure})
    return issued


def open_ones(caller: Caller, team_id: str, paging: Paging) -> Page[Invitation]:
    teams.require(caller, team_id, "admin")
    return page(map(_view, store.open_ones(team_id, paging)), paging)


def withdraw(caller: Caller, team_id: str, invitation_id: str) -> None:
    teams.require(caller, team_id, "admin")
    if not store.delete(team_id, invitation_id):
        raise NoSuchInvitation


def accept(arrival: Arrival, given: Acceptance) -> Joined:
    invitation = store.find(crypto.digest(given.token))
    if invitation is None or not _is_still_backed(invitation):
        raise NoSuchInvitation
    team_id, person = invitation["teamId"], _who(arrival, given)
    # Somebody who is in the team already, such as its maker trying the link, does not use it up.
    if isinstance(person, Registration) or not team_records.find_for(person["_id"], team_id):
        person = _use(invitation, person)
    with accounts.recording(person | {"defaultTeamId": team_id}, "team.join"):
        team = team_records.find_for(person["_id"], team_id)
        if team is None:
            raise Conflict("The team is full, or was deleted.")
        account = account_records.change(person["_id"], {"defaultTeamId": team_id}) or person
        events.publish(AccessChanged([account["_id"]]))
        joined = Joined(team=teams.view(team, account["_id"]), user=account_records.view(account))
        if given.username:
            # With the epoch that the password was checked under.
            session = accounts.open_session(account | {"epoch": person["epoch"]})
            joined.update({"token": session["token"], "expiresAt": session["expiresAt"], "user": session["user"]})
        return joined


@events.on(AccessEnded)
def _withdraw_those_of_leavers(event: AccessEnded) -> None:
    store.delete_made_by(event.user_ids, event.team_id)


@events.on(PasswordReset)
def _withdraw_after_reset(event: PasswordReset) -> None:
    store.delete_made_by(event.user_ids, None)


def _who(arrival: Arrival, given: Acceptance) -> Document | Registration:
    """An account, or the details of one to make."""
    if not given.username:
        caller = access.authenticate(arrival)
        access.authorize(caller, Access.SESSION)
        return accounts.require(caller.user_id)
    details = given.model_dump(by_alias=True)
    registration = wire.parse(Registration, details)
    if account_records.find_by_name(given.username):
        return accounts.identify(arrival, wire.parse(Login, details))
    accounts.count_registration(arrival)
    return registration


def _use(invitation: Document, person: Document | Registration) -> Document:
    """It is taken before an account is made, so that one link can never make two."""
    if not store.delete(invitation["teamId"], invitation["_id"]):
        raise NoSuchInvitation
    try:
        account = accounts.create(person) if isinstance(person, Registration) else person
    except Conflict:
        store.add(invitation)
        raise
    team_records.add_member(invitation["teamId"], account["_id"], invitation["role"])
    return account


def _is_still_backed(invitation: Document) -> bool:
    """Its maker could make it again. So nobody who is removed comes back by a link of their own."""
    maker = invitation["invitedBy"]
    team = team_records.find_for(maker, invitation["teamId"])
    if (
        team is None
        or accounts.require(maker)["disabled"]
        or not teams.was_member_at(team, maker, invitation["createdAt"])
    ):
        return False
    return teams.outranks_or_equals(teams.role_in(team, maker), "owner" if invitation["role"] == "owner" else "admin")


def _view(invitation: Document) -> Invitation:
    view: Invitation = {
        "id": invitation["_id"],
        "role": invitation["role"],
        "invitedBy": invitation["invitedBy"],
        "createdAt": invitation["createdAt"],
        "expiresAt": invitation["expiresAt"],
    }
    if "email" in invitation:
        view["email"], view["emailSent"] = invitation["email"], invitation["emailSent"]
    return view
