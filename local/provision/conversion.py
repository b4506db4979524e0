"""Turns a model on Hugging Face into the one file that an engine loads."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

from chalicelib.core.errors import SetupError
from local.provision.hub import Snapshot
from local.provision.progress import Progress

# Takes the folder of weights, the file to write, and whom to tell the bytes done and in all.
Converter = Callable[[Path, Path, Callable[[int, int], None]], None]


def build(name: str, snapshot: Snapshot, convert: Converter, model: Path, progress: Progress) -> Path:
    """Each step leaves its result in the folder of `model`, so none is done twice."""
    weights, partial = model.with_name("weights"), model.with_suffix(".partial")
    if not model.exists():
        _require_space(name, snapshot, model.parent)
        snapshot.fetch(name, weights, progress)
        label = f"Converting {name}"
        progress(label, 0, 0)
        convert(weights, partial, lambda done, total: progress(label, done, total))
        with partial.open("rb") as file:
            os.fsync(file.fileno())
        partial.replace(model)
    shutil.rmtree(weights, ignore_errors=True)
    return model


def _require_space(name: str, snapshot: Snapshot, folder: Path) -> None:
    """Fail before a long download rather than after it. The weights and their conversion exist side by side."""
    folder.mkdir(parents=True, exist_ok=True)
    present = sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
    needed = snapshot.size * 1.6 - present
    if shutil.disk_usage(folder).free < needed:
        raise SetupError(
            f"Installing {name} needs {needed / 1e9:.1f} GB free in {folder}. "
            "Free some space, or set FIKO_CACHE_DIR to a folder on a larger disk."
        )
