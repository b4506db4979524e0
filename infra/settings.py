"""A stage's settings: which of this machine's go to it, and the secret that holds them."""

import json
import secrets
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from chalicelib.core.config import Config, config, is_loopback, variables
from chalicelib.core.errors import SetupError

_KEY = "FIKO_SECRET_KEY"
_OF_THIS_MACHINE = {
    "HTTP_ADDR",
    "FIKO_DATA_DIR",
    "FIKO_CACHE_DIR",
    "FIKO_GATEWAY_URL",
    "AUDIT_LOG_PATH",
    "MONGOD",
    "HANDS_CHROMIUM",
    "FIKO_VOICE",
    "FIKO_WHISPER_MODEL",
    "TOOL_FS_ROOT",
}
_SET_BY_THE_STACK = {"FIKO_ENV", "FIKO_WS_URL", "FIKO_BUCKET", "FIKO_STATE_MACHINE", "FIKO_QUEUE_PREFIX"}


def gather(*, is_emulated: bool) -> dict[str, str]:
    if config().is_open:
        raise SetupError("Anyone can reach a stage, so it needs FIKO_API_KEY or FIKO_USERS_ENABLED=true.")
    names = {name.upper() for name in Config.model_fields} - _OF_THIS_MACHINE - _SET_BY_THE_STACK
    settings = {name: value.strip() for name, value in variables().items() if name in names}
    if config().llm_provider == "ollama":
        # A key that is in this shell for other programs is not the stage's to have.
        settings = {name: value for name, value in settings.items() if not name.startswith("ANTHROPIC_")}
    elif "OLLAMA_URL" not in settings:
        settings.setdefault("OLLAMA_EMBED_MODEL", "none")
    needs_ollama = config().llm_provider == "ollama" or settings.get("OLLAMA_EMBED_MODEL") != "none"
    for name in ("MONGO_URI", "OLLAMA_URL") if needs_ollama else ("MONGO_URI",):
        if name not in settings:
            raise SetupError(f"A stage needs {name}: Fiko runs no database or model of its own on AWS.")
    for name in ("MONGO_URI", "OLLAMA_URL", "ANTHROPIC_BASE_URL", "STT_URL", "TTS_URL"):
        if not is_emulated and is_loopback(urlsplit(settings.get(name, "")).hostname or ""):
            raise SetupError(f"{name} names this machine, which functions on AWS cannot reach.")
    return settings


def store(client: Any, name: str, settings: dict[str, str], confirm: Callable[[str], object]) -> str:
    """Replaces the stored settings, all but the secret key, and gives their version. `confirm` raises to decline."""
    try:
        current = client.get_secret_value(SecretId=name)
    except client.exceptions.ResourceNotFoundException:
        first = json.dumps({_KEY: secrets.token_hex(32)} | settings)
        return str(client.create_secret(Name=name, Description="Fiko's settings", SecretString=first)["VersionId"])
    stored = json.loads(current["SecretString"])
    key = stored.get(_KEY) or settings.get(_KEY) or secrets.token_hex(32)
    if settings.get(_KEY, key) != key:
        raise SetupError(
            f"{_KEY} is not the one that protects this stage's data. Unset it, or, if the stored one is wrong, "
            f"change it in the secret {name} first."
        )
    # The wrong folder's .env would otherwise point a stage at another's data.
    if moved := [each for each in ("MONGO_URI", "MONGO_DB") if settings.get(each) != stored.get(each)]:
        confirm(f"This changes {' and '.join(moved)} of {name}. Go on?")
    if (wanted := settings | {_KEY: key}) != stored:
        current = client.put_secret_value(SecretId=name, SecretString=json.dumps(wanted))
    return str(current["VersionId"])
