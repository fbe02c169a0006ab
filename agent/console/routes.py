"""The console's page and its routes. All need the operator's token, and none is part of the public API."""

import asyncio
from pathlib import Path

from aiohttp import web

from betimes.agent.changes import Record
from betimes.agent.console import rehearsal
from betimes.agent.console.activity import activity
from betimes.agent.console.atlas import Atlas, View, changed_items
from betimes.agent.parsing import parse_event
from betimes.agent.service.context import SERVICE, Service
from betimes.agent.service.wire import Refusal, read_json, reply, whole_number
from betimes.agent.store.records import Records
from betimes.agent.values import listed, name, number
from betimes.plugins.contracts.events import ContextChange, Location
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError

STATIC = Path(__file__).with_name("static")
# Nothing from elsewhere, nothing inline, and no way for a script to turn text into markup.
POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; "
    "require-trusted-types-for 'script'; trusted-types 'none'"
)
MOST_NAMED = 1000
# The system's own table of types is wrong on some machines, and a browser then refuses the modules.
_TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml"}
_VIEW_LIMITS = {"south": (-90, 90), "north": (-90, 90), "west": (-360, 360), "width": (0, 360)}
_USER = "/console/users/{user:[^/]+}"

routes = web.RouteTableDef()


class Cartographer:
    """Keeps an atlas of the catalog as it is now."""

    def __init__(self, service: Service) -> None:
        self._backend, self._drawing = service.backend, asyncio.Lock()
        self._atlas, self._version = Atlas([]), -1

    async def atlas(self) -> Atlas:
        async with self._drawing:
            # Every shard has the whole catalog, so any name will do.
            version, items = await self._backend.call("console", changed_items, self._version)
            if items is not None:
                self._atlas, self._version = await asyncio.to_thread(Atlas, items), version
            return self._atlas


CARTOGRAPHER = web.AppKey("cartographer", Cartographer)


def _shown(item: Item) -> Record:
    """The position of one user's own item, which may be their home, is left out."""
    return {
        "id": item.id,
        "name": item.name or item.id,
        "category": item.category,
        "lat": None if item.user else item.lat,
        "lon": None if item.user else item.lon,
        "keywords": item.keywords[:6],
    }


def _degrees(request: web.Request, key: str) -> float:
    low, high = _VIEW_LIMITS[key]
    try:
        return number(float(request.query[key]), key, low, high)
    except (KeyError, ValueError):
        raise InputError(f"{key} must be a number from {low} to {high}.") from None


@routes.get("/console/setup")
async def get_setup(request: web.Request) -> web.Response:
    service, atlas = request.app[SERVICE], await request.app[CARTOGRAPHER].atlas()
    return reply(
        {
            "items": atlas.items,
            "places": len(atlas.places),
            "centre": atlas.centre,
            "categories": [category for category, _ in atlas.categories.most_common(12)],
            "radius": service.settings.nearby.radius_metres,
            "small_talk": service.settings.dialog.smalltalk is not None,
        }
    )


@routes.get("/console/places")
async def get_places(request: web.Request) -> web.Response:
    view = View(*(_degrees(request, key) for key in View._fields))
    places, count = await asyncio.to_thread((await request.app[CARTOGRAPHER].atlas()).within, view)
    return reply({"places": list(map(_shown, places)), "count": count})


@routes.get("/console/find")
async def get_found(request: web.Request) -> web.Response:
    words = name(request.query.get("words"), "words")
    place = await asyncio.to_thread((await request.app[CARTOGRAPHER].atlas()).find, words)
    if place is None:
        raise Refusal(404, f"No place is called {words!r}.")
    return reply(_shown(place))


@routes.post("/console/items")
async def post_ids(request: web.Request) -> web.Response:
    ids = [name(id, "An id") for id in listed(await read_json(request), "The body", MOST_NAMED)]
    items = await request.app[SERVICE].read(lambda records: list(map(records.item, ids)))
    return reply({"items": [_shown(item) for item in items if item]})


@routes.get("/console/activity")
async def get_activity(request: web.Request) -> web.Response:
    step, periods = whole_number(request, "step", 3600, 7 * 86_400), whole_number(request, "periods", 24, 200)
    service = request.app[SERVICE]
    return reply(await service.read(activity, service.now(), max(step, 1), periods))


@routes.get(_USER)
async def get_portrait(request: web.Request) -> web.Response:
    user = request.match_info["user"]
    return reply(await request.app[SERVICE].backend.call(user, rehearsal.portrait, user))


@routes.put(_USER)
async def put_test_user(request: web.Request) -> web.Response:
    service, user = request.app[SERVICE], request.match_info["user"]
    await service.backend.call(user, rehearsal.enrol, user, service.now())
    return reply({"user": user})


@routes.post("/console/events")
async def post_rehearsal(request: web.Request) -> web.Response:
    service, event = request.app[SERVICE], parse_event(await read_json(request))
    if not isinstance(event, Location | ContextChange):
        raise InputError("The console sends only location and context events.")
    waive = bool(whole_number(request, "waive", 0, 1))
    id, held = await service.backend.call(event.user, rehearsal.rehearse, event, service.now(), waive)
    return reply({"decision": id and await service.read(Records.decision, id), "held": held})


def _add_file(app: web.Application, path: str, file: Path) -> None:
    body, headers = file.read_bytes(), {"Content-Security-Policy": POLICY, "Referrer-Policy": "no-referrer"}

    async def get_file(_: web.Request) -> web.Response:
        return web.Response(body=body, headers=headers, content_type=_TYPES[file.suffix], charset="utf-8")

    app.router.add_get(path, get_file)


def mount(app: web.Application, service: Service) -> None:
    app[CARTOGRAPHER] = Cartographer(service)
    app.add_routes(routes)
    for file in STATIC.iterdir():
        if file.suffix in _TYPES:
            _add_file(app, "/" if file.name == "index.html" else f"/console/static/{file.name}", file)
