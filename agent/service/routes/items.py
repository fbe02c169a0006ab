"""The catalog, which can change while the service runs."""

from aiohttp import web

from betimes.agent.parsing import item_record, parse_item
from betimes.agent.service.context import SERVICE
from betimes.agent.service.openapi import described
from betimes.agent.service.wire import Refusal, read_batch, read_json, reply, whole_number
from betimes.agent.store.records import Records
from betimes.agent.values import text
from betimes.plugins.contracts.events import ItemChange
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError

routes = web.RouteTableDef()

# Ids from OpenStreetMap hold a slash.
_ONE = "/v1/items/{id:.+}"


async def _find(request: web.Request) -> Item:
    id = request.match_info["id"]
    if (item := await request.app[SERVICE].read(Records.item, id)) is None:
        raise Refusal(404, f"There is no item {id!r}.")
    return item


@routes.get("/v1/items")
@described(answer="Items", query=("after", "limit"))
async def get_items(request: web.Request) -> web.Response:
    """List items by id. To go on, pass the last id as `after`."""
    after, limit = text(request.query.get("after", ""), "after"), whole_number(request, "limit", 1000, 10_000)
    items = await request.app[SERVICE].read(Records.items, after, limit)
    return reply({"items": [item_record(item) for item in items]})


@routes.post("/v1/items")
@described(body="Item", batch=True)
async def post_items(request: web.Request) -> web.Response:
    """Add items, or replace those with the same ids."""
    items, _ = await read_batch(request, parse_item, "Item")
    await request.app[SERVICE].backend.submit([ItemChange(put=items)])
    return reply({"accepted": len(items)})


@routes.get(_ONE)
@described(answer="Item")
async def get_item(request: web.Request) -> web.Response:
    """Show an item."""
    return reply(item_record(await _find(request)))


@routes.put(_ONE)
@described(body="Item", answer="Item")
async def put_item(request: web.Request) -> web.Response:
    """Add or replace an item."""
    id, body = request.match_info["id"], await read_json(request)
    item = parse_item({"id": id} | body if isinstance(body, dict) else body)
    if item.id != id:
        raise InputError(f"The path names the item {id!r}, and the body {item.id!r}.")
    await request.app[SERVICE].backend.submit([ItemChange(put=[item])])
    return reply(item_record(item))


@routes.delete(_ONE)
async def delete_item(request: web.Request) -> web.Response:
    """Remove an item. Suggestions of it that are open can still be answered."""
    item = await _find(request)
    await request.app[SERVICE].backend.submit([ItemChange(remove=[item.id])])
    return reply({"removed": item.id})
