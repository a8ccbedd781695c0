"""`matchwarden erase`."""

import time

import click

from stream_app.cli.options.client import client_options, player_id
from stream_app.contract.errors import UserError
from stream_app.ledger.exports import rfc_3339
from stream_app.text.escaping import printable
from stream_app.web.client import Client
from stream_app.web.inputs import player_path

_DONE = """\
Erased {player} from counts, cases, sanctions, match contexts and other players' evidence.
A hash of the id and the time stay. Messages sent up to {time} will never be
stored or counted again. The bytes leave Matchwarden's topics and disks within 30 days.

These copies are out of its reach, so see to them yourself:
  - your own chat topic
  - whatever your consumers kept of the verdict, sanction and dead-letter topics
  - exports, label files, chat logs, and models trained on them
  - backups and mirrors of Kafka, and the data directories of workers that are not running
  - deployments under another prefix: run erase against each
  - the player's name, where other players typed it"""


@click.command()
@click.argument("player", callback=player_id)
@client_options
def command(player: str, client: Client) -> None:
    """Remove PLAYER from everything that the workers store, and wait until that is done.

    It cannot be undone. Running it again also erases what the player has written since.
    """
    path = player_path(player)
    progress = client.ask("DELETE", path)
    if not progress["done"]:
        click.echo("The erasure is under way, and goes on if you stop waiting.", err=True)
    while not progress["done"]:
        time.sleep(0.5)
        try:
            progress = client.ask("GET", f"{path}/erasure", erased_at=progress["erased_at"])
        except UserError as error:
            raise UserError(f"{error} Run erase again to see it finish.") from None
    click.echo(_DONE.format(player=printable(player), time=rfc_3339(progress["erased_at"])))
