import pytest

from tests.support.channels import Channel
from tests.support.client import Client


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    settings = {"FIKO_USERS_ENABLED": "true", "OLLAMA_MAX_CONCURRENT": 50, "TOOL_HTTP_ALLOW_HOSTS": site.address}
    settings |= {"TOOL_EXEC_ENABLED": "true", "TOOL_EXEC_ALLOW": "true"}
    fiko = make_shared_fiko(**settings).start()
    fiko.founder = Client.registered(fiko)
    return fiko


@pytest.fixture
def me(fiko):
    with Client.registered(fiko) as client:
        yield client


@pytest.fixture
def channel(me):
    return Channel(me)
