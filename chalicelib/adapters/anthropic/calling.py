"""One exchange with the API: its headers, what its failures mean, and trying again."""

import itertools
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

import orjson
from pydantic import TypeAdapter, ValidationError
from typing_extensions import TypedDict
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader

from chalicelib.adapters import http
from chalicelib.adapters.llm import PromptTooLong, UnknownModel
from chalicelib.core import pulse
from chalicelib.core.config import config
from chalicelib.core.errors import FikoError, ModelError, ModelFault, TimedOut
from chalicelib.core.wire import Document

T = TypeVar("T")

_VERSION = "2023-06-01"
_RETRIES, _FIRST_PAUSE_SECONDS = 4, 0.5
_TOO_LONG = ("prompt is too long", "exceed context limit")
# An error in mid-stream has only its type.
_STATUS_OF = {"invalid_request_error": 400, "authentication_error": 401, "billing_error": 402, "permission_error": 403}


class Passing(ModelFault):
    """The same request may work in a moment."""

    def __init__(self, message: str, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Refused(ModelError):
    """The API found fault with the request."""


class Problem(TypedDict):
    type: str
    message: str


class _Failure(TypedDict):
    error: Problem


_FAILURE = TypeAdapter(_Failure)


@contextmanager
def call(method: str, path: str, body: Document | None, patience: float) -> Iterator[http.Response]:
    key = config().anthropic_api_key
    headers = {"x-api-key": key.get_secret_value() if key else "", "anthropic-version": _VERSION}
    url, data = config().anthropic_base_url + path, orjson.dumps(body) if body else None
    try:
        with http.request(method, url, data, patience=patience, headers=headers, is_hosted=True) as response:
            if response.status != 200:
                raise _failure(response)
            yield response
    except http.Unreachable as error:
        raise Passing(f"Anthropic cannot be reached ({error}). Check the network and ANTHROPIC_BASE_URL.") from error
    except http.Silent as error:
        raise TimedOut(f"Anthropic sent nothing for {patience:g} seconds.") from error
    except http.Broken as error:
        raise Passing(f"Anthropic stopped answering: {error}.") from error


def retrying(attempt: Callable[[], T], seconds: float, may_repeat: Callable[[], bool] = lambda: True) -> T:
    """The pauses add up to `seconds` at most, and a cancel ends them."""
    retries = itertools.count()
    while True:
        try:
            return attempt()
        except Passing as error:
            made = next(retries)
            pause = error.retry_after or _FIRST_PAUSE_SECONDS * 2**made * random.uniform(0.75, 1)
            if made == _RETRIES or pause > seconds or not may_repeat():
                advice = f" Try again in {error.retry_after:g} seconds." if error.retry_after else ""
                raise ModelFault(f"{error}{advice}") from error
        seconds -= pause
        pulse.sleep(pause)


def parse(shape: TypeAdapter[T], data: bytes) -> T:
    try:
        return shape.validate_json(data)
    except ValidationError:
        raise not_the_api() from None


def not_the_api() -> ModelError:
    return ModelFault("The model server's answer is not that of Anthropic's API. Check ANTHROPIC_BASE_URL.")


def in_stream(problem: Problem) -> FikoError:
    return _error(_STATUS_OF.get(problem["type"], 500), problem["message"], None)


def _failure(response: http.Response) -> FikoError:
    try:
        complaint = _FAILURE.validate_json(response.read(16_384))["error"]["message"]
    except ValidationError:
        complaint = f"HTTP {response.status}"
        if response.status == 404 or response.status < 400:
            return ModelError(f"Anthropic's API is not at ANTHROPIC_BASE_URL ({complaint}). Give it without /v1.")
    try:
        retry_after = Retry().get_retry_after(response)
    except InvalidHeader:
        retry_after = None
    error = _error(response.status, complaint, retry_after)
    is_final = isinstance(error, Passing) and response.headers.get("x-should-retry") == "false"
    return ModelError(str(error)) if is_final else error


def _error(status: int, complaint: str, retry_after: float | None) -> FikoError:
    if status == 401:
        # Not in the server's words: a gateway's may quote the key.
        return ModelError("Anthropic does not accept the key. Check ANTHROPIC_API_KEY.")
    if status == 413 or any(words in complaint for words in _TOO_LONG):
        return PromptTooLong("The prompt does not fit the model's context.")
    said = f"Anthropic: {complaint.rstrip('.')}."
    if status == 404:
        return UnknownModel(f"Anthropic has no such model ({complaint}). `fiko model` lists them.")
    if status in (408, 409, 429) or status >= 500:
        return Passing(said, retry_after)
    return Refused(said) if status == 400 else ModelError(said)
