"""Posts each act to a URL, signed in the Standard Webhooks format."""

import base64
import hmac
import os
import time

import aiohttp
import orjson
from yarl import URL

from betimes.plugins.contracts.act import Act
from betimes.plugins.contracts.sink import Receipt
from betimes.plugins.errors import InputError

_SECRET_VARIABLE = "BETIMES_WEBHOOK_SECRET"


def _key(secret: str) -> bytes:
    if not secret.startswith("whsec_"):
        return secret.encode()
    try:
        return base64.b64decode(secret.removeprefix("whsec_"), validate=True)
    except ValueError:
        raise InputError("A webhook secret that begins with whsec_ must go on in base64.") from None


class WebhookSink:
    """Takes every act, or with `channels` only those of users on these channels."""

    def __init__(
        self, url: str, secret: str | None = None, channels: list[str] | None = None, seconds: float = 10
    ) -> None:
        self._url, self._channels = URL(url), channels
        if self._url.scheme not in ("http", "https") or not self._url.host:
            raise InputError("The webhook's url must begin with http:// or https://.")
        self._key = _key(str(secret or os.environ.get(_SECRET_VARIABLE, "")))
        if len(self._key) < 16:
            raise InputError(
                f"The webhook needs a secret of 16 bytes or more: set secret or {_SECRET_VARIABLE}."
            )
        # A kept connection that the receiver has just closed would leave a delivery in doubt.
        connector = aiohttp.TCPConnector(force_close=True)
        self._session = aiohttp.ClientSession(connector=connector, timeout=aiohttp.ClientTimeout(seconds))

    def takes(self, act: Act) -> bool:
        return self._channels is None or act.channel in self._channels

    async def deliver(self, act: Act) -> Receipt:
        body, now = orjson.dumps(act.record()), str(int(time.time()))
        signature = hmac.digest(self._key, f"{act.decision}.{now}.".encode() + body, "sha256")
        headers = {
            "Content-Type": "application/json",
            "Webhook-Id": act.decision,
            "Webhook-Timestamp": now,
            "Webhook-Signature": f"v1,{base64.b64encode(signature).decode()}",
        }
        try:
            async with self._session.post(
                self._url, data=body, headers=headers, allow_redirects=False
            ) as answer:
                status = answer.status
        except aiohttp.ClientConnectorError:
            return Receipt(
                "undelivered", f"Cannot connect to {self._url.host_port_subcomponent}.", fault=True
            )
        except (aiohttp.ClientError, TimeoutError):
            return Receipt("unconfirmed", "The receiver gave no answer.", fault=True)
        detail = f"The receiver answered {status}."
        if status == 202:
            return Receipt("unconfirmed", detail)
        if status < 300:
            return Receipt("delivered")
        # A server's error may have come after it passed the message on.
        return Receipt("undelivered" if status < 500 else "unconfirmed", detail, fault=True)

    async def close(self) -> None:
        await self._session.close()
