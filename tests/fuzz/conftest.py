import pytest

from tests.fuzz.fenced import fence


@pytest.fixture(scope="module")
def make_fenced_fiko(make_shared_fiko, mongo_uri, ollama, site):
    """Whatever address a request names, this Fiko reaches only the test's own servers."""

    def make(**settings):
        usual = {"FIKO_USERS_ENABLED": "true", "FIKO_RATE_LIMIT": 0, "TOOL_HTTP_ALLOW_HOSTS": site.address}
        # So that voice is read, and no engine is downloaded.
        usual |= {"STT_URL": site.url, "TTS_URL": site.url}
        return make_shared_fiko(**usual | fence(mongo_uri, ollama.url, site.url) | settings).start()

    return make
