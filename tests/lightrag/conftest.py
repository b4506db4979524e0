from contextlib import ExitStack, closing

import pytest

from tests.lightrag.team import Team
from tests.support.client import Client
from tests.support.scripted_lightrag import ScriptedLightrag


@pytest.fixture(scope="module")
def fiko(make_shared_fiko):
    fiko = make_shared_fiko(FIKO_USERS_ENABLED="true", OLLAMA_MAX_CONCURRENT=50).start()
    with closing(Client.registered(fiko, "founder")) as fiko.founder:
        yield fiko


@pytest.fixture
def make_team(fiko):
    with ExitStack() as stack:
        yield lambda: Team(fiko.founder, stack.enter_context(closing(Client.registered(fiko))))
    # Else a later test's server could get a port that is taken, or requests that are not its own.
    fiko.db.lightrag_links.delete_many({})


@pytest.fixture
def team(make_team):
    return make_team()


@pytest.fixture
def server():
    with ScriptedLightrag() as scripted:
        yield scripted
