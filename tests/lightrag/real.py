"""The pinned LightRAG server on loopback, with a model that knows one kind of sentence."""

import hashlib
import re
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from local.provision.children import Child
from local.provision.locks import installing
from local.provision.ports import LOOPBACK, free_port, is_listening
from tests.support.scripted_lightrag import KEY, RELATION
from tests.support.scripted_ollama import vector
from tests.support.server import eventually
from tests.support.web_server import WebServer, reply

PINS = Path(__file__).with_name("lightrag.txt")


def _install():
    with installing("lightrag", lambda *_: None) as cache:
        venv = cache / "programs" / f"lightrag-{hashlib.sha256(PINS.read_bytes()).hexdigest()[:12]}"
        if not (venv / "bin" / "python").exists():
            subprocess.run([find_uv_bin(), "venv", "-q", "--clear", "--python", sys.executable, venv], check=True)
        subprocess.run([find_uv_bin(), "pip", "sync", "-q", "--python", venv, PINS], check=True)
    return venv / "bin" / "python"


def _extract(request):
    lines = []
    for one, other in set(re.findall(RELATION, request.json["messages"][-1]["content"])):
        lines += [f"entity<|#|>{name}<|#|>person<|#|>A person." for name in (one, other)]
        lines.append(f"relation<|#|>{one}<|#|>{other}<|#|>mentor<|#|>{other} learns from {one}.")
    return reply({"message": {"role": "assistant", "content": "\n".join([*lines, "<|COMPLETE|>"])}, "done": True})


class RealLightrag:
    def __init__(self, folder):
        self.folder, self.port, self.model = folder, free_port(), WebServer()
        self.url = f"http://{LOOPBACK}:{self.port}"
        self.model.routes["/api/chat"] = _extract
        self.model.routes["/api/embed"] = lambda asked: reply({"embeddings": list(map(vector, asked.json["input"]))})
        settings = {"HOST": LOOPBACK, "PORT": str(self.port), "LIGHTRAG_API_KEY": KEY, "EMBEDDING_DIM": "64"}
        # A token is a character here.
        settings |= {"CHUNK_SIZE": "4000", "MAX_TOTAL_TOKENS": "120000"}
        for use in ("LLM", "EMBEDDING"):
            settings |= {f"{use}_BINDING": "ollama", f"{use}_BINDING_HOST": self.model.url, f"{use}_MODEL": "scripted"}
        command = [_install(), Path(__file__).with_name("launch.py")]
        self.child = Child("lightrag", command, folder, settings, grace=2, cwd=folder / "work")

    def __enter__(self):
        self.child.start()
        eventually(lambda: is_listening(self.port) or not self.child.alive, 90)
        assert self.child.alive, self.child.log.read_text()
        return self

    def __exit__(self, *_):
        self.child.stop()
        self.model.stop()

    def holds(self, word):
        """In its documents, its graph or its caches."""
        kept = (self.folder / "work" / "rag_storage").iterdir()
        return any(word in path.read_text() for path in kept if path.suffix in (".json", ".graphml"))
