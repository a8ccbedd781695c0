"""The `matchwarden` command."""

from importlib import import_module
from typing import Any

import click

from stream_app.contract.errors import UserError
from stream_app.garbage import uncollected

# Each is the `command` of the module with its name. The summaries let --help import none of them.
COMMANDS = {
    "demo": "Watch chat become verdicts and propensities, on a local broker.",
    "broker": "Run a single-node Apache Kafka on loopback.",
    "worker": "Run the service. Start more for more capacity.",
    "replay": "Publish a chat log to the chat topic.",
    "moderate": "Judge a chat log without a broker.",
    "names": "Judge players' and guilds' names.",
    "compare": "Show what a candidate policy or model would change.",
    "policy": "Show, publish or roll back the workers' policy.",
    "propensity": "Show or export players' weekly propensities.",
    "labels": "Export moderators' corrections as a labelled log.",
    "data": "Export all that the workers store of a player.",
    "erase": "Remove a player from everything that the workers store.",
    "backup": "Copy a deployment's ledger and policies to a file.",
    "restore": "Make a new deployment from a backup, with any partitions.",
    "evaluate": "Measure a model on a labelled log.",
    "train": "Train a model from a recipe.",
}


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        with uncollected():
            command: click.Command = import_module(f"stream_app.cli.commands.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except UserError as error:
            raise click.ClickException(str(error)) from None


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="matchwarden")
def main() -> None:
    """Moderation for multiplayer game chat."""
