"""Sending one plain-text e-mail, through Resend or SES. It is tried once: a second try could send it twice."""

import logging
from dataclasses import dataclass

from chalicelib import VERSION
from chalicelib.adapters import aws, http
from chalicelib.core.config import config
from chalicelib.core.errors import Unavailable
from chalicelib.core.wire import dumps

log = logging.getLogger("fiko")

_PATIENCE_SECONDS = 10


@dataclass(frozen=True, slots=True)
class Letter:
    to: str
    subject: str
    text: str


def send(letter: Letter) -> None:
    (_through_ses if config().email_provider == "ses" else _through_resend)(letter)


def _through_resend(letter: Letter) -> None:
    key = config().resend_api_key
    assert key is not None
    headers = {"Authorization": f"Bearer {key.get_secret_value()}", "User-Agent": f"Fiko/{VERSION}"}
    body = dumps({"from": config().email_from, "to": [letter.to], "subject": letter.subject, "text": letter.text})
    url = f"{config().resend_url}/emails"
    try:
        with http.request(
            "POST", url, body, patience=_PATIENCE_SECONDS, headers=headers, is_bulk=True, is_hosted=True
        ) as response:
            status, said = response.status, response.read(1000)
    except http.Unreachable:
        raise Unavailable("Resend cannot be reached.") from None
    except http.Broken:
        raise Unavailable("Resend did not answer, so the e-mail may or may not arrive.") from None
    if not 200 <= status < 300:
        # Its words can name the operator's own address and domains, which are not every team's business.
        log.warning("Resend answered %s: %r", status, said)
        raise Unavailable(f"Resend refused the e-mail with status {status}. The server's log has the cause.")


def _through_ses(letter: Letter) -> None:
    subject, text = ({"Data": each, "Charset": "UTF-8"} for each in (letter.subject, letter.text))
    with aws.calling("SES"):
        aws.client("sesv2").send_email(
            FromEmailAddress=config().email_from,
            Destination={"ToAddresses": [letter.to]},
            Content={"Simple": {"Subject": subject, "Body": {"Text": text}}},
        )
