import signal
import uuid
from contextlib import ExitStack

import pytest
from hypothesis import settings

from chalicelib.core.config import override
from local.provision.mongod import PrivateMongo
from tests.support import scans
from tests.support.client import Client
from tests.support.scripted_ollama import ScriptedOllama
from tests.support.server import Fiko
from tests.support.web_server import WebServer

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=200)
settings.load_profile("seeded")
# A shell starts a background job with Ctrl-C ignored, which every command that the tests interrupt would inherit.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def mongo_uri(tmp_path_factory):
    mongo = PrivateMongo(tmp_path_factory.mktemp("mongo"))
    mongo.launch(lambda *_: None)
    mongo.wait()
    yield mongo.uri
    mongo.stop()


@pytest.fixture(scope="module")
def ollama():
    server = ScriptedOllama()
    yield server
    server.stop()


def _maker(tmp_path_factory, mongo_uri, ollama):
    with ExitStack() as stack:

        def make(**settings):
            """A Fiko that is not started yet, on a new database and the scripted model."""
            usual = {"MONGO_URI": mongo_uri, "MONGO_DB": f"test_{uuid.uuid4().hex}", "OLLAMA_URL": ollama.url}
            fiko = Fiko(tmp_path_factory.mktemp("fiko"), **usual | settings)
            if "MONGO_URI" not in settings and "MONGO_DB" not in settings:
                stack.enter_context(scans.forbidden(fiko.db))
            stack.callback(fiko.stop)
            return fiko

        yield make


@pytest.fixture
def make_fiko(tmp_path_factory, mongo_uri, ollama):
    yield from _maker(tmp_path_factory, mongo_uri, ollama)


@pytest.fixture(scope="module")
def make_shared_fiko(tmp_path_factory, mongo_uri, ollama):
    yield from _maker(tmp_path_factory, mongo_uri, ollama)


@pytest.fixture(scope="module")
def site():
    """A web server that the module's Fiko may call with HTTP tools."""
    with WebServer() as server:
        yield server


@pytest.fixture(scope="module")
def fiko(make_shared_fiko, site):
    return make_shared_fiko(OLLAMA_MAX_CONCURRENT=50, TOOL_HTTP_ALLOW_HOSTS=site.address).start()


@pytest.fixture
def me(fiko):
    with Client.as_somebody(fiko) as client:
        yield client


@pytest.fixture
def stranger(fiko):
    with Client.as_somebody(fiko) as client:
        yield client


@pytest.fixture
def socket(me):
    with me.socket() as connection:
        yield connection


@pytest.fixture
def chat(me):
    return me.conversation()


@pytest.fixture
def own_database(mongo_uri, monkeypatch):
    """For a test that calls Fiko's code in its own process."""
    from chalicelib.adapters.mongo import database
    from chalicelib.core.config import config

    monkeypatch.setenv("MONGO_URI", mongo_uri)
    monkeypatch.setenv("MONGO_DB", "in_process")
    override()
    database().client.drop_database("in_process")
    yield database()
    config.cache_clear()
