"""Who may call what, and how often."""

import base64
import hashlib
import hmac
import ipaddress
import secrets
import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from functools import lru_cache
from typing import TypeVar

from aiohttp import hdrs, web

from betimes.agent.service.settings import Limits
from betimes.agent.service.wire import Refusal

# The user whose token a request carries, or "" for anyone else.
CALLER = web.RequestKey("caller", str)

_USER_PREFIX = "btu_"
_CHALLENGE = {"WWW-Authenticate": 'Basic realm="Betimes", charset="UTF-8"'}
# A token that was revoked through another front end works here for this many more seconds.
_TRUST_SECONDS = 5
_REMEMBERED = 50_000
# A phone that was offline sends what it has queued all at once.
_BURST_SECONDS = 10

Route = TypeVar("Route", bound=Callable[..., object])


def for_users(handler: Route) -> Route:
    """Open a route to users' tokens. Unless its path has `{user}`, it must call `require_user` itself."""
    handler.__dict__["audience"] = "users"
    return handler


def for_anyone(handler: Route) -> Route:
    handler.__dict__["audience"] = "anyone"
    return handler


def require_user(request: web.Request, user: str | None) -> None:
    if request[CALLER] not in ("", user):
        raise Refusal(403, "This token belongs to another user.")


def new_user_token() -> str:
    return _USER_PREFIX + secrets.token_urlsafe(24)


def digest_of(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()


@lru_cache(64)
def is_loopback(host: str) -> bool:
    """For a name or an address, with or without a port."""
    name = host[1:].partition("]")[0] if host.startswith("[") else host
    if name.count(":") == 1:
        name = name.partition(":")[0]
    try:
        return name.lower() == "localhost" or ipaddress.ip_address(name).is_loopback
    except ValueError:
        return False


def credentials(request: web.Request) -> tuple[str, str]:
    """The login name and the token that a request presents, each empty if there is none."""
    if (header := request.headers.get(hdrs.AUTHORIZATION)) is None:
        # Rasa can send its token in no other way.
        return "", request.query.get("token", "") if request.path == "/webhook" else ""
    scheme, _, value = header.partition(" ")
    if scheme.lower() != "basic":
        return "", value.strip() if scheme.lower() == "bearer" else ""
    try:
        login, _, password = base64.b64decode(value).decode().partition(":")
    except ValueError:
        return "", ""
    return login, password


def _refuse_other_sites(request: web.Request) -> None:
    """Browsers attach saved credentials to any page's requests, so a token is no defence here."""
    headers = request.headers
    if site := headers.get("Sec-Fetch-Site"):
        followed_link = request.method == "GET" and headers.get("Sec-Fetch-Dest") == "document"
        foreign = site not in ("same-origin", "none") and not followed_link
    else:
        foreign = "Origin" in headers and headers["Origin"].partition("://")[2] != request.host
    if foreign:
        raise Refusal(403, "Pages from other sites may not call this service.")


class _Allowance:
    """A token bucket."""

    __slots__ = ("_at", "_burst", "_left", "_rate")

    def __init__(self, rate: float, seconds: float) -> None:
        self._rate, self._at = rate, time.monotonic()
        self._left = self._burst = max(1, rate * seconds)

    def spend(self) -> None:
        now = time.monotonic()
        self._left, self._at = min(self._burst, self._left + (now - self._at) * self._rate), now
        if self._left < 1:
            wait = {"Retry-After": str(int(1 / self._rate) + 1)}
            raise Refusal(429, f"The limit is {self._rate:g} requests a second. Slow down.", wait)
        self._left -= 1


class Gate:
    """`owner_of` finds the user that a token's digest belongs to."""

    def __init__(
        self, token: str | None, limits: Limits, owner_of: Callable[[str], Awaitable[str | None]]
    ) -> None:
        self._token = token.encode() if token else None
        self._limits, self._owner_of = limits, owner_of
        self._operator = _Allowance(limits.rate, 1)
        self._owners: dict[str, str] = {}
        self._owners_since = time.monotonic()
        self._allowances: OrderedDict[str, _Allowance] = OrderedDict()

    async def admit(self, request: web.Request) -> None:
        request[CALLER] = ""
        _refuse_other_sites(request)
        if self._token is None:
            # A rebound DNS name or a reverse proxy would otherwise open a loopback service to the world.
            proxied = "X-Forwarded-For" in request.headers or "Forwarded" in request.headers
            if proxied or not is_loopback(request.host):
                raise Refusal(
                    403, "Without a token the service answers only to localhost. Set BETIMES_TOKEN."
                )
        audience = getattr(request.match_info.handler, "audience", "operator")
        if audience == "anyone":
            return
        _, presented = credentials(request)
        if presented.startswith(_USER_PREFIX):
            user = request[CALLER] = await self._identify(digest_of(presented))
            self._allowance(user).spend()
            if audience != "users":
                raise Refusal(403, "This needs the operator's token.")
            require_user(request, request.match_info.get("user", user))
        elif self._is_operator(presented):
            self._operator.spend()
        else:
            raise Refusal(
                401, "Send the token as 'Authorization: Bearer TOKEN', or as the password.", _CHALLENGE
            )

    def _is_operator(self, presented: str) -> bool:
        return self._token is None or hmac.compare_digest(presented.encode(errors="replace"), self._token)

    def is_operator(self, request: web.Request) -> bool:
        return self._is_operator(credentials(request)[1])

    def distrust(self) -> None:
        """Look every token up afresh."""
        self._owners, self._owners_since = {}, time.monotonic()

    async def _identify(self, digest: str) -> str:
        if time.monotonic() - self._owners_since > _TRUST_SECONDS:
            self.distrust()
        owners = self._owners
        if digest not in owners:
            if (user := await self._owner_of(digest)) is None:
                raise Refusal(401, "This token is unknown or has been revoked.", _CHALLENGE)
            owners[digest] = user
        return owners[digest]

    def _allowance(self, user: str) -> _Allowance:
        allowance = self._allowances.pop(user, None) or _Allowance(self._limits.user_rate, _BURST_SECONDS)
        self._allowances[user] = allowance
        if len(self._allowances) > _REMEMBERED:
            self._allowances.popitem(last=False)
        return allowance
