import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.slow
def test_each_parser_answers_or_refuses_within_its_caps():
    command = [sys.executable, "-m", "tests.fuzz.parsers"]
    run = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True, timeout=280)
    assert run.returncode == 0, run.stdout[-100:] + run.stderr[-4000:]
