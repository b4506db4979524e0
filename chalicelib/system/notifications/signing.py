"""A webhook's secrets, and the symmetric signatures of Standard Webhooks."""

import hmac
import secrets
from base64 import b64decode, b64encode

from chalicelib.core import clock, crypto
from chalicelib.core.wire import Document
from chalicelib.system.installation import secret_key

_PREFIX = "whsec_"


def issue(webhook: Document) -> tuple[str, bytes]:
    """A new secret: as it is shown, and as it is stored."""
    secret_key.bind()
    secret = _PREFIX + b64encode(secrets.token_bytes(32)).decode()
    return secret, crypto.seal(secret, _place(webhook))


def headers(webhook: Document, message_id: str, body: bytes) -> dict[str, str]:
    now, old = clock.now(), webhook["oldSecret"]
    sealed = [webhook["secret"], *([old["sealed"]] if old and old["until"] > now else [])]
    keys = (b64decode(crypto.unseal(each, _place(webhook)).removeprefix(_PREFIX)) for each in sealed)
    timestamp = str(int(now.timestamp()))
    signed = f"{message_id}.{timestamp}.".encode() + body
    signatures = " ".join(f"v1,{b64encode(hmac.digest(key, signed, 'sha256')).decode()}" for key in keys)
    return {"webhook-id": message_id, "webhook-timestamp": timestamp, "webhook-signature": signatures}


def _place(webhook: Document) -> str:
    return f"webhook {webhook['teamId']} {webhook['_id']}"
