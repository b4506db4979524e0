"""The zip that every function runs from. The same code and pins give the same bytes."""

import hashlib
import shutil
import subprocess
import sys
import tempfile
import zipfile
from importlib.resources import files
from pathlib import Path

import chalice
from uv import find_uv_bin

from chalicelib.core.errors import SetupError
from infra.functions import PYTHON

MAX_UNZIPPED_BYTES = 250 * 2**20

_ROOT = Path(__file__).parents[1]
# Lambda's Python 3.12 runs on Amazon Linux 2023, which has glibc 2.34.
_PLATFORM = "x86_64-manylinux_2_34"


def build(target: Path, cache: Path, python: Path | None) -> None:
    """`python` is of Lambda's version, to compile with: Lambda cannot keep .pyc files that it makes itself."""
    shutil.copyfile(_libraries(cache, python), target)
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        shutil.copy(_ROOT / "app.py", folder)
        unwanted = shutil.ignore_patterns("__pycache__", ".*", "*.d.ts")
        for package in ("chalicelib", "console", "functions"):
            shutil.copytree(_ROOT / package, folder / package, ignore=unwanted)
        # Chalice's runtime, as its own packager ships it. The rest of it is the command line.
        (folder / "chalice").mkdir()
        for name in ("__init__.py", "app.py"):
            shutil.copy(Path(chalice.__file__).with_name(name), folder / "chalice")
        _append(folder, target, python)
    with zipfile.ZipFile(target) as archive:
        size = sum(member.file_size for member in archive.infolist())
    if size > MAX_UNZIPPED_BYTES:
        raise SetupError(f"The zip unpacks to {size >> 20} MB, and Lambda takes {MAX_UNZIPPED_BYTES >> 20}.")


def _libraries(cache: Path, python: Path | None) -> Path:
    """A zip of the pinned libraries alone. It takes most of the time, so the last one is kept."""
    pins = files("infra").joinpath("requirements.txt").read_bytes()
    recipe = pins + Path(__file__).read_bytes() + f"{PYTHON} {python is None}".encode()
    kept = cache / f"lambda-libraries-{hashlib.sha256(recipe).hexdigest()[:16]}.zip"
    if kept.exists():
        return kept
    with tempfile.TemporaryDirectory(dir=cache) as temporary:
        folder, partial = Path(temporary, "site"), Path(temporary, "partial.zip")
        options = ["--python-version", PYTHON, "--python-platform", _PLATFORM, "--only-binary", ":all:", "--no-deps"]
        install = [find_uv_bin(), "pip", "install", "-q", "--python", sys.executable, "--target", str(folder)]
        _run("install the functions' libraries", [*install, *options, "-r", "-"], pins)
        for unused in [folder / "bin", *folder.rglob("tests")]:
            shutil.rmtree(unused, ignore_errors=True)
        _append(folder, partial, python)
        for older in cache.glob("lambda-libraries-*.zip"):
            older.unlink()
        partial.rename(kept)
    return kept


def _append(folder: Path, target: Path, python: Path | None) -> None:
    if python:
        # Unchecked, since a zip does not keep the times that Python would compare.
        options = ["-q", "-j0", "--invalidation-mode", "unchecked-hash", "-s", str(folder), "-p", "/var/task"]
        _run("compile the functions", [str(python), "-I", "-m", "compileall", *options, str(folder)])
    with zipfile.ZipFile(target, "a") as archive:
        for path in sorted(filter(Path.is_file, folder.rglob("*"))):
            member = zipfile.ZipInfo(path.relative_to(folder).as_posix())
            # Lambda's user is not the files' owner.
            member.external_attr = 0o100755 << 16
            archive.writestr(member, path.read_bytes(), zipfile.ZIP_DEFLATED)


def _run(purpose: str, command: list[str], typed: bytes = b"") -> None:
    done = subprocess.run(command, input=typed, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise SetupError(f"Cannot {purpose}: {done.stdout.decode(errors='replace').strip()}")
