"""The one way to AWS. Its library is loaded by the first call, so a process that makes none never pays for it."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

from chalicelib.core.errors import SetupError, Unavailable

# An emulator takes any keys, and is not shown real ones.
EMULATOR_KEYS = {"AWS_ACCESS_KEY_ID": "test", "AWS_SECRET_ACCESS_KEY": "test"}
EMULATOR_REGION = "us-east-1"

_BUSY = ("Throttl", "LimitExceeded", "TooManyRequests", "SlowDown")
# Clients may be shared between threads; the session that makes them may not.
_making = threading.Lock()


def client(service: str, endpoint: str | None = None) -> Any:
    with _making:
        return _client(service, endpoint)


def emulator_url(service: str) -> str | None:
    """Where the environment sends this service's calls in place of AWS."""
    return os.environ.get(f"AWS_ENDPOINT_URL_{service.upper()}") or os.environ.get("AWS_ENDPOINT_URL")


def forget_clients() -> None:
    """For a process that has changed its AWS variables."""
    _client.cache_clear()
    _session.cache_clear()


def code_of(error: Exception) -> str:
    """AWS's name for an error, or nothing if it is not AWS's."""
    return str((getattr(error, "response", None) or {}).get("Error", {}).get("Code", ""))


@contextmanager
def calling(service: str) -> Iterator[None]:
    """Puts the library's errors, which may quote addresses and keys, in words that a caller may read."""
    from botocore import exceptions

    try:
        yield
    except exceptions.ClientError as error:
        code, status = code_of(error), error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 500)
        if status >= 500 or status == 429 or any(word in code for word in _BUSY):
            raise Unavailable(f"{service} is busy ({code}). Try again in a moment.") from None
        raise SetupError(f"{service} refused {error.operation_name}: {code}.") from None
    except (exceptions.ConnectionError, exceptions.HTTPClientError, exceptions.IncompleteReadError):
        raise Unavailable(f"{service} is not answering. Try again in a moment.") from None
    except (
        exceptions.NoCredentialsError,
        exceptions.PartialCredentialsError,
        exceptions.TokenRetrievalError,
        exceptions.SSOError,
        exceptions.NoRegionError,
        exceptions.ProfileNotFound,
    ) as error:
        raise SetupError(f"Cannot call {service}: {error}") from None


@cache
def _session() -> Any:
    # Not boto3, which would also load a transfer manager and resource models.
    from botocore.session import get_session

    return get_session()


@lru_cache(maxsize=32)
def _client(service: str, endpoint: str | None) -> Any:
    from botocore.config import Config

    # No lease is renewed during a call, so one that a worker makes all the time must give up sooner than a lease.
    is_post = service == "apigatewaymanagementapi"
    # An e-mail that is tried again may arrive twice.
    attempts = 1 if service == "sesv2" else 2 if is_post else 3
    settings = Config(
        connect_timeout=2,
        read_timeout=2 if is_post else 8,
        retries={"mode": "standard", "total_max_attempts": attempts},
        max_pool_connections=50,
        # Presigned addresses name the bucket's own region, where the global name would redirect a PUT.
        signature_version="s3v4" if service == "s3" else None,
        s3={"addressing_style": "path" if emulator_url("s3") else "virtual"},
    )
    return _session().create_client(service, endpoint_url=endpoint, config=settings)
