"""What the service runs inside a shard, through `Backend.operate`."""

from collections.abc import Callable
from functools import partial
from typing import Any

import sqlalchemy as sa

from betimes.agent.changes import Record
from betimes.agent.store.durable import DurableEngine
from betimes.agent.store.schema import decisions, tokens
from betimes.agent.store.writing import SENDING
from betimes.plugins.contracts.events import Delivery, Erasure
from betimes.plugins.contracts.sink import Receipt


def on_engine(store: DurableEngine, now: float, function: Callable[..., Any], *args: Any) -> Any:
    return function(store.engine, *args)


def claim(store: DurableEngine, now: float, decision: str) -> bool:
    """Record that a suggestion is about to be sent. Of all who ask, in any process, only one is told yes."""
    engine = store.engine
    suggestion = engine.ledger.get(decision)
    if suggestion is None or suggestion.delivered or decision in engine.deliveries:
        return False
    with store.database.transaction() as connection:
        if connection.scalar(sa.select(decisions.c.delivery).where(decisions.c.id == decision)) != "pending":
            return False
    engine.deliveries[decision] = ("unconfirmed", SENDING)
    return True


def report(store: DurableEngine, now: float, decision: str, receipt: Receipt) -> None:
    store.engine.deliveries[decision] = (receipt.status, receipt.detail.replace("\0", "") or None)
    if receipt.status != "unconfirmed":
        store.engine.step(now, [Delivery(decision, receipt.status == "delivered")])


def export(store: DurableEngine, now: float, user: str) -> Record | None:
    return store.engine.export_user(user)


def erase(store: DurableEngine, now: float, user: str) -> None:
    store.engine.step(now, [Erasure(user)])


def add_token(store: DurableEngine, now: float, user: str, digest: str) -> None:
    store.engine.user(user)  # so that the token ends with the user, also under retention
    store.engine.writes.append(partial(store.database.upsert, table=tokens, rows=[(digest, user)]))


def revoke_tokens(store: DurableEngine, now: float, user: str) -> None:
    store.engine.writes.append(
        lambda connection: connection.execute(tokens.delete().where(tokens.c.user_id == user))
    )
