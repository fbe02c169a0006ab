"""A person's data, and the tokens of their devices."""

from aiohttp import web

from betimes.agent.service import calls
from betimes.agent.service.access import digest_of, for_users, new_user_token
from betimes.agent.service.context import SERVICE
from betimes.agent.service.wire import Refusal, reply
from betimes.agent.store.records import Records

routes = web.RouteTableDef()


@routes.get("/v1/users/{user:[^/]+}")
@for_users
async def get_user(request: web.Request) -> web.Response:
    """Export all that is held about a user."""
    service, user = request.app[SERVICE], request.match_info["user"]
    export = await service.backend.operate(user, calls.export, user)
    if export is None:
        raise Refusal(404, f"Nothing is held about {user!r}.")
    return reply({"user": user} | export | await service.read(Records.history, user))


@routes.delete("/v1/users/{user:[^/]+}")
@for_users
async def delete_user(request: web.Request) -> web.Response:
    """Erase a user: their state, decisions, tokens and items, and what was learned of them."""
    service, user = request.app[SERVICE], request.match_info["user"]
    await service.backend.operate(user, calls.erase, user)
    service.gate.distrust()
    return reply({"erased": user})


@routes.post("/v1/users/{user:[^/]+}/tokens")
async def post_token(request: web.Request) -> web.Response:
    """Make a token that reaches only this user. It is shown once."""
    user, token = request.match_info["user"], new_user_token()
    await request.app[SERVICE].backend.operate(user, calls.add_token, user, digest_of(token))
    return reply({"user": user, "token": token})


@routes.delete("/v1/users/{user:[^/]+}/tokens")
async def delete_tokens(request: web.Request) -> web.Response:
    """Revoke all of a user's tokens."""
    service, user = request.app[SERVICE], request.match_info["user"]
    await service.backend.operate(user, calls.revoke_tokens, user)
    service.gate.distrust()
    return reply({"revoked": user})
