"""Running a program from the allow-list. It is no sandbox: the program can do all that Fiko's user can."""

import os
import selectors
import shutil
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

from typing_extensions import TypedDict

from chalicelib.abilities.tools.builtin import builtin
from chalicelib.abilities.tools.builtins.file_root import holds
from chalicelib.abilities.tools.call import Call, ToolFailed
from chalicelib.adapters import storage
from chalicelib.core import pulse
from chalicelib.core.config import config

MAX_OUTPUT_BYTES = 64 * 1024
_PATH = "/usr/local/bin:/usr/bin:/bin"


class Finished(TypedDict):
    exitCode: int
    stdout: str
    stderr: str
    truncated: bool


def _is_enabled() -> bool:
    return config().tool_exec_enabled and bool(config().tool_exec_allow) and storage.has_folders()


def _program(command: str, root: Path) -> str:
    allowed = {name: entry for entry in config().tool_exec_allow for name in (Path(entry).name, entry)}
    if command not in allowed:
        raise ToolFailed(
            f"{command!r:.80} is not allowed. command must be one of {', '.join(config().tool_exec_allow)}; "
            "its arguments go in args."
        )
    folders = [folder for folder in os.get_exec_path() if Path(folder).is_absolute()]
    if not (found := shutil.which(allowed[command], path=os.pathsep.join(folders))):
        raise ToolFailed(f"{command!r} is not installed.")
    program = Path(found).absolute()
    if holds(root, program):
        raise ToolFailed(f"{command!r} is in the file tools' root, where they could rewrite it, so it is not run.")
    return str(program)


def _kill_group(process: subprocess.Popen[bytes]) -> None:
    # macOS answers "not permitted" for a group of zombies.
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)


def _outputs(process: subprocess.Popen[bytes]) -> tuple[bytearray, bytearray]:
    """Reads on past the cap, so that the program is never blocked, and keeps one byte more to show that it did."""
    assert process.stdout and process.stderr
    stdout, stderr = bytearray(), bytearray()
    with selectors.DefaultSelector() as pipes:
        pipes.register(process.stdout, selectors.EVENT_READ, stdout)
        pipes.register(process.stderr, selectors.EVENT_READ, stderr)
        while True:
            if ended := process.poll() is not None:
                # What it left running would hold the pipes open.
                _kill_group(process)
            pause = min(pulse.beat(), 0.05 if pipes.get_map() else 0.002)
            ready = pipes.select(0 if ended else pause)
            if ended and not ready:
                return stdout, stderr
            for pipe, _ in ready:
                if chunk := os.read(pipe.fd, MAX_OUTPUT_BYTES):
                    pipe.data.extend(chunk[: MAX_OUTPUT_BYTES + 1 - len(pipe.data)])
                else:
                    pipes.unregister(pipe.fd)


@builtin(
    "sys.exec",
    "Run a program",
    ui="code",
    permission="system",
    risk="critical",
    changes=True,
    seconds=25,
    is_present=_is_enabled,
    for_visitors=False,
)
def execute(call: Call, command: str, args: list[str] | None = None) -> Finished:
    """Run an allowed program with arguments, without a shell."""
    root = storage.folder_of(storage.FILES, call.caller.team_id)
    try:
        root.mkdir(mode=0o700, parents=True, exist_ok=True)
        process = subprocess.Popen(
            [_program(command, root), *(args or ())],
            cwd=root,
            env={"PATH": _PATH, "HOME": str(root), "LANG": "C.UTF-8"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            start_new_session=True,
        )
    except (OSError, ValueError) as error:
        raise ToolFailed(f"Cannot start {command!r}: {getattr(error, 'strerror', error)}.") from None
    with process:
        try:
            stdout, stderr = _outputs(process)
        finally:
            _kill_group(process)
    return {
        "exitCode": process.returncode,
        "stdout": stdout[:MAX_OUTPUT_BYTES].decode(errors="replace"),
        "stderr": stderr[:MAX_OUTPUT_BYTES].decode(errors="replace"),
        "truncated": max(len(stdout), len(stderr)) > MAX_OUTPUT_BYTES,
    }
