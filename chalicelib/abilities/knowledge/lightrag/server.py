"""LightRAG's REST API. A copy's name there says which link sent it, and which edition of a document it is."""

import itertools
import re
import textwrap
from collections.abc import Iterable
from typing import NamedTuple, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError

from chalicelib.adapters import guarded_http, http
from chalicelib.adapters.address_guard import Reach, Refused
from chalicelib.core import crypto, wire
from chalicelib.core.errors import Unavailable
from chalicelib.core.wire import Document

# LightRAG refuses a shorter question.
SHORTEST_QUESTION = 3

_MAX_REPLY_BYTES = 16 * 1024 * 1024
_PAGE, _MAX_PAGES = 200, 5000
_KEYWORD_CHARS = 500
_GRAPH_ITEMS, _FEWEST_CHUNKS = 20, 10
# LightRAG cuts a text its own way. A number before each passage tells which of them a chunk holds.
_MARK = re.compile(r"\[¶(\d{1,6})\]")
_JOINED_BY = "<SEP>"


class Failure(Unavailable):
    """The server cannot be used now. The message may reach any member, so it has neither the address nor the key."""


class Busy(Failure):
    pass


class Rejected(Failure):
    """It would refuse the same request again."""


class Copy(NamedTuple):
    id: str
    # None for what this link did not send.
    edition: str | None
    status: str
    error: str | None


class Statement(NamedTuple):
    """What the graph says of an entity or a relation, and the editions that it was drawn from."""

    text: str
    editions: list[str]


class Findings(NamedTuple):
    """Best first. A passage is its edition and its number."""

    passages: list[tuple[str, int]]
    statements: list[Statement]


class _Reply(BaseModel):
    model_config = ConfigDict(defer_build=True)


class _Outcome(_Reply):
    status: str


class _Listed(_Outcome):
    id: str
    file_path: str
    error_msg: str | None = None


class _Pagination(_Reply):
    total_count: int
    has_next: bool


class _Listing(_Reply):
    documents: list[_Listed]
    pagination: _Pagination


class _Item(_Reply):
    file_path: str | None = None
    content: str = ""
    description: str = ""
    entity_name: str = ""
    src_id: str = ""
    tgt_id: str = ""


class _Data(_Reply):
    chunks: list[_Item] = []
    entities: list[_Item] = []
    relationships: list[_Item] = []


class _Answer(_Reply):
    data: _Data


ReplyT = TypeVar("ReplyT", bound=_Reply)


def key_place(link: Document) -> str:
    return f"lightrag {link['teamId']} {link['_id']}"


class Server:
    def __init__(self, link: Document, *, seconds: float) -> None:
        self._url, self._prefix, self._seconds = link["url"], f"fiko-{link['_id']}-", seconds
        self._headers = {"Content-Type": "application/json"}
        if link["sealedKey"]:
            self._headers["X-API-Key"] = crypto.unseal(link["sealedKey"], key_place(link))

    def first_copies(self) -> list[Copy]:
        return list(map(self._copy, self._page(1).documents))

    def copies(self) -> list[Copy]:
        found: dict[str, Copy] = {}
        for number in range(1, _MAX_PAGES + 1):
            page = self._page(number)
            found |= {each.id: self._copy(each) for each in page.documents}
            if not (page.pagination.has_next and page.documents):
                break
        if len(found) != page.pagination.total_count:
            raise Busy("The LightRAG server's documents changed while they were listed.")
        return list(found.values())

    def add(self, edition: str, passages: Iterable[str]) -> None:
        # The edition makes each text unlike any other, since LightRAG fails one that it has already.
        marked = (f"[¶{number}] {text}" for number, text in enumerate(passages))
        body = {"text": "\n\n".join([*marked, f"[{edition}]"]), "file_source": self._prefix + edition}
        self._call("POST", "/documents/text", body, _Outcome)

    def remove(self, ids: list[str]) -> None:
        """Only begins it. The model's cached answers go too, since they repeat the text."""
        body = {"doc_ids": ids, "delete_llm_cache": True}
        status = self._call("DELETE", "/documents/delete_document", body, _Outcome).status
        if status != "deletion_started":
            raise (Busy if status == "busy" else Failure)("The LightRAG server does not delete documents now.")

    def find(self, question: str, limit: int) -> Findings:
        # Given no keywords, it would first ask its language model for some, which takes seconds.
        keywords = textwrap.wrap(" ".join(question.split()), _KEYWORD_CHARS)
        body = {
            "query": question,
            "mode": "mix",
            "top_k": _GRAPH_ITEMS,
            "chunk_top_k": max(limit, _FEWEST_CHUNKS),
            "ll_keywords": keywords,
            "hl_keywords": keywords,
        }
        data = self._call("POST", "/query/data", body, _Answer).data
        passages = [
            (edition, number)
            for chunk in data.chunks
            if (edition := self._edition(chunk.file_path))
            for number in numbers_in(chunk.content)
        ]
        graph = filter(None, itertools.chain(*itertools.zip_longest(data.relationships, data.entities)))
        return Findings(list(dict.fromkeys(passages)), list(filter(None, map(self._statement, graph))))

    def _statement(self, item: _Item) -> Statement | None:
        editions = list(map(self._edition, (item.file_path or "").split(_JOINED_BY)))
        if not (item.description and all(editions)):
            return None
        subject = item.entity_name or f"{item.src_id}, {item.tgt_id}"
        text = _MARK.sub("", " ".join(dict.fromkeys(item.description.split(_JOINED_BY))))
        return Statement(f"{subject}: {text}", list(filter(None, editions)))

    def _edition(self, name: str | None) -> str | None:
        return name.removeprefix(self._prefix) if name and name.startswith(self._prefix) else None

    def _copy(self, listed: _Listed) -> Copy:
        return Copy(listed.id, self._edition(listed.file_path), listed.status.lower(), listed.error_msg)

    def _page(self, number: int) -> _Listing:
        body = {"page": number, "page_size": _PAGE, "sort_field": "id", "sort_direction": "asc"}
        return self._call("POST", "/documents/paginated", body, _Listing)

    def _call(self, method: str, path: str, body: Document, shape: type[ReplyT]) -> ReplyT:
        try:
            reply = guarded_http.request(
                method,
                self._url + path,
                # An administrator named it, and it is mostly on a private network.
                reach=Reach.pinned(self._url),
                max_bytes=_MAX_REPLY_BYTES,
                seconds=self._seconds,
                headers=self._headers,
                body=wire.dumps(body),
            )
        except http.Silent:
            raise Failure(f"The LightRAG server did not answer in {self._seconds:g} s.") from None
        except (http.Unreachable, http.Broken):
            raise Failure("The LightRAG server cannot be reached. Check that it is running.") from None
        except (Refused, guarded_http.BadRedirect):
            raise Failure("The LightRAG server's address redirects elsewhere. Give the final one.") from None
        if reply.status in (401, 403):
            raise Failure("The LightRAG server refused Fiko's API key, or needs one.")
        if reply.status != 200:
            kind = Busy if reply.status in (409, 429) else Rejected if reply.status in (400, 413, 422) else Failure
            raise kind(f"The LightRAG server answered {path} with status {reply.status}.")
        try:
            return shape.model_validate_json(reply.body)
        except ValidationError:
            raise Failure(f"The answer to {path} is not that of a LightRAG server.") from None


def numbers_in(chunk: str) -> list[int]:
    """The passages of which a chunk holds any part."""
    numbers = [int(number) for number in _MARK.findall(chunk)]
    starts_within = numbers and numbers[0] > 0 and not _MARK.match(chunk.lstrip())
    return [numbers[0] - 1, *numbers] if starts_within else numbers
