"""All configuration: one validated model, read from the environment and `.env`. See docs/configuration.md."""

import ipaddress
import logging
import os
from collections.abc import Callable
from datetime import timedelta
from functools import cache, lru_cache
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from dotenv import dotenv_values
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    IPvAnyNetwork,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)

from chalicelib.core.durations import parse_duration
from chalicelib.core.errors import SetupError
from chalicelib.core.mailboxes import Sender
from chalicelib.core.wire import UserName, field_errors

USUAL_OLLAMA_URL = "http://127.0.0.1:11434"
ANTHROPIC_URL = "https://api.anthropic.com"
_SESSION_TTL = timedelta(days=30)

Permission = Literal["read", "write", "execute", "delete", "system"]

_warn_once = cache(logging.getLogger("fiko").warning)


@lru_cache(maxsize=256)
def is_loopback(host: str) -> bool:
    try:
        address = ipaddress.ip_address(host)
    except ValueError:
        return host.lower() == "localhost"
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


class Address(NamedTuple):
    host: str
    port: int

    @classmethod
    def parse(cls, text: str) -> Self:
        host, colon, port = text.rpartition(":")
        if not (colon and port.isdecimal() and int(port) <= 65535) or "/" in host:
            raise ValueError("must be host:port, such as 127.0.0.1:8080")
        return cls(host.strip("[]") or "0.0.0.0", int(port))

    @property
    def url(self) -> str:
        """Where a client on this machine reaches a server bound to this address."""
        host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(self.host, self.host)
        return f"http://[{host}]:{self.port}" if ":" in host else f"http://{host}:{self.port}"


def http_url(text: str) -> str:
    url = urlsplit(text)
    if url.scheme not in ("http", "https") or not url.hostname or url.port == 0:
        raise ValueError("must be an address that starts with http:// or https://")
    return text.rstrip("/")


def _split(text: str) -> list[str]:
    return [item.strip() for item in text.split(",") if item.strip()]


Url = Annotated[str, AfterValidator(http_url)]
Folder = Annotated[Path, AfterValidator(lambda path: path.expanduser().absolute())]
Duration = Annotated[timedelta, BeforeValidator(lambda text: parse_duration(f"{text}s" if text.isdecimal() else text))]
Commas = BeforeValidator(_split)


class Config(BaseModel):
    """Each field is the environment variable of the same name in capitals."""

    model_config = ConfigDict(alias_generator=str.upper, frozen=True, str_strip_whitespace=True)

    http_addr: Annotated[Address, BeforeValidator(Address.parse)] = Address("127.0.0.1", 8080)
    fiko_env: str = "local"
    fiko_locale: Literal["en", "tr"] = "en"
    fiko_data_dir: Folder | None = None
    fiko_cache_dir: Folder | None = None
    fiko_gateway_url: Url | None = None
    fiko_log_format: Literal["text", "json"] = "text"
    audit_log_path: Folder | None = None

    fiko_api_key: SecretStr | None = None
    fiko_public_url: Url | None = None
    fiko_trusted_proxies: Annotated[tuple[IPvAnyNetwork, ...], Commas] = ()
    cors_allow_origins: Annotated[tuple[Url, ...], Commas] = ()
    chat_default_user_id: UserName = "local"
    fiko_secret_key: SecretStr | None = Field(None, min_length=16)

    fiko_users_enabled: bool = False
    fiko_registration: Literal["open", "invite"] | None = None
    fiko_session_ttl: timedelta = _SESSION_TTL
    fiko_bootstrap_user: str = "admin"
    fiko_bootstrap_password: SecretStr | None = None
    fiko_rate_limit: int = Field(6000, ge=0)

    tool_default_permissions: Annotated[tuple[Permission, ...], Commas] = ("execute",)
    tool_allow_high_risk: bool = False
    tool_allow_critical: bool = False
    tool_max_wait: Duration = timedelta(minutes=2)
    tool_prompt_bytes: int = Field(5000, ge=0)
    tool_fs_root: Folder | None = None
    tool_exec_enabled: bool = False
    tool_exec_allow: Annotated[tuple[str, ...], Commas] = ()
    tool_http_allow_private: bool = False
    tool_http_allow_hosts: Annotated[tuple[Annotated[Address, BeforeValidator(Address.parse)], ...], Commas] = ()
    web_search_provider: Literal["duckduckgo", "searxng", "brave"] = "duckduckgo"
    web_search_url: Url | None = None
    web_search_key: SecretStr | None = None

    hands_chromium: str | None = None
    hands_allow_hosts: Annotated[tuple[Annotated[Address, BeforeValidator(Address.parse)], ...], Commas] = ()
    hands_max_workers: int = Field(4, ge=1, le=100)
    hands_idle: Duration = timedelta(minutes=15)
    hands_lifetime: Duration = timedelta(hours=2)

    memory_enabled: bool = True
    memory_auto_learn: bool = True
    memory_learn_model: str | None = None
    memory_max_per_user: int = Field(500, ge=1, le=100_000)
    memory_recall_min_score: float = Field(0.35, ge=0, le=1)
    knowledge_recall_min_score: float = Field(0.6, ge=0, le=1)

    fiko_voice: bool = False
    fiko_whisper_model: Literal["tiny", "base", "small"] = "base"
    stt_enabled: bool = True
    stt_provider: Literal["whispercpp", "openai"] = "whispercpp"
    stt_url: Url | None = None
    stt_api_key: SecretStr | None = None
    stt_model: str = "whisper-1"
    stt_language: str | None = Field(None, pattern=r"^[a-z]{2,3}$")
    stt_timeout: Duration = timedelta(minutes=5)
    tts_enabled: bool = True
    tts_provider: Literal["piper", "openai"] = "piper"
    tts_url: Url | None = None
    tts_api_key: SecretStr | None = None
    tts_model: str = "tts-1"
    tts_voice: str | None = None
    tts_timeout: Duration = timedelta(seconds=30)

    email_provider: Literal["resend", "ses"] | None = None
    email_from: Sender | None = None
    resend_api_key: SecretStr | None = None
    resend_url: Url = "https://api.resend.com"

    workflow_max_concurrent: int = Field(4, ge=1, le=1000)
    workflow_run_timeout: Duration = timedelta(minutes=5)

    # Set by the deployment, or by `fiko up --localstack`. Each one that is set moves its port to AWS.
    fiko_queue_prefix: Url | None = None
    fiko_bucket: str | None = None
    fiko_state_machine: str | None = None
    fiko_ws_url: str | None = None

    mongo_uri: SecretStr | None = None
    mongo_db: str | None = Field(None, pattern=r"^[A-Za-z0-9_-]{1,63}$")
    mongod: str | None = None

    llm_provider: Literal["ollama", "anthropic"] = "ollama"
    anthropic_api_key: SecretStr | None = None
    anthropic_base_url: Url = ANTHROPIC_URL
    anthropic_model: str = "claude-sonnet-5-6"
    anthropic_max_concurrent: int = Field(8, ge=1, le=1000)
    anthropic_timeout: float = Field(120, gt=0, le=86400)

    ollama_url: Url | None = None
    ollama_model: str | None = None
    ollama_embed_model: str | None = None
    ollama_max_concurrent: int = Field(1, ge=1, le=1000)
    ollama_timeout: float = Field(600, gt=0, le=86400)

    @field_validator("fiko_session_ttl", mode="before")
    @classmethod
    def _session_ttl(cls, text: str) -> timedelta:
        try:
            return parse_duration(text.strip())
        except ValueError as error:
            _warn_once(f"FIKO_SESSION_TTL {error}; sessions will last 30 days.")
            return _SESSION_TTL

    @field_validator("fiko_api_key", "resend_api_key", "anthropic_api_key", "stt_api_key", "tts_api_key")
    @classmethod
    def _fits_a_header(cls, key: SecretStr) -> SecretStr:
        if not (key.get_secret_value().isascii() and key.get_secret_value().isprintable()):
            raise ValueError("must be printable ASCII, since it travels in a header")
        return key

    @field_validator("mongo_uri")
    @classmethod
    def _is_mongo_uri(cls, uri: SecretStr) -> SecretStr:
        if not uri.get_secret_value().startswith(("mongodb://", "mongodb+srv://")):
            raise ValueError("must start with mongodb:// or mongodb+srv://")
        return uri

    @model_validator(mode="after")
    def _open_only_on_loopback(self) -> Self:
        if self.is_open and (self.fiko_public_url or not is_loopback(self.http_addr.host)):
            cause = "FIKO_PUBLIC_URL" if self.fiko_public_url else "HTTP_ADDR"
            raise ValueError(f"{cause} lets other machines reach Fiko, so it needs FIKO_API_KEY or FIKO_USERS_ENABLED")
        return self

    @model_validator(mode="after")
    def _search_is_complete(self) -> Self:
        if self.web_search_provider == "searxng" and not self.web_search_url:
            raise ValueError("WEB_SEARCH_PROVIDER=searxng needs WEB_SEARCH_URL")
        if self.web_search_provider == "brave" and not self.web_search_key:
            raise ValueError("WEB_SEARCH_PROVIDER=brave needs WEB_SEARCH_KEY")
        return self

    @model_validator(mode="after")
    def _provider_is_complete(self) -> Self:
        if self.llm_provider == "anthropic" and not self.anthropic_api_key:
            raise ValueError("LLM_PROVIDER=anthropic needs ANTHROPIC_API_KEY")
        return self

    @property
    def needs_ollama(self) -> bool:
        return self.llm_provider == "ollama" or self.ollama_embed_model != "none"

    @model_validator(mode="after")
    def _email_is_complete(self) -> Self:
        if self.email_provider and not self.email_from:
            raise ValueError("EMAIL_PROVIDER needs EMAIL_FROM")
        if self.email_provider == "resend" and not self.resend_api_key:
            raise ValueError("EMAIL_PROVIDER=resend needs RESEND_API_KEY")
        return self

    @property
    def is_open(self) -> bool:
        """Whether callers need no credential."""
        return self.fiko_api_key is None and not self.fiko_users_enabled


Source = Callable[[], dict[str, str]]
_sources: list[Source] = []


def source(read: Source) -> Source:
    """Register another place that settings come from. What it gives wins over the environment."""
    _sources.append(read)
    return read


def variables() -> dict[str, str]:
    """As they were written. One that is blank counts as unset."""
    values = dotenv_values(".env", interpolate=False, encoding="utf-8-sig") | os.environ
    for read in _sources:
        values |= read()
    return {name: value for name, value in values.items() if value and value.strip()}


@cache
def config() -> Config:
    try:
        return Config.model_validate(variables())
    except (OSError, UnicodeError) as error:
        raise SetupError(f"Cannot read .env as UTF-8 text: {error}") from None
    except ValidationError as error:
        problems = (" ".join(filter(None, (p["field"], p["message"]))) for p in field_errors(error))
        raise SetupError(f"Bad configuration: {'; '.join(problems)}.") from None


def override(**values: str) -> None:
    """Set variables that are known only at run time, such as the address of a private server."""
    os.environ.update(values)
    config.cache_clear()
