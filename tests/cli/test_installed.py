import re
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from local.provision import starters

ROOT, UV = Path(__file__).parents[2], Path(sys.executable).with_name("uv")


def wheel_of(source):
    subprocess.run([UV, "build", "-q", "--wheel", "--out-dir", source.parent, source], check=True)
    shutil.rmtree(source)
    return next(source.parent.glob("*.whl"))


def git_url_of(source):
    """It has only what a commit would."""
    shutil.copy(ROOT / ".gitignore", source)
    git = ["git", "-c", "user.name=Test", "-c", "user.email=test@fiko.test", "-c", "commit.gpgsign=false"]
    for command in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "All"]):
        subprocess.run([*git, *command], cwd=source, check=True)
    return f"git+{source.as_uri()}"


@pytest.mark.slow
@pytest.mark.timeout(900)
@pytest.mark.parametrize("published", [wheel_of, git_url_of])
def test_an_install_runs_outside_the_checkout_on_its_own_servers(make_fiko, tmp_path, published):
    source, venv = tmp_path / "source", tmp_path / "venv"
    shutil.copytree(
        ROOT, source, ignore=shutil.ignore_patterns(".*", "build", "node_modules", "*.egg-info"), symlinks=True
    )
    subprocess.run([UV, "venv", "-q", "--python", sys.executable, venv], check=True)
    subprocess.run([UV, "pip", "install", "-q", "--python", venv, published(source)], check=True)

    fiko = make_fiko(MONGO_URI=None, OLLAMA_URL=None, OLLAMA_MODEL=starters.TINY_CHAT)
    fiko.program = str(venv / "bin" / "fiko")
    answer = fiko.start().run("chat", "Say hello.", seconds=600)
    assert answer.returncode == 0, answer.stderr
    page = httpx.get(fiko.url, trust_env=False).text
    assert httpx.get(fiko.url + re.search(r'src="([^"]+)"', page)[1], trust_env=False).status_code == 200
    fiko.stop()
    assert answer.stdout.strip() in fiko.start().run("chat", "--continue").stdout
