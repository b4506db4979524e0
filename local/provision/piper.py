"""A private Piper server, which turns text into speech. Piper is under the GPL, and has an environment of its own."""

import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

from chalicelib.core.errors import SetupError
from local.provision.children import Child
from local.provision.folders import cache_dir
from local.provision.hub import Snapshot
from local.provision.locks import installing
from local.provision.ports import LOOPBACK
from local.provision.private_server import PrivateServer
from local.provision.progress import Progress

DEFAULT_VOICE = "en_US-ljspeech-medium"

_VERSION = "1.8.0"
_PINS = (
    f"piper-tts[http]=={_VERSION}",
    "blinker==1.9.0",
    "click==8.5.1",
    "flask==3.1.3",
    "flatbuffers==26.12.11",
    "itsdangerous==2.2.0",
    "jinja2==3.1.6",
    "markupsafe==3.0.4",
    "numpy==2.4.6; python_version < '3.12'",
    "numpy==2.6.0; python_version >= '3.12'",
    "onnxruntime==1.32.0",
    "packaging==26.4",
    "pathvalidate==3.3.1",
    "protobuf==7.37.1",
    "werkzeug==3.1.9",
)
_CATALOG = Snapshot(
    "rhasspy/piper-voices",
    "787e2bde51f316fdd6727dbe37b765f37c766413",
    {"voices.json": (264273, "d842a182959bdff6014a726b25e4b9dc882ed745ca5419b33bfb3b80007fcde4")},
)

# Piper also has routes that tell anybody the last thing it said, and that download on any web page's word.
_LAUNCHER = """
import flask, runpy

def guard(app):
    if flask.request.path not in ("/synthesize", "/voices") or "Origin" in flask.request.headers:
        flask.abort(403)

flask.request_started.connect(guard)
runpy.run_module("piper.http_server", run_name="__main__")
"""


class PrivatePiper(PrivateServer):
    title = "Piper"
    variable = "TTS_URL"

    def __init__(self, folder: Path, voice: str) -> None:
        super().__init__()
        self._voice = voice
        self._voices = cache_dir() / "speech" / f"piper-voices-{_CATALOG.revision[:8]}"
        self._prefix = cache_dir() / "programs" / f"piper-{_VERSION}-python-{platform.python_version()}"
        self._python = self._prefix / "bin" / "python"
        options = ["--host", LOOPBACK, "--port", str(self.port), "--model", str(self._voices / f"{voice}.onnx")]
        command = [str(self._python), "-I", "-c", _LAUNCHER, *options]
        self.child = Child("piper", command, folder, {"ORT_DISABLE_TELEMETRY": "1"}, grace=1, cwd=self._voices)

    def _install(self, progress: Progress) -> None:
        with installing("piper", progress):
            self._fetch_voice(progress)
            complete = self._prefix / ".complete"
            if not (complete.exists() and self._python.exists()):
                progress(f"Installing Piper {_VERSION}", 0, 0)
                shutil.rmtree(self._prefix, ignore_errors=True)
                _uv("venv", "--no-project", "--python", sys.executable, str(self._prefix))
                _uv("pip", "install", "--python", str(self._python), "--only-binary", ":all:", "--no-deps", *_PINS)
                complete.touch()

    def _fetch_voice(self, progress: Progress) -> None:
        _CATALOG.fetch("the list of voices", self._voices, lambda *_: None)
        catalog = self._voices / "voices.json"
        entry = json.loads(catalog.read_bytes()).get(self._voice)
        if entry is None:
            raise SetupError(f"TTS_VOICE must name a voice in {catalog}, such as {DEFAULT_VOICE}.")
        files = {
            path: (file["size_bytes"], file["md5_digest"])
            for path, file in entry["files"].items()
            if path.endswith((".onnx", ".onnx.json"))
        }
        if not all((self._voices / Path(path).name).exists() for path in files):
            _CATALOG._replace(files=files, algorithm="md5").fetch(self._voice, self._voices, progress)


def _uv(*arguments: str) -> None:
    from uv import find_uv_bin

    result = subprocess.run([find_uv_bin(), "-q", *arguments], stdin=subprocess.DEVNULL, capture_output=True, text=True)
    if result.returncode:
        cause = " ".join(result.stderr.split())[:300]
        raise SetupError(f"Cannot install Piper ({cause}). Check the network, or set TTS_URL to use your own server.")
