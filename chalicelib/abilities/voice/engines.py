"""Whether each engine may be used, and what to do if not."""

from chalicelib.core.config import config
from chalicelib.core.errors import NotAvailable
from chalicelib.system.installation.features import feature
from chalicelib.system.installation.schemas import Feature


def listening() -> Feature:
    now = config()
    return _describe("stt", "Speech recognition", now.stt_enabled, now.stt_url, now.stt_provider)


def speaking() -> Feature:
    now = config()
    return _describe("tts", "Spoken replies", now.tts_enabled, now.tts_url, now.tts_provider)


feature(lambda _record: listening())
feature(lambda _record: speaking())


def is_on(engine: Feature) -> bool:
    return engine["enabled"] and engine["configured"]


def require(engine: Feature) -> None:
    if not is_on(engine):
        raise NotAvailable(f"{engine['title']}: {engine['detail']} {engine['hint']}")


def _describe(key: str, title: str, enabled: bool, url: str | None, provider: str) -> Feature:
    name = key.upper()
    described = Feature(key=key, title=title, group="Voice", enabled=enabled, configured=bool(url), provider=provider)
    if not url:
        described["detail"] = f"{name}_URL is empty."
        described["hint"] = f"Run `fiko up --voice`, or set {name}_URL to an engine's address"
        described["hint"] += "." if enabled else f" and {name}_ENABLED=true."
    elif not enabled:
        described["detail"], described["hint"] = "It is turned off.", f"Set {name}_ENABLED=true."
    return described
