"""E-mail that a person has Fiko send. It goes out under the operator's name, so it is rationed."""

from chalicelib.adapters import mail
from chalicelib.core import crypto
from chalicelib.core.config import config
from chalicelib.core.errors import NotAvailable
from chalicelib.core.wire import Document
from chalicelib.system.installation import features
from chalicelib.system.installation.schemas import Feature
from chalicelib.system.limits.service import Limit, spending

_HOUR, _DAY = 3600, 86400
_PER_RECIPIENT = Limit("e-mails to this address", 5, _HOUR)
_PER_PERSON = Limit("e-mails from you", 100, _DAY)
_PER_TEAM = Limit("e-mails from this team", 200, _DAY)
_IN_ALL = Limit("e-mails from this server", 2000, _DAY)


def admit(team_id: str, user_id: str, to: str) -> None:
    """Counts one e-mail, or refuses it."""
    if _what_is_missing():
        return
    counts = [(_PER_RECIPIENT, crypto.digest(to.lower())), (_PER_PERSON, user_id), (_PER_TEAM, team_id), (_IN_ALL, "")]
    with spending(*counts):
        pass  # An e-mail that fails may still have been sent, so it counts.


def send(to: str, subject: str, text: str) -> None:
    if missing := _what_is_missing():
        raise NotAvailable(f"E-mail is not set up. {missing}")
    mail.send(mail.Letter(to, subject, text))


def inline(name: str) -> str:
    """Somebody's text, for a subject or a sentence: on one line, and with no "=?" for a mail program to decode."""
    visible = "".join(each if each.isprintable() else " " for each in name)
    return " ".join(visible.split()).replace("=?", "=\N{WORD JOINER}?")


@features.feature
def _describe(_record: Document) -> Feature:
    provider, missing = config().email_provider, _what_is_missing()
    described = Feature(key="email", title="E-mail", group="Notifications", enabled=True, configured=not missing)
    described["detail"] = "Invitations are links to pass on." if missing else "Invitations can go out by e-mail."
    if provider:
        described["provider"] = provider
    if missing:
        described["hint"] = missing
    return described


def _what_is_missing() -> str | None:
    if config().email_provider is None:
        return "Set EMAIL_PROVIDER to resend or ses, with EMAIL_FROM and FIKO_PUBLIC_URL."
    if config().fiko_public_url is None:
        # A request's Host is the sender's to choose, and would let them lead the reader anywhere.
        return "Set FIKO_PUBLIC_URL, which the links in e-mails lead to."
    return None
