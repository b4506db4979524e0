"""`fiko backup` and `fiko restore`."""

import signal
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import click

from app import app
from chalicelib.abilities.tools.builtins.file_root import check_root
from chalicelib.core import clock
from chalicelib.core.config import config, override
from chalicelib.core.errors import Conflict, SetupError
from chalicelib.system import failures
from local import database, localstack, running
from local.backup import archive, restoring, saving
from local.cli import terminal
from local.emulator.consumers import queue_names
from local.provision.folders import data_dir
from local.provision.locks import try_lock


def save(path: Path, on_localstack: bool) -> int:
    if path.is_dir():
        path /= f"fiko-{clock.now():%Y%m%dT%H%M%SZ}.tar.gz"
    with _working(path) as stack:
        saving.check_target(path)
        _find_files(on_localstack)
        database.reach(stack)
        report = saving.save(path, terminal.say)
    terminal.say(
        f"Backed up {report.counts}. The backup is not encrypted and holds the secret key, so keep it private."
    )
    click.echo(path)
    if not report.is_whole:
        terminal.say("fiko: The backup lacks the files that are named above.")
    return 0 if report.is_whole else 1


def restore(path: Path, replace: bool, on_localstack: bool) -> None:
    with _working(path) as stack:
        if running.find():
            raise Conflict(f"Fiko is running on {data_dir()}. Stop it first.")
        if not try_lock(stack.enter_context((data_dir() / "restore.lock").open("ab"))):
            raise Conflict(f"Another restore is using {data_dir()}.")
        check_root()
        # Opened once, so that the file which is loaded is the one that was verified.
        file = stack.enter_context(path.open("rb"))
        backup = archive.verify(file)
        restoring.check_key(backup.manifest)
        _find_files(on_localstack)
        bar = terminal.Bar()
        stack.callback(bar.close)
        if mongo := database.launch(stack, bar):
            bar.close()
            mongo.wait()
        report = restoring.restore(file, backup, terminal.say, replace=replace)
    if report.kept:
        terminal.say(f"Files that {config().tool_fs_root} had already, and that were left as they are: {report.kept}")
    terminal.say(
        f"Restored {report.counts} from {backup.manifest.began_at:%Y-%m-%d %H:%M} UTC. "
        "Settings from .env are not in a backup: bring those too, then run `fiko up`."
    )


@contextmanager
def _working(path: Path) -> Iterator[ExitStack]:
    # As for Ctrl-C, so that neither a draft nor a mongod is left behind.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:
        signal.signal(signal.SIGHUP, signal.default_int_handler)
    override(FIKO_DATA_DIR=str(data_dir()))
    with ExitStack() as stack:
        try:
            yield stack
        except OSError as error:
            raise SetupError(f"Cannot use {error.filename or path}: {error.strerror or error}.") from None
        except Exception as error:
            raise failures.explain(error) from None


def _find_files(on_localstack: bool) -> None:
    if on_localstack:
        localstack.attach()
        localstack.provide(queue_names(app))
