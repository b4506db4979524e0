from contextlib import ExitStack, closing

import pytest

from tests.support.client import Client


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    return make_shared_fiko(FIKO_USERS_ENABLED="true", TOOL_HTTP_ALLOW_HOSTS=site.address).start()


@pytest.fixture
def person(fiko):
    """Makes accounts, each with a team of its own."""
    with ExitStack() as stack:
        yield lambda: stack.enter_context(closing(Client.registered(fiko)))


@pytest.fixture
def me(person):
    return person()
