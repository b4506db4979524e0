"""`fiko up`: starts everything in order, keeps the private servers alive, and stops everything in reverse."""

import gc
import logging
import shlex
import signal
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Literal

from chalicelib.core import logs
from chalicelib.core.config import USUAL_OLLAMA_URL, Address, config, override, variables
from chalicelib.core.errors import FikoError, SetupError
from local import allocator, database, localstack, running, secret_key, voice_setup
from local.cli import terminal
from local.listener import listen
from local.provision import ollama
from local.provision.folders import cache_dir, data_dir
from local.provision.mongod import PrivateMongo
from local.provision.private_server import PrivateServer
from local.provision.progress import Progress

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)


def run(only: Literal["gateway", "workers"] | None, *, on_localstack: bool = False, with_voice: bool = False) -> None:
    allocator.share_heaps()
    if config().fiko_log_format == "json":
        logs.as_json()
    else:
        logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    if only and config().mongo_uri is None:
        raise SetupError("--only needs MONGO_URI, the database that both halves share.")
    for number in _STOP_SIGNALS:
        # Under nohup a hang-up stays ignored.
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _interrupt)
    with suppress(KeyboardInterrupt), ExitStack() as stack:
        try:
            keep_alive = _start(stack, only, on_localstack, with_voice or config().fiko_voice)
            while True:
                time.sleep(1)
                keep_alive()
        finally:
            # A second Ctrl-C must not leave a child running.
            for number in _STOP_SIGNALS:
                signal.signal(number, signal.SIG_IGN)


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


def _start(stack: ExitStack, only: str | None, on_localstack: bool, with_voice: bool) -> Callable[[], None]:
    bar = terminal.Bar()
    stack.callback(bar.close)
    _check_audit_log()
    localstack_url = localstack.attach() if on_localstack else None
    override(FIKO_DATA_DIR=str(data_dir()), FIKO_CACHE_DIR=str(cache_dir()))
    engines = _choose_engines() if with_voice else []
    mongo = database.launch(stack, bar, is_shared=on_localstack)
    bar.close()
    # Taken early, so that a busy port is reported at once. Clients wait in its backlog until Fiko is ready.
    listener = None if only == "workers" else stack.enter_context(listen(config().http_addr))
    private_ollama = _choose_ollama(stack)

    # Imported only now, so that they load while mongod boots.
    from app import app
    from local.emulator import consumers, server
    from local.model_setup import ModelSetup

    if localstack_url:
        localstack.provide(consumers.queue_names(app))
    _open_database(mongo)
    setup = ModelSetup(private_ollama, bar, terminal.say)
    stack.callback(setup.stopped.set)
    setup.start()
    # So that the first answer of /api/health already tells the truth about the model.
    setup.reported.wait(1)
    # What was loaded lives for good, and need not be walked by every full collection.
    gc.freeze()

    url = None
    if listener:
        url = Address(config().http_addr.host, listener.getsockname()[1]).url
        key = config().fiko_api_key
        stack.enter_context(
            running.announced(running.Running(url, key.get_secret_value() if key else None, config().ollama_url or ""))
        )
        stack.enter_context(server.gateway(app, listener, config().fiko_gateway_url or url))
    _offer_hands(stack, url or config().fiko_gateway_url or config().http_addr.url)
    if only != "gateway":
        # Entered last so as to stop first: clients then hear that their turns were stopped.
        stack.enter_context(server.workers(app, has_gateway=listener is not None))
    if localstack_url:
        terminal.say(_beside(localstack_url, stack.enter_context(localstack.shared_settings(url))))
    _warn_if_hosted()
    terminal.say(_welcome(url) if url else "Fiko's workers are running.")
    if engines:
        voice = voice_setup.VoiceSetup(engines, _sharing(bar, setup.is_alive), terminal.say)
        stack.callback(voice.stop)
        voice.start()

    def keep_alive() -> None:
        try:
            if mongo and not mongo.child.alive:
                terminal.say(f"mongod stopped, and is being started again. Its log: {mongo.child.log}.1")
                mongo.child.start()
                mongo.wait()
            # The first start is the setup's. After that it may be pausing for a minute between two tries.
            if private_ollama and private_ollama.has_died:
                terminal.say(f"Ollama stopped, and is being started again. Its log: {private_ollama.child.log}.1")
                private_ollama.start(bar)
        except SetupError as error:
            terminal.say(str(error))
            time.sleep(5)
        setup.renew()

    return keep_alive


def _offer_hands(stack: ExitStack, gateway_url: str) -> None:
    from chalicelib.adapters import launcher
    from local.hands.launcher import ChildLauncher

    children = ChildLauncher(data_dir() / "hands", gateway_url)
    stack.callback(children.close)
    launcher.install(children)


def _open_database(mongo: PrivateMongo | None) -> None:
    from chalicelib.system import failures
    from chalicelib.system.installation import service as installation
    from chalicelib.system.installation.secret_key import bind

    is_own_key = secret_key.provide()
    if mongo:
        mongo.wait()
    try:
        installation.prepare()
        # A key of Fiko's own making binds the database only once it protects something.
        if not is_own_key:
            bind()
    except FikoError:
        raise
    except Exception as error:
        cause = failures.explain(error)
        raise SetupError("Cannot reach the database in MONGO_URI." if cause.retryable else str(cause)) from None


def _choose_ollama(stack: ExitStack) -> ollama.PrivateOllama | None:
    if config().ollama_url or not config().needs_ollama:
        return None
    if ollama.is_running(USUAL_OLLAMA_URL):
        override(OLLAMA_URL=USUAL_OLLAMA_URL)
        return None
    private = ollama.PrivateOllama(data_dir())
    stack.callback(private.stop)
    override(OLLAMA_URL=private.url)
    return private


def _warn_if_hosted() -> None:
    from chalicelib.system.installation.features import hosted_warning

    if config().llm_provider != "ollama":
        terminal.say(hosted_warning())


def _choose_engines() -> list[PrivateServer]:
    engines, env = voice_setup.plan(data_dir(), variables())
    override(**env)
    return engines


def _sharing(bar: Progress, is_taken: Callable[[], bool]) -> Progress:
    """A terminal has room for one bar. While that is taken, each step gets a line."""
    last = ""

    def progress(step: str, done: int, total: int) -> None:
        nonlocal last
        if not is_taken():
            bar(step, done, total)
        elif step and step != last:
            terminal.say(f"{step}…")
        last = step

    return progress


def _check_audit_log() -> None:
    if path := config().audit_log_path:
        try:
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            path.touch(mode=0o600)
            path.open("a").close()
        except OSError as error:
            raise SetupError(f"Cannot write AUDIT_LOG_PATH, {path}: {error.strerror}.") from None


def _beside(localstack_url: str, settings: Path) -> str:
    return (
        f"Queues and files are in LocalStack, at {localstack_url}. To serve REST beside Fiko:\n"
        f"  (. {shlex.quote(str(settings))} && chalice local)"
    )


def _welcome(url: str) -> str:
    fiko = terminal.command()
    sign_in = f"  Sign in, or --register:     {fiko} login\n" if config().fiko_users_enabled else ""
    models = f"Move to a stronger model:   {fiko} model qwen2.5:7b"
    if config().llm_provider != "ollama":
        models = f"List the models:            {fiko} model"
    return (
        f"\nFiko is up at {url}\n\n"
        "  Open that address in a browser, or:\n"
        f"{sign_in}"
        f"  Chat, in another terminal:  {fiko} chat\n"
        f"  Check the API:              curl {url}/api/health\n"
        f"  {models}\n\n"
        "Ctrl-C stops it."
    )
