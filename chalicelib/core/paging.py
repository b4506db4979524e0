"""Pages of a list, the same for every resource."""

from collections.abc import Iterable
from typing import Annotated, Generic, TypeVar

from pydantic import AfterValidator, Field
from typing_extensions import TypedDict

from chalicelib.core.folding import fold
from chalicelib.core.wire import MAX_HTTP_BYTES, Query, dumps, tag_of

T = TypeVar("T")

DEFAULT_LIMIT, MAX_LIMIT = 50, 200
# A Lambda reply holds its body as a JSON string, where escaping can double it.
_PAGE_BYTES = MAX_HTTP_BYTES // 2 - 4096

Limit = Annotated[
    int,
    Field(ge=0, description=f"0 means {DEFAULT_LIMIT}; more than {MAX_LIMIT} means {MAX_LIMIT}."),
    AfterValidator(lambda limit: min(limit or DEFAULT_LIMIT, MAX_LIMIT)),
]
Sought = Annotated[str, Field(max_length=500), AfterValidator(fold)]


class Paging(Query):
    limit: Limit = DEFAULT_LIMIT
    offset: int = Field(0, ge=0, lt=2**31)


class Filtered(Paging):
    q: Sought | None = Field(None, description="Plain text, in any case.")
    tag: Annotated[str, AfterValidator(tag_of)] | None = None


class Page(TypedDict, Generic[T]):
    items: list[T]
    count: int
    limit: int
    offset: int


def fitting(items: Iterable[T]) -> list[T]:
    """The leading items that fit in one reply."""
    kept: list[T] = []
    room = _PAGE_BYTES
    for item in items:
        room -= len(dumps(item)) + 1
        if room < 0 and kept:
            break
        kept.append(item)
    return kept


def page(items: Iterable[T], paging: Paging) -> Page[T]:
    kept = fitting(items)
    return {"items": kept, "count": len(kept), "limit": paging.limit, "offset": paging.offset}


def page_of(everything: list[T], paging: Paging) -> Page[T]:
    """For a list that is short enough to be read whole."""
    return page(everything[paging.offset : paging.offset + paging.limit], paging)
