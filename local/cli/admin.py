"""`fiko admin`: what no endpoint may do. It works on the database itself, whether or not Fiko is running."""

import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import click

from local.cli import terminal


@click.group()
def admin() -> None:
    """Manage accounts from the server's own shell."""


@contextmanager
def _as_operator(action: str | None) -> Iterator[None]:
    import app  # noqa: F401 (declares the collections, and who listens to each event)
    from chalicelib.adapters import migrations
    from chalicelib.core.caller import Caller
    from chalicelib.system import failures
    from chalicelib.system.audit import service as audit
    from local import database

    with ExitStack() as stack:
        database.reach(stack)
        try:
            migrations.prepare()
            if action:
                stack.enter_context(audit.recording(Caller("", "shell"), action, actor="system"))
            yield
        except click.Abort:
            raise
        except Exception as error:
            raise failures.explain(error) from None


@admin.command()
def users() -> None:
    """List the accounts."""
    from chalicelib.identity.accounts import store

    with _as_operator(None):
        for account in store.everybody():
            click.echo(
                f"{account['username']:32} {account['role']:6} {'disabled' if account['disabled'] else ''}".rstrip()
            )


@admin.command()
@click.argument("username")
def grant(username: str) -> None:
    """Make USERNAME an administrator."""
    from chalicelib.identity.accounts import administration

    with _as_operator("user.role"):
        administration.set_role(username, "admin")
    terminal.say(f"{username} is an administrator.")


@admin.command()
@click.argument("username")
def revoke(username: str) -> None:
    """Make USERNAME an ordinary user."""
    from chalicelib.identity.accounts import administration

    with _as_operator("user.role"):
        administration.set_role(username, "user")
    terminal.say(f"{username} is an ordinary user.")


@admin.command()
@click.argument("username")
def enable(username: str) -> None:
    """Let a disabled account sign in again."""
    from chalicelib.identity.accounts import administration

    with _as_operator("user.status"):
        administration.set_disabled(administration.named(username), False)
    terminal.say(f"{username} is enabled.")


@admin.command()
@click.argument("username")
def password(username: str) -> None:
    """Set a new password, asked for or read from standard input. Its sessions, keys and invitations end."""
    from chalicelib.identity.accounts import administration

    chosen = terminal.ask_password("New password", twice=True)
    with _as_operator("user.password"):
        administration.reset_password(username, chosen)
    terminal.say(f"{username} has a new password.")


@admin.command()
@click.argument("name")
@click.argument("account")
def adopt(name: str, account: str) -> None:
    """Give ACCOUNT what the user NAME made while accounts were off."""
    from chalicelib.identity.accounts import administration

    with _as_operator("user.adopt"):
        moved, team = administration.adopt(name, account)
    terminal.say(
        f"{moved} records of {name} are now {account}'s, in the team {team}." if moved else f"{name} has no records."
    )
    sys.exit(0 if moved else 1)


@admin.command("forget-key")
@click.confirmation_option(prompt="This deletes every secret, session and API key, and disables webhooks. Go on?")
def forget_key() -> None:
    """Start afresh when the secret key is lost. Accounts and conversations stay. Stop Fiko first."""
    from chalicelib.system.installation import secret_key

    with _as_operator("key.forget"):
        secret_key.forget()
    terminal.say("The next start takes a new secret key.")
