import threading
import time
from collections.abc import Callable

from chalicelib import VERSION
from chalicelib.adapters import hosting, migrations
from chalicelib.core import clock, leases, logs
from chalicelib.core.config import config
from chalicelib.core.wire import Document
from chalicelib.system.installation import secret_key, store
from chalicelib.system.installation.schemas import Health, ModelKind, Setup, Status
from chalicelib.system.models import catalog

_STARTED = time.monotonic()

_at_start: list[Callable[[], None]] = []
_prepared, _preparing = threading.Event(), threading.Lock()


def at_start(step: Callable[[], None]) -> Callable[[], None]:
    """Register a step that each process takes before its first request. Many may take it at once."""
    _at_start.append(step)
    return step


def open_logs() -> None:
    """`fiko up` chooses its own form. Lambda has no such start, and its logs are read by machines."""
    if hosting.is_lambda():
        logs.as_json()


def prepare() -> None:
    """Before a process first touches stored data."""
    if _prepared.is_set():
        return
    with _preparing:
        if not _prepared.is_set():
            migrations.prepare()
            secret_key.check()
            for step in _at_start:
                step()
            _prepared.set()


def setup_of(record: Document, kind: ModelKind) -> Setup:
    """A report stands only while its process lives, and while it is about the model that is in use."""
    report = record.get("setup", {}).get(kind)
    if report and report["aliveAt"] >= leases.cutoff():
        model = report["model"]
        if model is None or catalog.same_model(model, catalog.in_use(record, kind) or ""):
            setup: Setup = report["setup"]
            return setup
    return {"state": "ready"}


def report_setup(kind: ModelKind, model: str | None, setup: Setup) -> None:
    """With no model it is about the model server. Until it is ready, repeat it within each lease."""
    store.change({f"setup.{kind}": {"model": model, "setup": setup, "aliveAt": clock.now()}}, ends_caches=False)


def status(record: Document) -> Status:
    return "ok" if setup_of(record, "chat")["state"] == "ready" else "degraded"


def health(open_sockets: int, ws_url: str | None) -> Health:
    record = store.read()
    return {
        "status": status(record),
        "env": config().fiko_env,
        "version": VERSION,
        "uptimeSeconds": int(time.monotonic() - _STARTED),
        "time": clock.now(),
        "wsPath": "/ws",
        "wsUrl": ws_url,
        "wsConnections": open_sockets,
        "llmProvider": config().llm_provider,
        "chatModel": setup_of(record, "chat"),
        "embedModel": setup_of(record, "embed"),
    }
