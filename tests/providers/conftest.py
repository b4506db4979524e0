import pytest

from tests.support.scripted_anthropic import ScriptedAnthropic


@pytest.fixture(scope="module")
def claude():
    server = ScriptedAnthropic()
    yield server
    server.stop()


@pytest.fixture
def settings(me):
    """Changes the installation's settings for one test."""
    changed = set()

    def change(**values):
        changed.update(values)
        me.ok("PUT", "/api/settings", values)

    yield change
    me.ok("PUT", "/api/settings", dict.fromkeys(changed))
