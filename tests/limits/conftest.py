import pytest

from tests.support.client import Client


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    return make_shared_fiko(FIKO_USERS_ENABLED="true", TOOL_HTTP_ALLOW_HOSTS=site.address).start()


@pytest.fixture(scope="module")
def founder(fiko):
    with Client.registered(fiko) as client:
        yield client


@pytest.fixture
def me(fiko, founder):
    """The founder in a new team, which is much quicker to make than an account."""
    team = founder.ok("POST", "/api/teams", {"name": "Team"})["team"]["id"]
    with Client.bearing(fiko, founder.token, team) as client:
        yield client
