"""`betimes serve`"""

import asyncio
import signal
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from betimes.agent.store import DEFAULT_STORE

if TYPE_CHECKING:
    from betimes.agent.service.app import OpenBackend
    from betimes.agent.service.settings import ServiceSettings


async def _serve(settings: "ServiceSettings", virtual_clock: bool, open_backend: "OpenBackend") -> None:
    from betimes.agent.service.app import serving
    from betimes.agent.service.memory import freeze_heap

    async with serving(settings, virtual_clock=virtual_clock, open_backend=open_backend) as service:
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, service.stopped.set)
        freeze_heap()
        while service.backend.problem or service.backend.faults:  # a cluster's actors are starting
            if service.stopped.is_set():
                return
            await asyncio.sleep(0.1)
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
@click.option("--ray", metavar="ADDRESS", help="Be a front end of shards on this Ray cluster, such as auto.")
@click.option("--shards", type=click.IntRange(1, 1024), help="With --ray. As many as last time, or else 4.")
def command(
    config: Path | None,
    items: Path | None,
    host: str | None,
    port: int | None,
    store: str | None,
    rebuild: bool,
    virtual_clock: bool,
    ray: str | None,
    shards: int | None,
) -> None:
    """Run the service and its console, with the settings in the YAML file CONFIG.

    With no catalog, a new store starts with a few invented places.
    """
    if shards and not ray:
        raise click.UsageError("--shards needs --ray.")

    import uvloop

    from betimes.agent.service.app import open_local
    from betimes.agent.service.logs import log_as_json
    from betimes.agent.service.settings import ServiceSettings
    from betimes.agent.settings import load_settings

    def given(**options: object) -> dict[str, object]:
        return {key: value for key, value in options.items() if value is not None}

    settings = load_settings(config, ServiceSettings)
    section = settings.service.model_copy(update=given(host=host, port=port))
    settings = settings.model_copy(update=given(items=items, store=store, service=section))
    log_as_json()
    with ExitStack() as stack:
        backend: OpenBackend = partial(open_local, rebuild=rebuild)
        if ray:
            from betimes.agent.cluster.connection import connected
            from betimes.agent.cluster.settings import for_cluster

            settings = for_cluster(settings)
            stack.enter_context(connected(ray))

            from betimes.agent.cluster.backend import ClusterBackend  # it needs Ray

            backend = partial(ClusterBackend, shards=shards, rebuild=rebuild)
        uvloop.run(_serve(settings, virtual_clock, backend))
