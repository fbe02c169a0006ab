"""What operators and their tools read."""

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from betimes.agent.service.access import for_anyone
from betimes.agent.service.context import SERVICE
from betimes.agent.service.openapi import describe
from betimes.agent.service.wire import reply

routes = web.RouteTableDef()


@routes.get("/health")
@for_anyone
async def get_health(request: web.Request) -> web.Response:
    """Say "ok", "degraded" while a sink or a shard fails, or "unavailable" with 503 while the store does.

    The operator is also told why.
    """
    service = request.app[SERVICE]
    down = service.backend.problem
    problems = [*filter(None, [down]), *service.backend.faults, *service.dispatcher.faults.values()]
    status = "unavailable" if down else "degraded" if problems else "ok"
    told = {"problems": problems} if service.gate.is_operator(request) else {}
    return reply({"status": status} | told, 503 if down else 200)


@routes.get("/metrics")
async def get_metrics(request: web.Request) -> web.Response:
    """Show metrics in Prometheus' text format."""
    body = generate_latest(request.app[SERVICE].metrics.registry)
    return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


@routes.get("/openapi.json")
async def get_openapi(request: web.Request) -> web.Response:
    """Describe these routes in OpenAPI 3.1."""
    return reply(describe(request.app))
