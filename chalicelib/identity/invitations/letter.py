from chalicelib.core.wire import Document
from chalicelib.system import failures
from chalicelib.system.notifications import mailing

_ROLES = {"member": "a member", "admin": "an admin", "owner": "an owner"}


def send(invitation: Document, team_name: str, inviter: str, url: str) -> str | None:
    """Gives why it failed, if it did. It is sent within the request, since a queue would have to store the link."""
    team = mailing.inline(team_name)
    text = (
        f"{mailing.inline(inviter)} invites you to the team “{team}” on Fiko, as {_ROLES[invitation['role']]}.\n\n"
        f"Open this link to join:\n\n{url}\n\n"
        f"It works once, until {invitation['expiresAt']:%Y-%m-%d %H:%M} UTC. Whoever has it can use it, "
        "so keep it to yourself. If you did not expect this, ignore it.\n"
    )
    try:
        mailing.send(invitation["email"], f"Join “{team}” on Fiko", text)
    except Exception as error:
        return str(failures.explain(error))
    return None
