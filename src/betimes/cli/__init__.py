"""The `betimes` command. A subcommand's module is imported only when it runs, so help is instant."""

import importlib
import os
from typing import Any

import click

from betimes.plugins.errors import BetimesError

# Each name is a module of this package that defines `command`.
COMMANDS = {
    "simulate": "Run a scenario.",
    "compare": "Play several policies on the same trips.",
    "serve": "Run the service and its console.",
    "items": "Check a catalog.",
    "rasa": "Set up and diagnose a Rasa assistant.",
    "plugins": "List, check and create plugins.",
    "evaluate": "Estimate from a log what another policy would have earned.",
    "log": "Export and import decision logs.",
    "backup": "Copy the store, also while it is being served.",
    "dialog": "Train, evaluate and chat with the dialog policies.",
    "benchmark": "Measure learning quality and speed.",
}


class _LazyGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        if cmd_name != "dialog":
            # Elsewhere the matrices are small, and more threads only spin: on a busy machine, for seconds.
            os.environ.setdefault("OMP_NUM_THREADS", "1")
        command: click.Command = importlib.import_module(f"{__name__}.{cmd_name}").command
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Commands"):
            formatter.write_dl(list(COMMANDS.items()))

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BetimesError as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="betimes")
def main() -> None:
    """Make an assistant speak first, and learn when it should not."""
