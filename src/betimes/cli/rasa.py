"""`betimes rasa init` and `betimes rasa doctor`."""

import asyncio
import shlex
from pathlib import Path

import click

from betimes.agent.rasa.assistant import Assistant
from betimes.agent.rasa.doctor import Finding, check_files, examine
from betimes.agent.rasa.scaffold import SETTINGS, add_betimes

COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}
DEFAULT_SERVICE = "http://127.0.0.1:8470"


def _show(finding: Finding) -> None:
    click.echo(click.style(f"{finding.level:<7}", fg=COLOURS[finding.level]) + finding.found)
    if finding.mend:
        click.echo(" " * 7 + finding.mend)


@click.group("rasa")
def command() -> None:
    """Set up and diagnose a Rasa assistant."""


@command.command()
@click.argument("folder", metavar="[DIR]", default=".", type=click.Path(file_okay=False, path_type=Path))
def init(folder: Path) -> None:
    """Add Betimes to the assistant in DIR, or make a new one there. No file is changed."""
    for name, written in add_betimes(folder).items():
        click.echo(f"{'wrote' if written else 'kept':<7}{folder / name}")
    assistant = Assistant(folder)
    for finding in check_files(assistant, DEFAULT_SERVICE):
        if finding.level != "ok":
            _show(finding)
    servers = [f"betimes serve {SETTINGS}", assistant.run_command]
    servers += ["SANIC_HOST=127.0.0.1 rasa run actions"] if assistant.own_actions else []
    steps = {
        "Train the assistant:": [f"cd {shlex.quote(str(folder))}", assistant.train_command],
        "Start these there, each in a terminal of its own:": servers,
        "Check the whole loop:": ["betimes rasa doctor"],
    }
    for title, commands in steps.items():
        click.echo(f"\n{title}\n  " + "\n  ".join(commands))


@command.command()
@click.argument(
    "folder", metavar="[DIR]", default=".", type=click.Path(exists=True, file_okay=False, path_type=Path)
)
@click.option(
    "--config", type=click.Path(exists=True, path_type=Path), help=f"The service's settings. [DIR/{SETTINGS}]"
)
@click.option("--rasa", "rasa_url", metavar="URL", help="Rasa's address. [the sink's]")
@click.option(
    "--service", metavar="URL", envvar="BETIMES_URL", help="The service's address. [from its settings]"
)
def doctor(folder: Path, config: Path | None, rasa_url: str | None, service: str | None) -> None:
    """Check the assistant in DIR, the running Rasa and the service. Exits with 1 if it finds a fault."""
    findings = asyncio.run(examine(Assistant(folder), config or folder / SETTINGS, rasa_url, service))
    for finding in findings:
        _show(finding)
    if any(finding.level == "fault" for finding in findings):
        raise SystemExit(1)
