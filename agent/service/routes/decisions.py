"""Asking for decisions, and reading them."""

from aiohttp import web

from betimes.agent.changes import Record
from betimes.agent.decision import explain
from betimes.agent.parsing import parse_request
from betimes.agent.service.access import CALLER, for_users
from betimes.agent.service.context import SERVICE
from betimes.agent.service.openapi import described
from betimes.agent.service.wire import Refusal, read_batch, reply, whole_number
from betimes.agent.store.records import Records
from betimes.agent.values import name
from betimes.plugins.contracts.events import Delivery

routes = web.RouteTableDef()

_LAST = 2**63 - 1


async def _find(request: web.Request) -> Record:
    id = request.match_info["id"]
    record = await request.app[SERVICE].read(Records.decision, id)
    # Another user's decision looks like none at all.
    if record is None or request[CALLER] not in ("", record["user"]):
        raise Refusal(404, f"There is no decision {id!r}.")
    return record


@routes.post("/v1/decide")
@described(body="Request", answer="Decision", batch=True)
async def post_decide(request: web.Request) -> web.Response:
    """Choose a suggestion, or silence. The caller delivers it."""
    requests, listed = await read_batch(request, parse_request, "Request")
    decisions = (await request.app[SERVICE].backend.submit(requests)).decisions
    return reply(decisions if listed else decisions[0])


@routes.get("/v1/decisions")
@described(answer="Decisions", query=("user", "before", "limit"))
async def get_decisions(request: web.Request) -> web.Response:
    """List decisions, newest first. To go on, pass the last one's number as `before`."""
    user = name(request.query["user"], "user") if "user" in request.query else None
    before, limit = whole_number(request, "before", _LAST, _LAST), whole_number(request, "limit", 100, 1000)
    return reply({"decisions": await request.app[SERVICE].read(Records.recent, user, before, limit)})


@routes.get("/v1/decisions/{id}")
@for_users
@described(answer="Decision")
async def get_decision(request: web.Request) -> web.Response:
    """Show a decision, why it was made and what came of it."""
    record = await _find(request)
    return reply(record | {"why": str(explain(record))})


@routes.post("/v1/decisions/{id}/ack")
@for_users
async def post_ack(request: web.Request) -> web.Response:
    """Confirm that a suggestion was shown. It leaves the outbox, and silence now counts as ignoring it."""
    record = await _find(request)
    _, skipped, _ = await request.app[SERVICE].backend.submit([Delivery(record["id"], user=record["user"])])
    return reply(
        {"decision": record["id"], "status": "not_open" if (0, "not open") in skipped else "delivered"}
    )
