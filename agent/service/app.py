"""Puts the service together, runs it, and takes it down in order."""

import asyncio
import logging
import os
import pkgutil
import socket
import time
from collections.abc import AsyncIterator, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from pathlib import Path

from aiohttp import web
from yarl import URL

from betimes.agent.bus import Bus
from betimes.agent.facts import load_facts
from betimes.agent.formats.catalog import load_items
from betimes.agent.service.access import is_loopback
from betimes.agent.service.backend import Backend
from betimes.agent.service.context import SERVICE, Service, VirtualClock
from betimes.agent.service.delivery import Dispatcher, persistently
from betimes.agent.service.front import front_door
from betimes.agent.service.local import LocalBackend
from betimes.agent.service.metrics import Metrics
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.service.shard import News, Shard
from betimes.agent.service.wire import INTAKE, Intake
from betimes.agent.settings import Config, load_settings
from betimes.agent.store.database import Database
from betimes.agent.store.durable import DurableEngine
from betimes.agent.store.records import Records
from betimes.plugins.contracts.act import Source
from betimes.plugins.contracts.events import Event
from betimes.plugins.errors import BetimesError, InputError
from betimes.plugins.registry import Registry

# Each is `mount(app, service)`.
MOUNTS = [
    "betimes.agent.service.routes:mount",
    "betimes.agent.conversation.route:mount",
    "betimes.agent.rasa.webhook:mount",
    "betimes.agent.console.routes:mount",
]
DEMO_CATALOG = Path(__file__).with_name("demo.csv")
MIN_TOKEN = 16

OpenBackend = Callable[[ServiceSettings, Registry, Callable[[], float]], Backend]

log = logging.getLogger(__name__)


def open_local(
    settings: ServiceSettings, registry: Registry, clock: Callable[[], float], *, rebuild: bool = False
) -> Backend:
    store = DurableEngine(
        settings,
        items=load_items(settings.items) if settings.items else None,
        facts=load_facts(settings.facts),
        seed=settings.seed,
        registry=registry,
        background=True,
        rebuild=rebuild,
    )
    shard = Shard(store, settings.service.retention_days)
    shard.warm_up()
    return LocalBackend(shard, settings, clock)


def _token(settings: ServiceSettings) -> str | None:
    section = settings.service
    token = os.environ.get("BETIMES_TOKEN") or (section.token and section.token.get_secret_value()) or None
    make = "Set BETIMES_TOKEN, for example to the output of `openssl rand -hex 24`."
    if not is_loopback(section.host):
        if token is None:
            raise InputError(f"Others can reach {section.host!r}, so serving there needs a token. {make}")
        if len(token) < MIN_TOKEN:
            raise InputError(f"A token of under {MIN_TOKEN} characters could be guessed. {make}")
    return token


def _bind(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "there is no such address"
        raise InputError(f"Cannot listen on {host}, port {port}: {cause}. See --host and --port.") from None


def _make_app(service: Service) -> web.Application:
    limits = service.settings.service.limits
    intake = Intake(limits)
    app = web.Application(client_max_size=limits.body_bytes, middlewares=[front_door(service, intake)])
    app[SERVICE], app[INTAKE] = service, intake
    for mount in MOUNTS:
        pkgutil.resolve_name(mount)(app, service)
    return app


async def _pump(source: Source, bus: Bus) -> None:
    try:
        async for event in source.events():
            await bus.publish(event)
    except BetimesError as error:
        log.error("A source has stopped. %s", error)
    except Exception:
        log.exception("A source has stopped.")


async def _work(service: Service, sources: list[Source]) -> None:
    def hear(news: News) -> None:
        service.metrics.count(news)
        service.dispatcher.dispatch(news.acts)

    async def submit(events: list[Event]) -> None:
        try:
            await persistently(partial(service.backend.submit, events))
            service.metrics.events.inc(len(events))
        except InputError as error:
            if len(events) == 1:
                log.warning("An event from a source was passed over. %s", error)
            else:
                for event in events:
                    await submit([event])

    bus = Bus()
    bus.subscribe(Event, submit)
    async with asyncio.TaskGroup() as group:
        group.create_task(service.backend.run(hear))
        for source in sources:
            group.create_task(_pump(source, bus))


async def _end(task: asyncio.Task[None]) -> None:
    """Cancel a task, or raise the first cause of its having failed."""
    task.cancel()
    await asyncio.wait([task])
    if not task.cancelled() and (error := task.exception()):
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise error


@asynccontextmanager
async def serving(
    config: Config, *, virtual_clock: bool = False, open_backend: OpenBackend = open_local
) -> AsyncIterator[Service]:
    """Serve for as long as the block runs. If another process takes the store, `service.stopped` is set."""
    settings = load_settings(config, ServiceSettings)
    section, token, registry = settings.service, _token(settings), Registry(settings.plugins)
    clock = VirtualClock() if virtual_clock else time.time
    async with AsyncExitStack() as stack:
        listener = stack.enter_context(_bind(section.host, section.port))
        sinks = []
        for pick in settings.sinks:
            sinks.append(registry.create("sinks", pick))
            stack.push_async_callback(sinks[-1].close)
        sources = [registry.create("sources", pick) for pick in settings.sources]
        records = Records(stack.enter_context(Database(settings.store)))
        if settings.items is None and not records.used():
            log.info("No catalog was given, so a demo of invented places around 40.75, -73.99 is served.")
            settings = settings.model_copy(update={"items": DEMO_CATALOG})
        backend = open_backend(settings, registry, clock)
        stack.push_async_callback(backend.close)
        metrics = Metrics(backend)
        dispatcher = Dispatcher(sinks, backend, clock, section.limits, metrics)
        service = Service(settings, registry, token, clock, backend, records, dispatcher, metrics)
        work = asyncio.create_task(_work(service, sources))
        work.add_done_callback(lambda _: service.stopped.set())
        stack.push_async_callback(_end, work)

        runner = web.AppRunner(_make_app(service), access_log=None, shutdown_timeout=5)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        stack.push_async_callback(dispatcher.close)
        host, port = listener.getsockname()[:2]
        service.url = str(
            URL.build(scheme="http", host={"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host), port=port)
        )
        await web.SockSite(runner, listener, backlog=1024).start()
        dispatcher.dispatch(await service.read(Records.waiting))
        yield service
