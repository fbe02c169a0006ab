"""`betimes backup`"""

import click

from betimes.agent.store import DEFAULT_STORE


@click.command()
@click.argument("target")
@click.option("--store", default=DEFAULT_STORE, show_default=True, help="The path or URL to copy from.")
def command(target: str, store: str) -> None:
    """Copy the store to TARGET, a new file or the URL of an empty database.

    It is safe while the store is being served. The copy is itself a store: serve it, or copy it back.
    """
    from betimes.agent.store.backup import copy_store

    counts = copy_store(store, target)
    click.echo(
        f"Copied. Users: {counts['users']:,}. Decisions: {counts['decisions']:,}. Items: {counts['items']:,}."
    )
