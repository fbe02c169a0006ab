"""`betimes serve`"""

import asyncio
import gc
import signal
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from betimes.agent.store import DEFAULT_STORE

if TYPE_CHECKING:
    from betimes.agent.service.settings import ServiceSettings


async def _serve(settings: "ServiceSettings", virtual_clock: bool, rebuild: bool) -> None:
    from betimes.agent.service.app import open_local, serving

    backend = partial(open_local, rebuild=rebuild)
    async with serving(settings, virtual_clock=virtual_clock, open_backend=backend) as service:
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, service.stopped.set)
        # Otherwise each full collection would stop all requests to walk the catalog and torch.
        gc.collect()
        gc.freeze()
        gc.set_threshold(20_000)  # a round's objects die together, so looking at them earlier is wasted
        click.echo(f"Betimes is serving on {service.url}")
        await service.stopped.wait()


@click.command()
@click.argument("config", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--items", type=click.Path(dir_okay=False, path_type=Path), help="The catalog file.")
@click.option("--host", help="The address to listen on. Any but loopback needs BETIMES_TOKEN.")
@click.option("--port", type=click.IntRange(0, 65535), help="8470 by default; 0 picks a free one.")
@click.option("--store", help=f"A path or a PostgreSQL URL; {DEFAULT_STORE} by default.")
@click.option("--rebuild", is_flag=True, help="Learn again from the log, whatever the snapshot holds.")
@click.option("--virtual-clock", is_flag=True, help="For tests: time moves only by POST /v1/clock.")
def command(
    config: Path | None,
    items: Path | None,
    host: str | None,
    port: int | None,
    store: str | None,
    rebuild: bool,
    virtual_clock: bool,
) -> None:
    """Run the service and its console, with the settings in the YAML file CONFIG.

    With no catalog, a new store starts with a few invented places.
    """
    import uvloop

    from betimes.agent.service.logs import log_as_json
    from betimes.agent.service.settings import ServiceSettings
    from betimes.agent.settings import load_settings

    def given(**options: object) -> dict[str, object]:
        return {key: value for key, value in options.items() if value is not None}

    settings = load_settings(config, ServiceSettings)
    section = settings.service.model_copy(update=given(host=host, port=port))
    log_as_json()
    uvloop.run(
        _serve(
            settings.model_copy(update=given(items=items, store=store, service=section)),
            virtual_clock,
            rebuild,
        )
    )
