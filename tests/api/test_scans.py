import pytest

from tests.support import scans
from tests.support.client import Client


def test_a_query_without_its_index_fails_the_test(make_fiko):
    fiko = make_fiko(MONGO_DB="without_an_index").start()
    with Client(fiko) as me:
        me.conversation()
        with scans.forbidden(fiko.db):
            me.ok("GET", "/api/conversations")
        fiko.db.conversations.drop_indexes()
        with pytest.raises(AssertionError, match="whole collection"), scans.forbidden(fiko.db):
            me.ok("GET", "/api/conversations")
