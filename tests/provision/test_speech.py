import stat
from itertools import pairwise

import psutil
import pytest

from chalicelib.core.errors import SetupError
from local import voice_setup
from tests.support.client import web
from tests.support.server import eventually
from tests.support.speech_engines import Engines


def test_an_engine_of_the_users_own_is_left_alone(tmp_path):
    (engine,), env = voice_setup.plan(tmp_path, {"STT_URL": "http://127.0.0.1:1"})
    assert env == {"STT_ENABLED": "true", "TTS_ENABLED": "true", "TTS_PROVIDER": "piper", "TTS_URL": engine.url}


def test_an_unknown_model_is_named(tmp_path):
    with pytest.raises(SetupError, match=r"FIKO_WHISPER_MODEL.*tiny, base, small"):
        voice_setup.plan(tmp_path, {"FIKO_WHISPER_MODEL": "huge"})


def test_a_failed_download_is_explained_and_holds_up_nothing(make_fiko, serve, tmp_path):
    hub = serve(lambda request: request.reply(403))
    fiko = make_fiko(FIKO_VOICE="true", STT_URL=hub, HF_ENDPOINT=hub, FIKO_CACHE_DIR=tmp_path).start()
    eventually(lambda: "Piper is not ready. 127.0.0.1 refuses to serve /rhasspy/" in fiko.output)
    assert fiko.run("chat", "Hello").returncode == 0
    assert "Voice is ready" not in fiko.output


def engines_of(fiko, times_ready=1):
    eventually(lambda: fiko.output.count("Voice is ready.") == times_ready, 280)
    data = fiko.folder / "data"
    return [psutil.Process(int(next(data.glob(f"{name}.*.pid")).suffixes[0][1:])) for name in ("whisper", "piper")]


def url_of(process):
    (address,) = [c.laddr for c in process.net_connections() if c.status == psutil.CONN_LISTEN]
    assert address.ip == "127.0.0.1"
    return f"http://127.0.0.1:{address.port}"


@pytest.mark.slow
def test_fiko_up_runs_both_engines_and_ends_them(make_fiko, runs):
    fiko = make_fiko().start("--voice")
    first = engines_of(fiko)
    stt, tts = map(url_of, first)
    engines, recordings = Engines({"TTS_URL": tts}), fiko.folder / "data" / "recordings"
    hidden = dict(pairwise(first[0].cmdline()))["--request-path"]

    def hear(audio):
        fields = {"audio_ctx": "384"}
        return web.post(f"{stt}{hidden}/inference", files={"file": audio}, data=fields, timeout=60).json()

    wav = engines.speak("The weather in London will be cold tomorrow morning.")
    for recording in (engines.webm(wav), engines.mp4(wav)):
        assert "tomorrow morning" in hear(recording)["text"].lower()

    (recordings / "other.wav").write_bytes(wav)
    assert "error" in hear(b"ffconcat version 1.0\nfile other.wav\n")
    assert [file.name for file in recordings.iterdir()] == ["other.wav"]
    assert stat.S_IMODE(recordings.stat().st_mode) == 0o700
    assert web.get(f"{stt}/other.wav").status_code == 404
    assert web.post(f"{stt}/load", files={"model": (None, "other.wav")}).status_code == 404
    assert web.post(f"{stt}/inference", files={"file": wav}).status_code == 404
    assert web.get(f"{tts}/info").status_code == 403
    assert web.post(f"{tts}/synthesize", json={"text": "Hi"}, headers={"Origin": "null"}).status_code == 403
    assert fiko.run("doctor").stdout.count("server is running.") == 2

    first[1].kill()
    second = engines_of(fiko, times_ready=2)
    assert url_of(second[1]) == tts

    fiko.kill()
    third = engines_of(fiko.start("--voice"))
    assert not any(runs(process.pid) for process in second)
    fiko.stop()
    assert not any(runs(process.pid) for process in third)
