import pytest

from tests.support.voice import script_engines


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    return make_shared_fiko(OLLAMA_MAX_CONCURRENT=50, STT_URL=site.url, TTS_URL=site.url, TTS_TIMEOUT="5s").start()


@pytest.fixture(autouse=True)
def engines(site):
    script_engines(site)
    site.requests.clear()
    return site
