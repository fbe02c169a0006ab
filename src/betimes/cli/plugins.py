"""`betimes plugins`: for plugin authors."""

import json
import shlex
from pathlib import Path

import click

from betimes.plugins.errors import InputError, PluginError, did_you_mean
from betimes.plugins.registry import Registry
from betimes.plugins.template import write_package


@click.group("plugins")
def command() -> None:
    """List, check and create plugins."""


@command.command("list")
@click.argument("files", nargs=-1, type=click.Path(exists=True, dir_okay=False))
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
def list_(files: tuple[str, ...], as_json: bool) -> None:
    """Show what is installed, and what the plugin FILES offer."""
    registry = Registry(files)
    offers = {
        kind: {name: offer.plugin for name, offer in sorted(offered.items())}
        for kind, offered in registry.offers.items()
    }
    if as_json:
        click.echo(json.dumps({"offers": offers, "broken": registry.broken}, indent=2))
        return
    for kind, names in offers.items():
        click.secho(kind, bold=True)
        for name, plugin in names.items():
            click.echo(f"  {name:<20} from {plugin}")
    for plugin, why in registry.broken.items():
        click.secho(f"broken: {plugin}: {why}", fg="red")


def _picked(registry: Registry, target: str) -> list[tuple[str, str]]:
    """The kind and name of each offer that the target means."""
    plugin = str(Path(target).absolute()) if target.endswith(".py") else target
    if plugin in registry.broken:
        raise PluginError(f"{target} cannot be loaded. {registry.broken[plugin]}")
    offers = [
        (kind, name, offer.plugin) for kind, each in registry.offers.items() for name, offer in each.items()
    ]
    if picked := [(kind, name) for kind, name, source in offers if plugin in (kind, name, source)]:
        return picked
    if target.endswith(".py"):
        raise PluginError(f"{target} offers nothing. Mark its hook, such as betimes_models, with @hookimpl.")
    hint = did_you_mean(target, {word for offer in offers for word in offer})
    raise InputError(f"Nothing installed is named {target!r}. {hint or 'Install it, or give its .py file.'}")


@command.command()
@click.argument("targets", nargs=-1)
def check(targets: tuple[str, ...]) -> None:
    """Run the conformance checks, and exit with 1 if any fails.

    A target is a name such as camn, a kind such as models, a plugin, or a .py file. The default is all.
    """
    from betimes.plugins.checks import run_checks

    registry = Registry(target for target in targets if target.endswith(".py"))
    wanted = targets or [kind for kind, offered in registry.offers.items() if offered]
    faults = 0 if targets else len(registry.broken)
    for kind, name in dict.fromkeys(pick for target in wanted for pick in _picked(registry, target)):
        results = list(run_checks(registry, kind, name))
        passed = ", ".join(result.check for result in results if not result.fault)
        click.echo(f"{click.style(f'{kind}: {name}', bold=True)}\n  passed: {passed or 'nothing'}")
        for result in filter(lambda result: result.fault, results):
            click.echo(f"  {click.style('FAILED', fg='red')} {result.check}: {result.fault}")
            faults += 1
    if faults:
        raise PluginError(f"{faults} of the checks failed.")
    click.secho("All checks passed.", fg="green")


@command.command()
@click.argument("name")
@click.option("--in", "parent", type=Path, default=Path(), metavar="DIR", help="Where to put its folder.")
def new(name: str, parent: Path) -> None:
    """Write an installable package with a reward model called NAME, and its test."""
    offers, name = Registry().offers, name.removeprefix("betimes-")
    if name in offers["models"] or name in offers["learners"]:
        raise InputError(f"The name {name!r} is taken. `betimes plugins list` shows those in use.")
    folder = write_package(name, parent)
    click.echo(
        f"Wrote {folder}. Next:\n\n"
        f"  pip install -e {shlex.quote(str(folder.absolute()))}\n"
        f"  betimes plugins check {name}\n"
        f"  betimes compare --models camn,{name}"
    )
