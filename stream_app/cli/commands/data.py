"""`matchwarden data`."""

import sys

import click

from stream_app.cli.options.client import client_options, player_id
from stream_app.text.escaping import json_lines
from stream_app.web.client import Client
from stream_app.web.inputs import player_path


@click.command()
@click.argument("player", callback=player_id)
@client_options
def command(player: str, client: Client) -> None:
    """Write all that the workers' tables hold of PLAYER, as one JSON document.

    It names no other player and no moderator, so it can be handed to PLAYER.
    """
    data = client.ask("GET", f"{player_path(player)}/data")
    sys.stdout.buffer.write(json_lines([data]))
    sys.stdout.flush()
    parts = ("messages", "cases", "sanctions", "lines", "reports_made")
    found = ", ".join(f"{part.replace('_', ' ')}: {len(data[part]):,}" for part in parts)
    click.echo(f"Counted {found}. Records in Kafka's topics are not included.", err=True)
