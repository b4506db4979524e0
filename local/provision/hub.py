"""Files from Hugging Face, at pinned revisions."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from local.provision.progress import Progress


class Snapshot(NamedTuple):
    repository: str
    revision: str
    files: Mapping[str, tuple[int, str]]  # The size and digest of each.
    algorithm: str = "sha256"

    @property
    def size(self) -> int:
        return sum(size for size, _ in self.files.values())

    def fetch(self, name: str, folder: Path, progress: Progress) -> None:
        """Put the files side by side in `folder`. The caller keeps other processes away from it."""
        from local.provision.download import Content, download

        folder.mkdir(parents=True, exist_ok=True)
        hub = (os.environ.get("HF_ENDPOINT") or "https://huggingface.co").rstrip("/")
        finished = 0

        def report(done: int) -> None:
            progress(f"Downloading {name}", finished + done, self.size)

        for file, (size, digest) in self.files.items():
            url = f"{hub}/{self.repository}/resolve/{self.revision}/{file}"
            download(url, folder / Path(file).name, Content(size, digest, self.algorithm), report)
            finished += size
