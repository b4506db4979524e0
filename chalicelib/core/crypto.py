"""Encrypting and signing. Each use has a key of its own, derived from `FIKO_SECRET_KEY`.

The libraries are imported on first use: with accounts off and no secrets, they are never needed.
"""

import hashlib
import hmac
import os
from datetime import timedelta

from chalicelib.core.config import config
from chalicelib.core.errors import SetupError
from chalicelib.core.wire import Document

_NONCE_BYTES = 12


def fingerprint() -> str:
    """Tells one secret key from another, and gives away neither."""
    return _key("fingerprint").hex()


def seal(text: str, place: str) -> bytes:
    """The result opens only for the same `place`, so it cannot be copied into another team's record."""
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    nonce = os.urandom(_NONCE_BYTES)
    return nonce + AESGCM(_key("encryption")).encrypt(nonce, text.encode(), place.encode())


def unseal(sealed: bytes, place: str) -> str:
    from cryptography.hazmat.primitives.ciphers.aead import AESGCM

    return AESGCM(_key("encryption")).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], place.encode()).decode()


def sign(purpose: str, claims: Document) -> str:
    import jwt

    return jwt.encode(claims | {"aud": purpose}, _key("signing"), "HS256")


def verify(purpose: str, token: str, grace: timedelta = timedelta()) -> Document | None:
    """The claims of a token that this installation signed for that purpose, up to `grace` after it expired."""
    import jwt

    try:
        return jwt.decode(token, _key("signing"), ["HS256"], audience=purpose, leeway=grace)
    except jwt.InvalidTokenError:
        return None


def claimed_purpose(token: str) -> object:
    """Unverified. It only says whom to ask."""
    import jwt

    try:
        return jwt.decode(token, options={"verify_signature": False}).get("aud")
    except jwt.InvalidTokenError:
        return None


def digest(token: str) -> str:
    """What is stored in a token's place."""
    return hashlib.sha256(token.encode()).hexdigest()


def _key(use: str) -> bytes:
    secret = config().fiko_secret_key
    if secret is None:
        raise SetupError("FIKO_SECRET_KEY is not set. `fiko up` makes a key of its own; anything else needs one.")
    return hmac.digest(secret.get_secret_value().encode(), use.encode(), "sha256")
