"""MongoDB: the one client, and the list of collections with their owners and indexes."""

import re
from enum import Enum
from functools import cache, cached_property
from urllib.parse import parse_qs

import pymongo.collection
from pymongo import IndexModel, MongoClient, WriteConcern
from pymongo.cursor import Cursor
from pymongo.database import Database
from pymongo.errors import (
    ConfigurationError,
    ConnectionFailure,
    DocumentTooLarge,
    OperationFailure,
    PyMongoError,
    ServerSelectionTimeoutError,
)

from chalicelib.core.config import config
from chalicelib.core.errors import FikoError, SetupError, TooLarge, Unavailable
from chalicelib.core.paging import Filtered, Paging
from chalicelib.core.wire import Document

Table = pymongo.collection.Collection[Document]

# An outage must be a quick 503, not a hang. MONGO_URI may set each of these itself.
_TIMEOUTS = {"serverSelectionTimeoutMS": 2000, "connectTimeoutMS": 2000, "socketTimeoutMS": 8000}
# The comment of a query that is meant to read a whole collection, as a migration is. The tests allow no other to.
WHOLE = "whole"

_REFUSED_LOGIN = (13, 18)
_SHUTTING_DOWN = (91, 11600)


@cache
def database() -> Database[Document]:
    secret = config().mongo_uri
    if secret is None:
        raise SetupError("MONGO_URI is not set. `fiko up` runs a database of its own; anything else needs one.")
    uri = secret.get_secret_value()
    given = parse_qs(uri.partition("?")[2].lower())
    options: Document = {name: value for name, value in _TIMEOUTS.items() if name.lower() not in given}
    try:
        client: MongoClient[Document] = MongoClient(uri, tz_aware=True, appname="fiko", **options)
    except (ConfigurationError, ValueError):
        # The driver's own message may quote the password.
        raise SetupError("MONGO_URI is not a usable MongoDB address; check its host, port and escaping.") from None
    name = config().mongo_db
    return client[name] if name else client.get_default_database("fiko")


class Owner(Enum):
    """Whose a record is: a team's has `teamId`, and a person's `userId` too."""

    INSTALLATION = "installation"
    TEAM = "team"
    PERSON = "person"


COLLECTIONS: dict[str, "Collection"] = {}


class Collection:
    """Declares a collection. Work that covers all stored data walks `COLLECTIONS`."""

    def __init__(self, name: str, owner: Owner, *indexes: IndexModel) -> None:
        self.name, self.owner, self.indexes = name, owner, indexes
        COLLECTIONS[name] = self

    @cached_property
    def table(self) -> Table:
        return database()[self.name]

    @cached_property
    def durable(self) -> Table:
        """For the last write before a client is told of success. The journal then holds the earlier writes too."""
        return self.table.with_options(write_concern=WriteConcern(**self.table.write_concern.document | {"j": True}))

    def page(
        self, where: Document, order: list[tuple[str, int]], paging: Paging, fields: Document | None = None
    ) -> Cursor[Document]:
        # One batch: the driver's default first batch is 101 records, and a second costs a round trip.
        limit = paging.limit
        return self.table.find(where, fields, sort=order, skip=paging.offset, limit=limit, batch_size=limit + 1)


def containing(folded_text: str | None) -> Document:
    """For records that keep their searchable text in `folded`."""
    return {"folded": {"$regex": re.escape(folded_text).replace("\0", r"\x00")}} if folded_text else {}


def filters(query: Filtered) -> Document:
    return containing(query.q) | ({"tags": query.tag} if query.tag else {})


def is_unreachable(error: Exception) -> bool:
    """As against one query that failed or took too long."""
    return isinstance(error, ServerSelectionTimeoutError)


def translate(error: Exception) -> FikoError | None:
    """The driver's errors that are not Fiko's own fault."""
    code = error.code if isinstance(error, OperationFailure) else None
    if isinstance(error, DocumentTooLarge):
        return TooLarge("The record is too large to store.")
    if code in _REFUSED_LOGIN:
        return SetupError("MongoDB refused Fiko's login. Check the user and password in MONGO_URI.")
    if (
        isinstance(error, ConnectionFailure)
        or code in _SHUTTING_DOWN
        or (isinstance(error, PyMongoError) and error.timeout)
    ):
        return Unavailable("The database is not answering. Try again in a moment.")
    return None
