"""Server processes that Fiko starts, and that must not outlive it for long."""

import json
import os
import secrets
import subprocess
import threading
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil

from chalicelib.core.errors import SetupError

# A list of what to pass rather than what to hide, so that a secret added later stays out too.
_INHERITED = ("PATH", "HOME", "TMPDIR", "TZ", "LD_LIBRARY_PATH", "SSL_CERT_FILE", "SSL_CERT_DIR")
_MARK = "FIKO_CHILD"
# Linux derives create times from the boot time, which it reports in whole seconds and which drifts.
_CLOCK_SLACK = 1.5


class _Record(NamedTuple):
    """A pid file. Pids get reused, so each comes with its process's create time."""

    pid: int
    created: float
    owner: int
    owner_created: float
    mark: str


class Child:
    """A command whose log and pid file are kept in `folder`. It sees `env` and little else of the environment."""

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        folder: Path,
        env: Mapping[str, str] | None = None,
        grace: float = 10,
        cwd: Path | None = None,
    ) -> None:
        self.name = name
        self.command = command
        self.log = folder / f"{name}.log"
        self._folder = folder
        self._env = env or {}
        self._grace = grace
        self._cwd = cwd
        self._process: subprocess.Popen[bytes] | None = None
        self._record: _Record | None = None
        self._changing = threading.RLock()

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def exit_code(self) -> int | None:
        """Negative for a signal; None before the first start and while it runs."""
        return self._process.poll() if self._process else None

    @property
    def alive(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        """Start the command unless it runs, after ending whatever an earlier run left behind."""
        with self._changing:
            if self.alive:
                return
            self.stop()
            try:
                self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
                if self._cwd:
                    self._cwd.mkdir(mode=0o700, exist_ok=True)
                self.end_orphans()
                self._spawn()
            except OSError as error:
                raise SetupError(f"Cannot start {self.name}: {error}. Mend that and start Fiko again.") from None

    def stop(self) -> None:
        """End the process and its descendants: politely, then by force after the grace period."""
        with self._changing:
            if self._process and self._record:
                _end(self._record, self._grace)
                self._process.kill()  # Matters only if the clock has jumped, and the record matched nothing.
                self._process.wait()
                self._pid_file(self._record).unlink(missing_ok=True)
                self._record = None

    def last_lines(self) -> list[str]:
        """The end of the log, newest line first."""
        with suppress(OSError), self.log.open("rb") as log:
            log.seek(max(0, self.log.stat().st_size - 65536))
            return [line for line in reversed(log.read().decode(errors="replace").splitlines()) if line.strip()]
        return []

    def _spawn(self) -> None:
        # One earlier log is kept, since it says why a restart was needed.
        with suppress(FileNotFoundError):
            self.log.replace(self.log.with_suffix(".log.1"))
        mark = secrets.token_hex(8)
        env = {name: os.environ[name] for name in _INHERITED if name in os.environ} | {**self._env, _MARK: mark}
        with self.log.open("ab") as log:
            self._process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                env=env,
                cwd=self._cwd,
                start_new_session=True,
            )
        pid, owner = self._process.pid, psutil.Process()
        created = 0.0
        with suppress(psutil.NoSuchProcess):
            created = psutil.Process(pid).create_time()
        self._record = _Record(pid, created, owner.pid, owner.create_time(), mark)
        self._pid_file(self._record).write_text(json.dumps(self._record._asdict()))

    def _pid_file(self, record: _Record) -> Path:
        # One for each process: two Fikos on an outside database may share a folder.
        return self._folder / f"{self.name}.{record.pid}.pid"

    def end_orphans(self) -> None:
        """Those of this name and folder whose Fiko has died."""
        for path, record in _records(self.name, self._folder):
            if not _find(record.owner, record.owner_created):
                _end(record, self._grace)
                path.unlink(missing_ok=True)


def is_supervised(name: str, folder: Path) -> bool:
    """Whether a child of this name runs, and so does the Fiko that started it."""
    return any(_find(r.pid, r.created) and _find(r.owner, r.owner_created) for _, r in _records(name, folder))


def _records(name: str, folder: Path) -> Iterator[tuple[Path, _Record]]:
    for path in folder.glob(f"{name}.*.pid"):
        try:
            yield path, _Record(**json.loads(path.read_bytes()))
        except (OSError, ValueError, TypeError):
            continue


def _runs(process: psutil.Process) -> bool:
    try:
        # A process whose first thread has ended reads as a zombie while the others still hold its files.
        return process.is_running() and (process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1)
    except psutil.Error:
        return False


def _find(pid: int, created: float) -> psutil.Process | None:
    with suppress(psutil.Error):
        process = psutil.Process(pid)
        if abs(process.create_time() - created) < _CLOCK_SLACK and _runs(process):
            return process
    return None


def _family(record: _Record) -> set[psutil.Process]:
    family = set()
    if leader := _find(record.pid, record.created):
        with suppress(psutil.Error):
            family = {leader, *leader.children(recursive=True)}
    # Descendants of a dead leader keep its session id. That number may be reused; the mark proves whose they are.
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            if os.getsid(pid) == record.pid and (process := psutil.Process(pid)).environ().get(_MARK) == record.mark:
                family.add(process)
    return family


def _end(record: _Record, grace: float) -> None:
    family: set[psutil.Process] = set()
    for signal, patience in ((psutil.Process.terminate, grace), (psutil.Process.kill, 5)):
        family |= _family(record)
        for process in family:
            with suppress(psutil.Error):
                signal(process)
        # psutil.wait_procs would sit out the whole time on an orphan that nobody reaps, as in a container.
        deadline = time.monotonic() + patience
        while (family := set(filter(_runs, family))) and time.monotonic() < deadline:
            time.sleep(0.005)
