"""`fiko doctor`. A check returns what it found, or raises an error that says how to mend it."""

import shutil
import socket
from collections.abc import Callable
from urllib.parse import urlsplit

import click

from chalicelib.adapters.mongo import database
from chalicelib.core.config import USUAL_OLLAMA_URL, config, override
from chalicelib.core.errors import FikoError, SetupError
from chalicelib.system import failures
from chalicelib.system.installation.features import hosted_warning
from chalicelib.system.models import catalog, provider
from local import running
from local.cli import terminal
from local.cli.client import Client
from local.listener import listen
from local.provision import children, conda, mongod, ollama, starters
from local.provision.folders import cache_dir, data_dir

_FIRST_START_BYTES = 6e9


def run() -> int:
    if not _report("Configuration", _configuration):
        return 1
    checks = {"Folders": _folders, "Server": _server, "Database": _database, "Ollama": _ollama, "Model": _model}
    checks["Voice in"] = lambda: _engine("whisper", "STT_URL", config().stt_url)
    checks["Voice out"] = lambda: _engine("piper", "TTS_URL", config().tts_url)
    return 0 if all([_report(name, check) for name, check in checks.items()]) else 1  # noqa: C419 (run them all)


def _report(name: str, check: Callable[[], str]) -> bool:
    try:
        passed, finding = True, check()
    except FikoError as error:
        passed, finding = False, str(error)
    mark = click.style("ok ", fg="green") if passed else click.style("FIX", fg="red", bold=True)
    click.echo(f"{mark} {name:14} {terminal.pasteable(finding)}")
    return passed


def _configuration() -> str:
    return "Valid; no key, so for this machine only." if config().is_open else "Valid; callers must sign in."


def _folders() -> str:
    free = shutil.disk_usage(cache_dir()).free
    has_a_model = provider.current().is_hosted or config().ollama_url or conda.OLLAMA.is_installed
    if free < _FIRST_START_BYTES and not has_a_model:
        raise SetupError(f"The starter model needs 6 GB in {cache_dir()}. Free some space, or set FIKO_CACHE_DIR.")
    return f"Data in {data_dir()}; downloads in {cache_dir()}, with {free / 1e9:.0f} GB free."


def _server() -> str:
    if here := running.find():
        Client(here.url).call("GET", "/api/health")
        return f"Running at {here.url}."
    listen(config().http_addr).close()
    return f"Not running; `fiko up` starts it at {config().http_addr.url}."


def _database() -> str:
    if config().mongo_uri is None:
        program = mongod.chosen_mongod() or conda.MONGODB.path
        if mongod.running_uri(data_dir()):
            return "A private mongod is running."
        return f"Private, from {program}." if shutil.which(program) else "Private; the first start installs mongod."
    try:
        database().list_collection_names()
        return f"MongoDB {database().client.server_info()['version']} answers at MONGO_URI."
    except Exception as error:
        cause = failures.explain(error)
        fix = "Nothing answers at MONGO_URI. Start that MongoDB, or unset MONGO_URI to get a private one."
        raise SetupError(fix if cause.retryable else str(cause)) from None


def _ollama_url() -> str | None:
    if here := running.find():
        return here.ollama_url
    return config().ollama_url or (USUAL_OLLAMA_URL if ollama.is_running(USUAL_OLLAMA_URL) else None)


def _ollama() -> str:
    here = running.find()
    if not config().needs_ollama or (here and not here.ollama_url):
        return "Not needed: the chat model is hosted, and embeddings are off."
    url = _ollama_url()
    if url is None:
        return "None is running, so Fiko will run a private one."
    override(OLLAMA_URL=url)
    if here:
        health = Client(here.url).call("GET", "/api/health")
        if health["chatModel" if health["llmProvider"] == "ollama" else "embedModel"]["state"] == "loading":
            return "Fiko is setting it up."
    try:
        count = len(catalog.installed_names())
    except FikoError:
        raise SetupError(
            "Ollama does not answer at OLLAMA_URL. Run `ollama serve`, or unset OLLAMA_URL to get a private one."
        ) from None
    return f"Answers, and has {count} models."


def _model() -> str:
    if here := running.find():
        client = Client(here.url)
        setup = client.call("GET", "/api/health")["chatModel"]
        if setup["state"] == "failed":
            raise SetupError(setup["detail"])
        if setup["state"] == "loading":
            return f"Not ready yet: {setup['detail']}."
        listing = client.call("GET", "/api/models")
        name = listing["defaultModel"]
        if listing["provider"] != "ollama":
            return f"{name} is ready. Chats leave this machine."
        if not catalog.is_installed(name):
            raise SetupError(f"{name} is no longer in Ollama. `fiko model {name}` adds it.")
        return f"{name} is ready."
    if (used := provider.current()).is_hosted and used.model:
        used.adapter.facts(used.model)
        return f"The key is accepted, and {used.model} is there. {hosted_warning()}"
    if name := used.model:
        return f"{name}, which the start downloads if Ollama lacks it."
    return f"An installed chat model, or else {starters.CHAT}, which the start downloads."


def _engine(name: str, variable: str, url: str | None) -> str:
    if children.is_supervised(name, data_dir()):
        return f"A private {name} server is running."
    if url is None:
        return f"No private {name} server is running; `fiko up --voice` sets one up and starts it."
    address = urlsplit(url)
    try:
        socket.create_connection(
            (address.hostname, address.port or (443 if address.scheme == "https" else 80)), 3
        ).close()
    except OSError:
        raise SetupError(
            f"Nothing answers at {variable}. Start that server, or unset {variable} and run `fiko up --voice`."
        ) from None
    return f"A server listens at {variable}."
