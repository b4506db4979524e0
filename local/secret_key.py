"""The secret key of a Fiko that was given none: a file in the data folder, outside the database."""

from pathlib import Path

from chalicelib.core.config import config, override
from local.provision.folders import data_dir, generated_secret


def path() -> Path:
    return data_dir() / "secret.key"


def given() -> str | None:
    key = config().fiko_secret_key
    return key.get_secret_value() if key else None


def in_file() -> str | None:
    return (path().read_text().strip() or None) if path().exists() else None


def provide() -> bool:
    """True if the key is Fiko's own making."""
    if given():
        return False
    override(FIKO_SECRET_KEY=generated_secret(path()))
    return True
