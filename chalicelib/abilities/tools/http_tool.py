"""Tools of `kind: http`: a saved request whose placeholders are filled from the input and the team's secrets."""

import re
from contextlib import suppress
from typing import Any, ClassVar, Literal, NotRequired

import orjson
from pydantic import Field, ValidationInfo, field_validator
from typing_extensions import TypedDict
from urllib3.util import parse_url

from chalicelib.abilities.tools import http_call
from chalicelib.abilities.tools.call import ToolFailed
from chalicelib.abilities.tools.http_masking import MASK, Masker, basic_credentials, header_secrets, masked_json
from chalicelib.adapters.address_guard import Origin, Reach
from chalicelib.adapters.guarded_http import Reply, media_type
from chalicelib.core import templating
from chalicelib.core.errors import BadRequest, Invalid
from chalicelib.core.wire import Document, Input
from chalicelib.identity.secrets.schemas import NAME as SECRET_NAME

MAX_REPLY_BYTES = 1024 * 1024

_SECRET = "secret."
HEADER_NAME = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]{1,128}")
_OWN_HEADERS = {"host", "content-length", "transfer-encoding", "connection", "upgrade", "expect", "accept-encoding"}
_MAX_HEADER_LENGTH = 32 * 1024


class HttpConfig(Input):
    refusal: ClassVar[type[BadRequest]] = Invalid

    method: Literal["GET", "POST", "PUT", "PATCH", "DELETE"] = "GET"
    url: str = Field(max_length=8192)
    headers: dict[str, str] = Field(default_factory=dict, max_length=50, repr=False)
    body_template: str = Field("", max_length=256 * 1024)
    result: Literal["json", "text"] = Field("json", description="With `text`, the reply is not parsed as JSON.")

    @field_validator("method", mode="before")
    @classmethod
    def _any_case(cls, method: Any) -> Any:
        return (method.strip().upper() or "GET") if isinstance(method, str) else method

    @field_validator("result", mode="before")
    @classmethod
    def _json_if_empty(cls, result: Any) -> Any:
        return "json" if result == "" else result

    @field_validator("url")
    @classmethod
    def _names_one_origin(cls, url: str) -> str:
        _check(url := url.strip(), "url")
        Origin.of(url)
        if parse_url(url).auth is not None:
            raise ValueError("cannot hold a user name or password; put them in an Authorization header")
        return url

    @field_validator("headers")
    @classmethod
    def _can_be_sent(cls, headers: dict[str, str]) -> dict[str, str]:
        for place, (name, value) in enumerate(headers.items(), 1):
            if not HEADER_NAME.fullmatch(name):
                raise ValueError(f"name {place} is not a valid header name")
            if name.lower() in _OWN_HEADERS:
                raise ValueError(f"{name} is set by Fiko")
            if len(value) > _MAX_HEADER_LENGTH:
                raise ValueError(f"{name} is longer than {_MAX_HEADER_LENGTH} characters")
            _check(value, "header")
        if len({name.lower() for name in headers}) < len(headers):
            raise ValueError("a name is given twice")
        if templating.names(_content_type(headers) or ""):
            raise ValueError("Content-Type cannot hold a placeholder, since it decides how the body is escaped")
        return headers

    @field_validator("body_template")
    @classmethod
    def _fits_its_type(cls, template: str, info: ValidationInfo) -> str:
        content_type = _content_type(info.data.get("headers", {}))
        # A Content-Type that came back masked says nothing about the body.
        if template.strip() and "headers" in info.data and (content_type is None or "/" in content_type):
            _check(template, _body_place(template, content_type))
        return template if template.strip() else ""


class HttpResult(TypedDict):
    status: int
    body: str
    json: NotRequired[Any]
    truncated: NotRequired[bool]


def origin(config: HttpConfig) -> str:
    """Such as `https://example.com:443`: the one place that the tool's headers are sent to."""
    return str(Origin.of(config.url))


def secret_names(config: HttpConfig) -> set[str]:
    templates = (config.url, config.body_template, *config.headers.values())
    return {name for template in templates for name in _secrets_in(template)}


def unmasked_headers(config: HttpConfig, earlier: HttpConfig | None, field: str) -> dict[str, str]:
    """The headers to store. One that came back masked keeps its earlier value, which never goes to another origin."""
    is_same = earlier is not None and origin(earlier) == origin(config)
    kept = {name.lower(): value for name, value in earlier.headers.items()} if earlier and is_same else {}
    headers = {name: kept.get(name.lower(), MASK) if value == MASK else value for name, value in config.headers.items()}
    if masked := [name for name, value in headers.items() if value == MASK]:
        reason = "give the value again: a stored one is kept only for the same header and host"
        raise Invalid.of([{"field": f"{field}.{name}", "message": reason} for name in masked])
    return headers


def run(config: HttpConfig, given: Document, secrets: dict[str, str]) -> HttpResult:
    url, headers, body, mask = prepare(config, given, secrets)
    reply = http_call.send(
        config.method, url, reach=Reach.team(), max_bytes=MAX_REPLY_BYTES, headers=headers, body=body, mask=mask
    )
    return _result(reply, mask, parses=config.result == "json")


def prepare(
    config: HttpConfig, given: Document, secrets: dict[str, str]
) -> tuple[str, dict[str, str], bytes | None, Masker]:
    """`config` has its header values in the clear, and `secrets` has those of `secret_names` that exist."""
    wanted = secret_names(config)
    if missing := sorted(wanted - secrets.keys()):
        raise ToolFailed(f"This tool needs a secret that the team has not set: {', '.join(missing)}.")

    def lookup(name: str) -> object:
        return secrets[name.removeprefix(_SECRET)] if name.startswith(_SECRET) else templating.dig(given, name)

    url, headers, body = _fill(config, lookup)
    mask = Masker(
        [
            *(secrets[name] for name in wanted),
            *(part for name, template in config.headers.items() for part in header_secrets(name, template)),
            *(part for value in headers.values() for part in basic_credentials(value)),
        ]
    )
    return url, headers, body, mask


def _secrets_in(template: str) -> list[str]:
    return [name.removeprefix(_SECRET) for name in templating.names(template) if name.startswith(_SECRET)]


def _check(template: str, place: templating.Place) -> None:
    templating.check(template, place)
    if not all(map(SECRET_NAME.fullmatch, _secrets_in(template))):
        raise ValueError("a secret's name is 1 to 64 letters, digits and _, and does not start with a digit")


def _content_type(headers: dict[str, str]) -> str | None:
    return next((value for name, value in headers.items() if name.lower() == "content-type"), None)


def _body_place(template: str, content_type: str | None) -> templating.Place:
    kind = "application/json" if content_type is None else media_type(content_type)
    if kind.endswith(("/json", "+json")) or kind.startswith("application/x-amz-json"):
        return "json"
    if kind.endswith(("/xml", "+xml", "/html")):
        return "xml"
    if kind == "application/x-www-form-urlencoded":
        return "form"
    if kind in ("text/plain", "text/markdown") or not templating.names(template):
        return "text"
    raise templating.TemplateError("placeholders can be escaped only in a JSON, form, XML or plain text body")


def _fill(config: HttpConfig, lookup: templating.Lookup) -> tuple[str, dict[str, str], bytes | None]:
    part, headers, body = "URL", {}, None
    try:
        url = templating.render(config.url, lookup, "url")
        for name, template in config.headers.items():
            part = f"{name} header"
            headers[name] = templating.render(template, lookup, "header").strip(" \t")
            if len(headers[name].encode()) > _MAX_HEADER_LENGTH:
                raise templating.TemplateError(f"it would be longer than {_MAX_HEADER_LENGTH} bytes")
        if config.body_template:
            part, content_type = "body", _content_type(headers)
            place = _body_place(config.body_template, content_type)
            body = templating.render(config.body_template, lookup, place).encode()
            if content_type is None:
                headers["Content-Type"] = "application/json"
    except ValueError as error:
        reason = error if isinstance(error, templating.TemplateError) else "a value is not valid text or JSON"
        raise Invalid.of([{"field": "input", "message": f"does not fit the request's {part}: {reason}"}]) from None
    return url, headers, body


def _result(reply: Reply, mask: Masker, *, parses: bool) -> HttpResult:
    try:
        text = reply.text()
    except ValueError:
        # The call has had its effect, so this is no failure.
        text = f"({len(reply.body)} bytes that are not text)"
    body = mask(text, cut=reply.truncated)
    if reply.status >= 400:
        raise http_call.failure(reply, "The server", http_call.excerpt(body))
    result = HttpResult(status=reply.status, body=body)
    if reply.truncated:
        result["truncated"] = True
    elif parses:
        with suppress(ValueError):
            result["json"] = masked_json(orjson.loads(text), None if body == text else mask)
    return result
