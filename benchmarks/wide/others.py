"""Socket frames, timed to the event that answers them, and commands, timed to their exit."""

import time
from functools import partial

from benchmarks.scale import prose
from benchmarks.wide import records
from benchmarks.wide.world import name
from tests.support.voice import dictate


def _frame(kind, answer, payload=lambda _w: {}, *, is_visitor=False):
    def timer(w):
        with w.me.socket(records.stranger_who_wrote(w) if is_visitor else None) as socket:
            given = payload(w)
            began = time.perf_counter()
            socket.send(kind, None if is_visitor else w.ids["conversations"], **given)
            socket.until(answer)
            spent = (time.perf_counter() - began) * 1000
            if answer == "assistant.text.delta":
                socket.until()
        return spent

    return timer


def _text(_w):
    return {"text": f"{prose(12)[:-1]}?"}


def _connect(w):
    began = time.perf_counter()
    with w.me.socket():
        return (time.perf_counter() - began) * 1000


def _dictation(w):
    with w.me.socket() as socket:
        socket.send("tts.mode", enabled=True)
        socket.until("tts.mode")
        began = time.perf_counter()
        dictate(socket, w.ids["conversations"], _text(w)["text"].encode(), size=20)
        socket.until("tts.audio")
        spent = (time.perf_counter() - began) * 1000
        socket.send("tts.stop")
        socket.until("tts.done")
    w.me.until(f"/api/conversations/{w.ids['conversations']}", lambda read: read["state"] == "idle")
    return spent


FRAMES = {
    "connect": _connect,
    "ping": _frame("ping", "pong"),
    "text.message, to the first token": _frame("text.message", "assistant.text.delta", _text),
    "conversation.regenerate, to the first token": _frame("conversation.regenerate", "assistant.text.delta"),
    "conversation.subscribe": _frame("conversation.subscribe", "conversation.state"),
    "conversation.cancel": _frame("conversation.cancel", "conversation.state"),
    "workflow.subscribe": _frame("workflow.subscribe", "workflow.finished", lambda w: {"runId": w.ids["runs"]}),
    "tts.mode": _frame("tts.mode", "tts.mode", lambda _w: {"enabled": True}),
    "voice.start, voice.audio and voice.stop, to the reply's first audio": _dictation,
    "a visitor's channel.open": _frame("channel.open", "channel.opened", is_visitor=True),
    "a visitor's channel.history": _frame("channel.history", "channel.history", is_visitor=True),
    "a visitor's text.message, to the first token": _frame(
        "text.message", "assistant.text.delta", _text, is_visitor=True
    ),
}


def _command(arguments, w, **settings):
    given = [str(each) for each in arguments(w)]
    began = time.perf_counter()
    done = w.fiko.run(*given, typed=prose(8), FIKO_URL=w.fiko.url, FIKO_TOKEN=w.me.token, **settings)
    assert done.returncode == 0 or given[0] == "doctor", done.stdout + done.stderr
    return (time.perf_counter() - began) * 1000


def _file(w):
    path = w.fiko.folder / f"{name()}.txt"
    path.write_text(prose(500))
    return path


def _restore(w):
    """Beside the Fiko that runs, as on a new machine."""
    backup, elsewhere = w.fiko.folder / "to-restore", name()
    if not backup.exists():
        _command(lambda _w: ["backup", backup], w)
    spent = _command(lambda _w: ["restore", backup], w, MONGO_DB=elsewhere, FIKO_DATA_DIR=w.fiko.folder / elsewhere)
    w.fiko.db.client.drop_database(elsewhere)
    return spent


COMMANDS = {"fiko restore": _restore} | {
    f"fiko {label}": partial(_command, arguments)
    for label, arguments in {
        "--version": lambda _w: ["--version"],
        "doctor": lambda _w: ["doctor"],
        "model": lambda _w: ["model"],
        "jobs": lambda _w: ["jobs"],
        "admin users": lambda _w: ["admin", "users"],
        "chat": lambda _w: ["chat"],
        "ingest": lambda w: ["ingest", _file(w)],
        "run": lambda w: ["run", w.ids["workflows"]],
        "backup": lambda w: ["backup", w.fiko.folder / name()],
    }.items()
}
