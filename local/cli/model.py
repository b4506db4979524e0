"""`fiko model`: list the models, or move to another."""

from contextlib import closing

import click

from chalicelib.core.errors import SetupError
from chalicelib.system.models.catalog import same_model
from local import running
from local.cli import terminal
from local.cli.client import Client
from local.provision import starters


def run(name: str | None) -> None:
    here = running.find()
    if here is None:
        raise SetupError("Fiko is not running on this machine. `fiko up` starts it.")
    client = Client(here.url)
    is_ollama = client.call("GET", "/api/health")["llmProvider"] == "ollama"
    if name is None:
        listing = client.call("GET", "/api/models")
        for model in listing["models"]:
            mark = "*" if same_model(model["name"], listing["defaultModel"]) else " "
            size = f"{model['sizeBytes'] / 1e9:5.1f} GB" if is_ollama else ""
            click.echo(f"{mark} {terminal.plain(model['name']):40} {size}".rstrip())
        how = " or from ollama.com/library: `fiko model qwen2.5:7b`" if is_ollama else ": `fiko model NAME`"
        terminal.say(f"To switch, give a name from this list{how}")
        return
    if is_ollama:
        with closing(terminal.Bar()) as bar:
            starters.install(name, here.ollama_url, bar)
    client.call("PUT", "/api/settings", {"model": name})
    terminal.say(f"Fiko now answers with {name}.")
