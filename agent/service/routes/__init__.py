"""The service's own routes. The first line of a handler's docstring is its summary in /openapi.json."""

from aiohttp import web

from betimes.agent.service.context import Service, VirtualClock
from betimes.agent.service.routes import clock, decisions, events, items, outbox, owntracks, status, users


def mount(app: web.Application, service: Service) -> None:
    for module in (events, decisions, outbox, users, items, owntracks, status):
        app.add_routes(module.routes)
    if isinstance(service.now, VirtualClock):
        app.add_routes(clock.routes)
