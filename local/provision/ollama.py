"""Finds a running Ollama, or runs a private one."""

import json
import os
from http.client import HTTPException
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from chalicelib.core.config import config
from local.provision import conda
from local.provision.children import Child
from local.provision.folders import cache_dir, unusable
from local.provision.ports import LOOPBACK
from local.provision.private_server import PrivateServer
from local.provision.progress import Progress

# Ollama needs these to pull a model from behind a proxy.
_PROXY_VARIABLES = ("HTTPS_PROXY", "https_proxy", "NO_PROXY", "no_proxy")


def is_running(url: str) -> bool:
    try:
        with build_opener(ProxyHandler({})).open(f"{url}/api/version", timeout=2) as response:
            return "version" in json.loads(response.read(4096))
    except (OSError, HTTPException, ValueError, TypeError):
        return False


class PrivateOllama(PrivateServer):
    title = "Ollama"
    variable = "OLLAMA_URL"

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._home = cache_dir() / "ollama"
        env = {name: os.environ[name] for name in _PROXY_VARIABLES if name in os.environ} | {
            "HOME": str(self._home),
            "OLLAMA_HOST": f"{LOOPBACK}:{self.port}",
            "OLLAMA_MODELS": str(self._home / "models"),
            "OLLAMA_NO_CLOUD": "1",
            # Pruning at start would delete what another Fiko's Ollama is still importing.
            "OLLAMA_NOPRUNE": "1",
            # Unloading a model also drops its prompt cache.
            "OLLAMA_KEEP_ALIVE": "24h",
            # Every slot reserves the memory of a whole context.
            "OLLAMA_NUM_PARALLEL": str(min(config().ollama_max_concurrent, 4)),
        }
        self.child = Child("ollama", [conda.OLLAMA.path, "serve"], folder, env, grace=3)

    def _install(self, progress: Progress) -> None:
        conda.install(conda.OLLAMA, progress)
        try:
            self._home.mkdir(exist_ok=True)
        except OSError as error:
            raise unusable(self._home, "FIKO_CACHE_DIR", error) from None

    def _answers(self) -> bool:
        return is_running(self.url)
