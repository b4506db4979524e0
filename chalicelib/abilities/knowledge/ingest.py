"""Takes a document from `queued` to `ready` or `failed`. A job that is cut short goes on where it was."""

import itertools

from chalicelib.abilities.knowledge import passages, reading, store
from chalicelib.abilities.knowledge.lightrag import store as links
from chalicelib.abilities.knowledge.lightrag import syncing
from chalicelib.abilities.knowledge.schemas import MAX_PASSAGES, IngestJob
from chalicelib.abilities.knowledge.store import PASSAGES
from chalicelib.abilities.search import upkeep
from chalicelib.adapters.queues import Queue
from chalicelib.adapters.storage import Missing
from chalicelib.core import leases, pulse
from chalicelib.core.wire import Document

INGEST = Queue("ingest")

_WRITTEN_AT_ONCE = 500
_MAX_READINGS = 3
_LOST_JOB_SECONDS = 600


class _Superseded(Exception):
    pass


def enqueue(document_id: str) -> None:
    INGEST.send({"documentId": document_id})


def sweep() -> None:
    for document_id in store.gone_quiet(_LOST_JOB_SECONDS):
        enqueue(document_id)


def run(job: IngestJob) -> None:
    document = store.claim(job.document_id)
    if document is None:
        return
    try:
        with pulse.during(leases.renewing(lambda: _note(document, {}))):
            count = document["work"].get("passages") or _cut(document)
            # Without the model it is ready all the same, by keywords, and the vectors follow.
            upkeep.fill(PASSAGES, {"teamId": document["teamId"]}, only=store.of_edition(document))
        _note(document, {})
        store.show_edition(document)
        link = links.serving({"teamId": document["teamId"]})
        # Written with `ready`, so that a client that follows the document sees that more is to come.
        copy = {"copy": syncing.copy_of(document, "queued")} if link else {}
        if not store.finish(document, {"status": "ready", "passages": count} | copy):
            raise _Superseded
        syncing.request(link)
    except reading.Unreadable as error:
        store.drop_passages(document)
        earlier = store.still_shown(document)
        kept = (
            f"{document['filename'] or 'The new text'} was not read, so the earlier content stays. " if earlier else ""
        )
        store.finish(document, earlier | {"status": "failed", "error": f"{kept}{error}"})
    except _Superseded:
        store.drop_passages(document, shown_too=not store.exists(document["_id"]))
    except pulse.OutOfTime:
        store.note(document, {"status": "queued", "work.readings": 0})
        enqueue(document["_id"])


def _cut(document: Document) -> int:
    """Store its passages, unseen as yet, and give their number."""
    readings = document["work"]["readings"] + 1
    if readings > _MAX_READINGS:
        raise reading.Unreadable("Reading the file failed several times. The server's log may have the cause.")
    _note(document, {"work.readings": readings})
    text = _read(document)
    store.drop_passages(document)
    numbered, count = enumerate(passages.split(text.pages)), 0
    while batch := list(itertools.islice(numbered, _WRITTEN_AT_ONCE)):
        count += len(batch)
        if count > MAX_PASSAGES:
            raise reading.Unreadable(f"The text is longer than {MAX_PASSAGES} passages. Split it into parts.")
        store.add_passages([_record(document, text, number, passage) for number, passage in batch])
        pulse.beat()
    _note(document, {"work.passages": count, "warning": text.warning})
    return count


def _read(document: Document) -> reading.Text:
    try:
        data = store.originals(document["teamId"]).read(store.original_key(document), reading.MAX_BYTES)
    except Missing:
        raise reading.Unreadable("The file is not in this process's FIKO_DATA_DIR. Send it again.") from None
    if document["filename"]:
        return reading.read(data, document["filename"])
    return reading.Text([data.decode()], paged=False, title=None)


def _record(document: Document, text: reading.Text, number: int, passage: passages.Passage) -> Document:
    # The titles lead to the first passage. On every one, they would drown what tells passages apart.
    words = f"{document['title']}\n{text.title or ''}\n{passage.text}" if number == 0 else None
    return (
        store.of_edition(document)
        | PASSAGES.searchable(passage.text, words=words)
        | {
            "_id": store.passage_id(document["edition"], number),
            "teamId": document["teamId"],
            "shelf": "unseen",
            "text": passage.text,
            "page": passage.page if text.paged else None,
        }
    )


def _note(document: Document, values: Document) -> None:
    if not store.note(document, values):
        raise _Superseded
