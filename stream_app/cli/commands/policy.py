"""`matchwarden policy`."""

import getpass
from typing import Any

import click

from stream_app.cli.options.client import client_options
from stream_app.cli.options.declaring import option, options
from stream_app.ledger.exports import rfc_3339
from stream_app.moderation.policies import SHIPPED, parse_policy, read_policy
from stream_app.text.escaping import printable
from stream_app.web.client import Client

_change_options = options(
    option("--by", default=getpass.getuser, show_default="your login", help="For the history."),
    option("--note", help="Why, for the history."),
)


@click.group()
def command() -> None:
    """Show or change the policy that the workers use. A change needs no restart."""


@command.command()
@client_options
def show(client: Client) -> None:
    """Write the policy in force, as TOML."""
    lines = client.ask("GET", "/v1/policy/history")["toml"].splitlines()
    click.echo("\n".join("\t".join(map(printable, line.split("\t"))) for line in lines))


@command.command()
@click.argument("policy", metavar="NAME|FILE")
@_change_options
@client_options
def publish(policy: str, by: str, note: str | None, client: Client) -> None:
    """Put a TOML file, or a shipped policy, in force on every worker."""
    text = read_policy(policy)
    parse_policy(text.toml, text.name, source=text.source)
    # A shipped one by its name, so that it follows later releases.
    toml = f'name = "{policy}"\nextends = "{policy}"\n' if policy in SHIPPED else text.toml
    _say(client.ask("PUT", "/v1/policy", toml.encode(), by=by, note=note))


@command.command()
@click.argument("number", type=click.IntRange(0), required=False)
@_change_options
@client_options
def rollback(number: int | None, by: str, note: str | None, client: Client) -> None:
    """Put the policy before this one in force again, or NUMBER. 0 is each worker's --policy."""
    if number is None:
        # Named here, so that a retry does not undo the rollback.
        earlier = client.ask("GET", "/v1/policy/history")["published"]
        number = earlier[1]["number"] if earlier[1:] else (0 if earlier else None)
    _say(client.ask("POST", "/v1/policy/rollback", to=number, by=by, note=note))


@command.command()
@client_options
def history(client: Client) -> None:
    """List the policies that were published, newest first."""
    published = client.ask("GET", "/v1/policy/history")["published"]
    for each in published:
        cells = (each["number"], rfc_3339(each["changed_at"]), _name(each), each["changed_by"])
        click.echo(printable("  ".join(map(str, (*cells, each["note"] or ""))).rstrip()))
    if not published:
        click.echo("None has been published, so each worker uses its --policy.", err=True)


def _name(published: dict[str, Any]) -> str:
    return str(published["version"] or "each worker's --policy")


def _say(published: dict[str, Any]) -> None:
    click.echo(printable(f"Policy {published['number']} is in force: {_name(published)}"))
