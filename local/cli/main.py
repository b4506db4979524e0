"""The commands and their options. Each imports its work only when it runs, to start quickly."""

import os
import sys
from contextlib import suppress
from pathlib import Path
from typing import Literal

import click

from chalicelib import VERSION
from local.cli.admin import admin
from local.cli.deploy import deploy, destroy, package

_url = click.option("--url", envvar="FIKO_URL", help="Fiko's address, if it does not run on this machine.")


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(VERSION, prog_name="fiko")
def fiko() -> None:
    """A private AI assistant. Settings come from the environment and from .env."""


@fiko.command()
@click.option("--only", type=click.Choice(["gateway", "workers"]), help="Run one half; the other shares MONGO_URI.")
@click.option("--localstack", is_flag=True, help="Keep queues and files in LocalStack.")
@click.option("--voice", is_flag=True, help="Set up and run the engines that hear and speak.")
def up(only: Literal["gateway", "workers"] | None, localstack: bool, voice: bool) -> None:
    """Run Fiko, with a database and a model of its own unless you have them."""
    from local.cli import up

    up.run(only, on_localstack=localstack, with_voice=voice)


@fiko.command()
@click.argument("question", nargs=-1)
@click.option("--continue", "-c", "resume", is_flag=True, help="Go on with your last conversation.")
@click.option("--conversation", metavar="ID", help="Go on with this conversation.")
@click.option("--agent", "-a", metavar="NAME", help="Talk to this agent, in your thread with it.")
@click.option("--model", "-m", help="Use this model in place of the one in the settings.")
@_url
def chat(
    question: tuple[str, ...],
    resume: bool,
    conversation: str | None,
    agent: str | None,
    model: str | None,
    url: str | None,
) -> None:
    """Talk to Fiko. With a QUESTION, print one answer and leave; - reads the question from standard input."""
    from local.cli import chat

    sys.exit(chat.run(" ".join(question), resume, conversation, agent, model, url))


@fiko.command()
@click.argument("name")
@click.argument("text", metavar="[INPUT]", default="")
@_url
def run(name: str, text: str, url: str | None) -> None:
    """Run the workflow NAME and print its output. Ctrl-C cancels it; an INPUT of - is read from standard input."""
    from local.cli import run

    sys.exit(run.run(name, text, url))


@fiko.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@_url
def ingest(paths: tuple[Path, ...], url: str | None) -> None:
    """Load files and folders as knowledge. Those that have not changed are skipped."""
    from local.cli import ingest

    sys.exit(ingest.run(paths, url))


@fiko.command()
@click.argument("name", required=False)
def model(name: str | None) -> None:
    """List the models, or switch to NAME, downloading it if need be."""
    from local.cli import model

    model.run(name)


@fiko.command()
@click.argument("address", required=False, envvar="FIKO_URL")
@click.option("--username", "-u")
@click.option("--team", help="The team to work in, by name or id.")
@click.option("--register", is_flag=True, help="Make the account.")
def login(address: str | None, username: str | None, team: str | None, register: bool) -> None:
    """Sign in for the other commands. ADDRESS is a Fiko's, or an invitation link."""
    from local.cli import login

    login.sign_in(address, username, team, register)


@fiko.command()
def logout() -> None:
    """End the session that `fiko login` made."""
    from local.cli import login

    login.sign_out()


fiko.add_command(admin)

_files_in_localstack = click.option("--localstack", is_flag=True, help="The files are those of `fiko up --localstack`.")


@fiko.command()
@click.argument("file", required=False, type=click.Path(path_type=Path))
@_files_in_localstack
def backup(file: Path | None, localstack: bool) -> None:
    """Write the database, the files and the secret key to a new FILE, or one in that folder. Fiko may be running."""
    from local.cli import backup

    sys.exit(backup.save(file or Path(), localstack))


@fiko.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Delete the data that is here now, for good.")
@_files_in_localstack
def restore(file: Path, replace: bool, localstack: bool) -> None:
    """Bring back the backup in FILE. Stop Fiko first."""
    from local.cli import backup

    backup.restore(file, replace, localstack)


@fiko.command()
@click.argument("ids", nargs=-1)
@click.option("--redrive", is_flag=True, help="Queue them again: those with these IDS, or else all.")
@click.option("--queue", help="Only this queue's.")
@click.option("--stage", help="Those of this stage on AWS.")
@click.option("--endpoint-url", help="An emulator's address, in place of AWS.")
@click.option("--localstack", is_flag=True, help="Those of `fiko up --localstack`.")
def jobs(
    ids: tuple[str, ...],
    redrive: bool,
    queue: str | None,
    stage: str | None,
    endpoint_url: str | None,
    localstack: bool,
) -> None:
    """List the dead letters: jobs that failed every attempt."""
    from local.cli import jobs

    jobs.run(ids, redrive, queue, stage, endpoint_url, localstack)


fiko.add_command(package)
fiko.add_command(deploy)
fiko.add_command(destroy)


@fiko.command()
def doctor() -> None:
    """Say what is missing, and how to mend it."""
    from local.cli import doctor

    sys.exit(doctor.run())


def main() -> None:
    from chalicelib.core.errors import FikoError

    status = 0
    try:
        fiko(prog_name="fiko")
    except FikoError as error:
        from local.cli import terminal

        terminal.say(f"fiko: {error}")
        status = 1
    except SystemExit as leaving:
        status = int(leaving.code or 0)
    with suppress(BrokenPipeError):
        sys.stdout.flush()
    # Each command has closed what it opened. An ordinary exit would still wait half a second for pymongo's threads.
    os._exit(status)
