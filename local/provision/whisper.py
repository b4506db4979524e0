"""A private whisper.cpp server, which turns speech into text."""

import io
import os
import secrets
import wave
from pathlib import Path

import psutil

from chalicelib.abilities.voice.schemas import LONGEST_SECONDS
from chalicelib.core.errors import SetupError
from local.provision import conda, conversion
from local.provision.children import Child
from local.provision.folders import cache_dir
from local.provision.hub import Snapshot
from local.provision.locks import installing
from local.provision.ports import LOOPBACK
from local.provision.private_server import PrivateServer
from local.provision.progress import Progress

DEFAULT_MODEL = "base"

_SHARED_FILES = {
    "preprocessor_config.json": (184990, "9b5cd03a36fbb8a627c64d98a5b5b126ead95a77720723944487311f0110b666"),
    "vocab.json": (835550, "8f680bba319e01a653d2e8a5dbc17a9157179e0576e6ce74ce0c06356c6e24f9"),
}
_MODELS = {
    "tiny": Snapshot(
        "openai/whisper-tiny",
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        {
            **_SHARED_FILES,
            "config.json": (1983, "ffdccec4f3211f4c63310f2b7098f309fe70f3952cedc5e4d11e43f5b2379b98"),
            "model.safetensors": (151061672, "7ebd0e69e78190ffe1438491fa05cc1f5c1aa3a4c4db3bc1723adbb551ea2395"),
        },
    ),
    "base": Snapshot(
        "openai/whisper-base",
        "e37978b90ca9030d5170a5c07aadb050351a65bb",
        {
            **_SHARED_FILES,
            "config.json": (1983, "a153c53883a6799b6f056b4a8d1a515c9926d03994682ba88a7616618d7da0c1"),
            "model.safetensors": (290403936, "07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b"),
        },
    ),
    "small": Snapshot(
        "openai/whisper-small",
        "973afd24965f72e36ca33b3055d56a652f456b4d",
        {
            **_SHARED_FILES,
            "config.json": (1967, "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4"),
            "model.safetensors": (966995080, "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b"),
        },
    ),
}

# The server runs `ffmpeg -i UPLOAD …` from its PATH, and finds this. A playlist would make ffmpeg open other files,
# so only recordings pass. A small file can hold hours, so it is read only until it is plainly too long. The server
# itself leaves behind an upload that fails.
_FFMPEG = f"""#!/bin/sh
"$FFMPEG" -loglevel error -protocol_whitelist file -format_whitelist matroska,mov,ogg,wav,mp3,aac,flac \\
  -t {LONGEST_SECONDS + 5} "$@" && exit
[ "$1" = -i ] && rm -f -- "$2" "$2_temp.wav"
exit 1
"""


class PrivateWhisper(PrivateServer):
    title = "whisper.cpp"
    variable = "STT_URL"

    def __init__(self, folder: Path, model: str) -> None:
        super().__init__()
        if model not in _MODELS:
            raise SetupError(f"FIKO_WHISPER_MODEL must be one of {', '.join(_MODELS)}.")
        self._name, self._snapshot = f"whisper-{model}", _MODELS[model]
        self._model = cache_dir() / "speech" / f"{self._name}-{self._snapshot.revision[:8]}" / "model.bin"
        self._ffmpeg = conda.FFMPEG.prefix / "guarded" / "ffmpeg"
        # It lets every web page call it, so all its routes are behind a secret, and it gets no folder to serve.
        hidden = f"/{secrets.token_hex(16)}"
        self.url += hidden
        options = {
            "--host": LOOPBACK,
            "--port": str(self.port),
            "--model": str(self._model),
            "--threads": str(min(psutil.cpu_count(logical=False) or 4, os.cpu_count() or 4, 8)),
            "--language": "auto",
            "--public": os.devnull,
            "--request-path": hidden,
        }
        # On a CPU, flash attention takes nearly twice as long.
        flags = ["--convert", "--no-flash-attn", "--no-language-probabilities"]
        command = [str(conda.WHISPER.path), *flags, *(word for option in options.items() for word in option)]
        env = {
            "PATH": os.pathsep.join([str(self._ffmpeg.parent), os.environ.get("PATH", os.defpath)]),
            "FFMPEG": str(conda.FFMPEG.path),
        }
        # Uploads go to the working folder. A path given by --tmp-dir would reach a shell unescaped.
        self.child = Child("whisper", command, folder, env, grace=1, cwd=folder / "recordings")

    def start(self, progress: Progress) -> None:
        super().start(progress)
        self._warm()

    def _warm(self) -> None:
        """The language is detected in the window of the request before, which at first is a slow 30 s."""
        import httpx

        silence = io.BytesIO()
        with wave.open(silence, "wb") as clip:
            clip.setparams((1, 2, 16000, 0, "NONE", ""))
            clip.writeframes(bytes(64000))
        fields = {"language": "en", "audio_ctx": "384", "temperature_inc": "0"}
        try:
            reply = httpx.post(
                f"{self.url}/inference", files={"file": silence.getvalue()}, data=fields, timeout=120, trust_env=False
            )
            cause = reply.raise_for_status().json().get("error")
        except (httpx.HTTPError, ValueError) as error:
            cause = str(error) or type(error).__name__
        if cause:
            raise SetupError(f"whisper.cpp cannot transcribe ({cause}). See {self.child.log}.")

    def _install(self, progress: Progress) -> None:
        from local.provision.whisper_ggml import convert

        conda.install(conda.WHISPER, progress)
        conda.install(conda.FFMPEG, progress)
        with installing("whisper", progress):
            conversion.build(self._name, self._snapshot, convert, self._model, progress)
            self._ffmpeg.parent.mkdir(exist_ok=True)
            # Replaced whole, since another Fiko's server may be running it.
            partial = self._ffmpeg.with_suffix(".partial")
            partial.write_text(_FFMPEG)
            partial.chmod(0o700)
            partial.replace(self._ffmpeg)
