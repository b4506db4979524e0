"""Installs pinned programs from conda-forge into the cache folder."""

import shutil
from pathlib import Path
from typing import NamedTuple

from chalicelib.core.errors import SetupError
from local.provision.folders import cache_dir
from local.provision.locks import installing
from local.provision.progress import Progress


class Program(NamedTuple):
    package: str
    version: str
    build: str
    command: str
    alternative: str

    @property
    def prefix(self) -> Path:
        return cache_dir() / "programs" / f"{self.package}-{self.version}"

    @property
    def path(self) -> Path:
        return self.prefix / "bin" / self.command

    @property
    def is_installed(self) -> bool:
        return (self.prefix / _COMPLETE).exists() and self.path.exists()


MONGODB = Program("mongodb", "8.3.7", "*", "mongod", "set MONGO_URI or MONGOD to use your own MongoDB")
OLLAMA = Program("ollama", "0.24.0", "cpu*", "ollama", "install Ollama yourself and start it")
WHISPER = Program("whisper.cpp", "1.8.3", "*", "whisper-server", "set STT_URL to use your own server")
FFMPEG = Program("ffmpeg", "8.1.2", "*", "ffmpeg", "set STT_URL to use your own server")

# Written last. Packages have their prefix patched in, so they cannot be built elsewhere and then renamed.
_COMPLETE = ".complete"


def install(program: Program, progress: Progress) -> Path:
    """The program's executable, installed first if need be."""
    if program.is_installed:
        return program.path
    with installing(program.package, progress) as cache:
        if not program.is_installed:
            shutil.rmtree(program.prefix, ignore_errors=True)
            _fetch(program, cache / "conda", progress)
            (program.prefix / _COMPLETE).touch()
    return program.path


class _Reporter:
    """Adds up rattler's parallel downloads into one figure."""

    def __init__(self, label: str, total: int, progress: Progress) -> None:
        self._label, self._total, self._progress = label, total, progress
        self._done: dict[int, int] = {}

    def on_populate_cache_start(self, operation: int, package_name: str) -> int:
        return operation

    def on_download_start(self, cache_entry: int) -> int:
        return cache_entry

    def on_download_progress(self, download_idx: int, progress: int, total: int | None) -> None:
        self._done[download_idx] = progress
        self._progress(self._label, min(sum(self._done.values()), self._total), self._total)

    def on_transaction_complete(self) -> None:
        self._progress(self._label, self._total, self._total)


def _fetch(program: Program, cache: Path, progress: Progress) -> None:
    import asyncio

    import rattler

    label = f"Installing {program.package} {program.version}"

    async def solve_and_link() -> None:
        client = rattler.Client.default_client()
        records = await rattler.solve(
            ["conda-forge"],
            [f"{program.package} =={program.version} {program.build}"],
            gateway=rattler.Gateway(cache_dir=cache / "index", client=client),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        reporter = _Reporter(label, sum(record.size or 0 for record in records), progress)
        await rattler.install(
            records,
            program.prefix,
            cache_dir=cache / "packages",
            client=client,
            show_progress=False,
            reporter=reporter,  # type: ignore[arg-type]  # rattler skips the callbacks that are left out
        )

    progress(label, 0, 0)
    try:
        asyncio.run(solve_and_link())
    except Exception as error:  # rattler's errors have no common base
        cause = " ".join(str(error).split())[:200]
        raise SetupError(
            f"Cannot install {program.package} {program.version} from conda-forge ({cause}). "
            f"Check the network and try again, or {program.alternative}."
        ) from error
