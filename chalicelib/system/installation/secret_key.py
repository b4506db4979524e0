"""The database knows its secret key by a fingerprint, so that nothing is ever written under a second key."""

from functools import lru_cache

from chalicelib.adapters.migrations import META
from chalicelib.core import crypto
from chalicelib.core.errors import SetupError
from chalicelib.system import events

_RECORD = {"_id": "secretKey"}


class KeyForgotten(events.Event):
    """What the old key sealed or signed is useless now."""


def check() -> None:
    """Refuse a key that is not the database's. A database that has none yet takes any."""
    stored = META.table.find_one(_RECORD)
    if stored and stored["fingerprint"] != crypto.fingerprint():
        raise SetupError(
            "This database was set up with another secret key. Set FIKO_SECRET_KEY to it, or restore secret.key in "
            "the data folder. If it is lost, `fiko admin forget-key` deletes what it protected."
        )


def is_bound() -> bool:
    return META.table.find_one(_RECORD) is not None


def bind() -> None:
    """Call before anything is sealed or signed."""
    _bind(crypto.fingerprint())


@lru_cache(maxsize=1)
def _bind(fingerprint: str) -> None:
    META.durable.update_one(_RECORD, {"$setOnInsert": {"fingerprint": fingerprint}}, upsert=True)
    check()


def forget() -> None:
    events.publish(KeyForgotten())
    META.durable.delete_one(_RECORD)
