"""Hiding the secrets that a server sends back, however it escaped them."""

import base64
import html
import json
import re
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache
from typing import Any
from urllib.parse import unquote

from chalicelib.core import pulse, templating

MASK = "***"

_HARMLESS_HEADER = re.compile(
    r"accept(-.*)?|content-(type|language|encoding)|user-agent|cache-control|pragma|prefer|origin|referer"
    r"|x-requested-with|soapaction|.*-version",
    re.IGNORECASE,
)
_CREDENTIAL_HEADER = re.compile(
    r"auth(?!or\b)|key|token|secret|(?<!by)pass|pwd|\bpin\b|cookie|\bsig|session|credential", re.IGNORECASE
)
_SCHEME = re.compile(r"\A(bearer|basic|token|bot|key|api-?key|oauth|digest)(\s+|\Z)", re.IGNORECASE)
# Anything shorter also turns up by chance inside other words and numbers.
_DISTINCT_LENGTH = 8
# JSON inside JSON, or a URL inside JSON.
_LAYERS = 2
# The room that a character may take under that much escaping.
_GROWTH = 20
# A result must fit in a MongoDB record, which nests a hundred deep.
_MAX_JSON_DEPTH = 64
_ESCAPES: list[tuple[re.Pattern[str], Callable[[str], str]]] = [
    (
        re.compile(r'\\u[dD][89abAB][\da-fA-F]{2}\\u[\da-fA-F]{4}|\\u[\da-fA-F]{4}|\\["\\/bfnrt]', re.ASCII),
        lambda escape: json.loads(f'"{escape}"'),
    ),
    (re.compile(r"%[0-7][\da-f]|%[c-f][\da-f](?:%[89ab][\da-f]){1,3}", re.IGNORECASE | re.ASCII), unquote),
    (re.compile(r"&#?\w{1,8};"), html.unescape),
]


def header_secrets(name: str, template: str) -> Iterator[str]:
    """What must not come back of a stored header: its value, and the credentials inside that."""
    if _HARMLESS_HEADER.fullmatch(name):
        return
    whole = not templating.names(template)
    for literal in map(str.strip, templating.literals(template)):
        token = _SCHEME.sub("", literal)
        if whole and _CREDENTIAL_HEADER.search(name):
            yield token
        parts = [token, *re.findall(r'=\s*"?([^\s;,"]+)', token), *token.split()[1:]]
        yield from (part for part in parts if len(part) >= _DISTINCT_LENGTH)


def basic_credentials(header: str) -> list[str]:
    """A server that echoes a Basic header may have decoded it first."""
    scheme, _, token = header.partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            user, _, password = base64.b64decode(token.strip(), validate=True).decode().partition(":")
            # Where the password is empty or a mere `x`, the user name is the key.
            return [password if len(password) > 1 else user]
    return []


class Masker:
    def __init__(self, secrets: Iterable[str]) -> None:
        self._needles = {form for secret in secrets for form in _forms(secret.strip()) if form}

    def __call__(self, text: str, *, cut: bool = False) -> str:
        """If the text was `cut`, its end might be the start of a secret, and is left out."""
        if not self._needles:
            return text
        keep = max(0, len(text) - cut * _GROWTH * max(map(len, self._needles)))
        parts, done = [], 0
        for start, end in sorted(self._spans(text, _LAYERS)):
            if done <= start < keep:
                parts += [text[done:start], MASK]
            if start < keep:
                done = max(done, end)
        return "".join(parts) + text[done:keep]

    def _spans(self, text: str, layers: int) -> Iterator[tuple[int, int]]:
        pulse.beat()
        for needle in self._needles:
            end = 0
            while (start := text.find(needle, end)) >= 0:
                end = start + len(needle)
                if len(needle) >= _DISTINCT_LENGTH or not (
                    text[start - 1 : start].isalnum() or text[end : end + 1].isalnum()
                ):
                    yield start, end
        for pattern, undo in _ESCAPES if layers else ():
            if pattern.search(text):
                plain, original = _unescape(text, pattern, undo)
                yield from ((original(start), original(end)) for start, end in self._spans(plain, layers - 1))


def masked_json(value: Any, mask: Masker | None, depth: int = _MAX_JSON_DEPTH) -> Any:
    """Raises `ValueError` if it is too deep to keep, which is all that is checked without a `mask`."""
    if depth < 0:
        raise ValueError("nested too deeply")
    if isinstance(value, dict):
        return {masked_json(key, mask, depth): masked_json(each, mask, depth - 1) for key, each in value.items()}
    if isinstance(value, list):
        return [masked_json(each, mask, depth - 1) for each in value]
    if mask is None or value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return mask(value)
    return value if mask(str(value)) == str(value) else MASK


def _forms(secret: str) -> set[str]:
    """As it is; as a form, a host name or a header read as Latin-1 would have it; and without its scheme."""
    as_host = secret.lower() if len(secret) >= _DISTINCT_LENGTH else secret
    return {secret, secret.replace(" ", "+"), as_host, secret.encode().decode("latin-1"), _SCHEME.sub("", secret)}


def _unescape(text: str, pattern: re.Pattern[str], undo: Callable[[str], str]) -> tuple[str, Callable[[int], int]]:
    """The plain text, and the way from a position in it back to the position in `text`."""
    positions, shifts, undo = [0], [0], cache(undo)

    def replace(found: re.Match[str]) -> str:
        plain = undo(found[0])
        shifts.append(shifts[-1] + len(found[0]) - len(plain))
        positions.append(found.end() - shifts[-1])
        return plain

    return pattern.sub(replace, text), lambda position: position + shifts[bisect_right(positions, position) - 1]
