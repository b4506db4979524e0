"""Adds models to any Ollama through its HTTP API."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx

from chalicelib.core.errors import SetupError
from local.provision.download import digest_of
from local.provision.progress import Progress

# Ollama is silent while it checks a large blob.
_TIMEOUT = httpx.Timeout(900, connect=10)


def shown(name: str, url: str) -> dict[str, Any] | None:
    """What Ollama says of the model, or None if it lacks it."""
    with _client(name, url) as client:
        response = client.post("/api/show", json={"model": name})
        if response.status_code == httpx.codes.NOT_FOUND:
            return None
        _check(response)
        return dict(response.json())


def update(name: str, url: str, described: dict[str, Any], fields: dict[str, Any]) -> None:
    """Give a model this template and these parameters, unless `described` has them. Its weights stay."""
    have = sorted(line.split(None, 1) for line in described.get("parameters", "").splitlines())
    wanted = sorted(
        [key, json.dumps(each)]
        for key, value in fields["parameters"].items()
        for each in (value if isinstance(value, list) else [value])
    )
    if described.get("template") != fields["template"] or any(pair not in have for pair in wanted):
        with _client(name, url) as client:
            list(_events(client, "/api/create", {"model": name, "from": name, **fields}))


def pull(name: str, url: str, progress: Progress) -> None:
    label = f"Downloading {name}"
    progress(label, 0, 0)
    layers: dict[str, tuple[int, int]] = {}
    with _client(name, url) as client:
        for event in _events(client, "/api/pull", {"model": name}):
            if event.get("total"):
                layers[event.get("digest", "")] = event.get("completed", 0), event["total"]
                progress(label, sum(done for done, _ in layers.values()), sum(total for _, total in layers.values()))


def create(name: str, url: str, gguf: Path, fields: dict[str, Any], progress: Progress) -> None:
    """Make a model of a GGUF file and the other `fields` of /api/create."""
    label, size = f"Importing {name}", gguf.stat().st_size
    progress(label, 0, size)
    digest = f"sha256:{digest_of(gguf)}"

    def chunks() -> Iterator[bytes]:
        with gguf.open("rb") as file:
            while chunk := file.read(1 << 20):
                yield chunk
                progress(label, file.tell(), size)

    with _client(name, url) as client:
        blob = f"/api/blobs/{digest}"
        if not client.head(blob).is_success:
            _check(client.post(blob, content=chunks(), headers={"Content-Length": str(size)}))
        for _ in _events(client, "/api/create", {"model": name, "files": {gguf.name: digest}, **fields}):
            progress(label, size, size)


class _Refusal(Exception):
    """Ollama answered, and said no."""


@contextmanager
def _client(name: str, url: str) -> Iterator[httpx.Client]:
    try:
        # A proxy that is set for the internet cannot reach this machine's loopback.
        with httpx.Client(base_url=url, timeout=_TIMEOUT, trust_env=False) as client:
            yield client
    except _Refusal as error:
        cause = " ".join(str(error).split())[:300]
        raise SetupError(
            f"Ollama cannot install {name} ({cause}). Check the model's name, the network and the free disk space."
        ) from None
    except (httpx.RequestError, json.JSONDecodeError) as error:
        address = httpx.URL(url).netloc.decode()
        raise SetupError(
            f"Cannot install {name}: no proper answer from Ollama at {address} ({error or type(error).__name__}). "
            "Check that it runs, and that OLLAMA_URL is right."
        ) from None


def _check(response: httpx.Response) -> None:
    if not response.is_success:
        response.read()
        try:
            raise _Refusal(response.json()["error"])
        except (ValueError, KeyError, TypeError):
            raise _Refusal(f"HTTP {response.status_code}") from None


def _events(client: httpx.Client, path: str, body: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """The lines of a streamed job. It fails with HTTP 200, so only a `success` line counts."""
    with client.stream("POST", path, json=body) as response:
        _check(response)
        for line in filter(None, response.iter_lines()):
            event = json.loads(line)
            if "error" in event:
                raise _Refusal(event["error"])
            yield event
            if event.get("status") == "success":
                return
    raise _Refusal("its reply ended early")
