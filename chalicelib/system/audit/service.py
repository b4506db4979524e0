import logging
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from chalicelib.core import clock, pulse
from chalicelib.core.caller import Caller
from chalicelib.core.config import config
from chalicelib.core.errors import FikoError, Hidden, PermissionDenied, Unauthorized, Unavailable
from chalicelib.core.ids import new_id
from chalicelib.core.paging import Page, page
from chalicelib.core.wire import Document, dumps
from chalicelib.system import failures
from chalicelib.system.audit import store
from chalicelib.system.audit.schemas import Actor, AuditQuery, AuditRecord

log = logging.getLogger("fiko")

_MAX_TEXT = 300
_current: ContextVar[AuditRecord | None] = ContextVar("audit_record", default=None)


@contextmanager
def recording(caller: Caller, action: str, *, actor: Actor = "user") -> Iterator[None]:
    """Write one record of the enclosed work, however it ends."""
    record = AuditRecord(
        id=new_id("aud"),
        at=clock.now(),
        actor=actor,
        teamId=caller.team_id,
        userId=caller.user_id,
        action=action,
        result="error",
    )
    if caller.origin == "visitor":
        record["actor"], record["meta"] = "agent", {"leadId": caller.visitor_id, "channelId": caller.channel_id}
    token = _current.set(record)
    failure: FikoError | None = None
    try:
        yield
        record["result"] = "success"
    except pulse.Interrupted:
        describe(meta={"code": "cancelled"})
        raise
    except Exception as error:
        failure = failures.explain(error)
        if isinstance(failure, Hidden | PermissionDenied | Unauthorized):
            record["result"] = "denied"
        # The code only: a message may quote what the person wrote.
        record["meta"] = record.get("meta", {}) | {"code": failure.code}
        raise failure from failure.__cause__
    finally:
        _current.reset(token)
        # With the database down, a second attempt would double the caller's wait.
        _write(record, to_database=not isinstance(failure, Unavailable))


def describe(*, target: str | None = None, detail: str | None = None, meta: Document | None = None) -> None:
    """Add to the record being made. Give ids, names and counts, never a person's text or a secret."""
    if record := _current.get():
        if target:
            record["target"] = target[:_MAX_TEXT]
        if detail:
            record["detail"] = detail[:_MAX_TEXT]
        if meta:
            record["meta"] = record.get("meta", {}) | meta


def search(caller: Caller, query: AuditQuery) -> Page[AuditRecord]:
    return page(store.newest(caller, query), query)


def _write(record: AuditRecord, *, to_database: bool) -> None:
    """Auditing never stops the work that it records."""
    for write in (_append_line, store.add) if to_database else (_append_line,):
        try:
            write(record)
        except Exception as error:
            log.error("Could not write audit record %s: %s", record["id"], error)


def _append_line(record: AuditRecord) -> None:
    line = dumps(record) + b"\n"
    path = config().audit_log_path
    if path is None:
        sys.stdout.buffer.write(line)
        sys.stdout.buffer.flush()
        return
    # Opened each time, so that the file can be rotated; one appending write keeps lines of two processes apart.
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600)
    try:
        os.write(descriptor, line)
    finally:
        os.close(descriptor)
