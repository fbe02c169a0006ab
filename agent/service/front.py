"""What every request passes through: admission, errors as JSON, and the clock for the metrics."""

import logging
import time

from aiohttp import hdrs, web
from aiohttp.typedefs import Handler, Middleware

from betimes.agent.bus import Overloaded
from betimes.agent.service.context import Service
from betimes.agent.service.wire import Intake, Refusal, reply
from betimes.agent.store.database import StoreError
from betimes.agent.values import name
from betimes.plugins.errors import BetimesError, InputError

_RETRY = {"Retry-After": "1"}

log = logging.getLogger(__name__)


def _explain(error: Exception, request: web.Request) -> web.Response:
    match error:
        case Refusal():
            return reply({"error": str(error)}, error.status, error.headers)
        case InputError():
            return reply({"error": str(error)}, 400)
        case Overloaded():
            return reply({"error": str(error)}, 429, _RETRY)
        case StoreError():
            # The cause names a path or a host, which is for the operator alone.
            return reply({"error": "The store is unavailable. Try again; /health says why."}, 503, _RETRY)
        case BetimesError():
            return reply({"error": str(error)}, 500)
        case web.HTTPError():
            message = f"{error.reason}. /openapi.json lists the routes."
            allow = {"Allow": error.headers["Allow"]} if "Allow" in error.headers else None
            return reply({"error": message}, error.status, allow)
    log.error("A request failed.", exc_info=error, extra={"route": _route(request)})
    return reply({"error": "The service failed. Its log says where."}, 500)


def _route(request: web.Request) -> str:
    resource = request.match_info.route.resource
    return resource.canonical if resource else "none"


def front_door(service: Service, intake: Intake) -> Middleware:
    admit, requests = service.gate.admit, service.metrics.requests

    @web.middleware
    async def middleware(request: web.Request, handler: Handler) -> web.StreamResponse:
        started = time.perf_counter()
        try:
            await admit(request)
            for key, value in request.match_info.items():
                if value:
                    name(value, key)
            response = await handler(request)
        except (web.HTTPRedirection, web.HTTPSuccessful):
            raise
        except Exception as error:
            response = _explain(error, request)
            if request.content.exception():  # the connection is beyond use, and the client should know
                response.force_close()
        finally:
            intake.release(request)
        method = request.method if request.method in hdrs.METH_ALL else "other"
        if method == "GET" and not response.prepared:
            response.headers.setdefault("Cache-Control", "no-store")
            response.headers.update({"X-Content-Type-Options": "nosniff", "X-Frame-Options": "DENY"})
        requests(method, _route(request), response.status).observe(time.perf_counter() - started)
        return response

    return middleware
