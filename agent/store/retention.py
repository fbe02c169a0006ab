"""Deletes what has been kept for longer than the settings allow."""

import orjson
import sqlalchemy as sa

from betimes.agent.store.durable import DurableEngine
from betimes.agent.store.schema import decisions, in_shard, journal, open_decisions, users
from betimes.plugins.contracts.events import Erasure, Event, Profile

# Requests wait while a batch is deleted.
_BATCH = 500


def _idle_users(store: DurableEngine, before: float) -> list[Event]:
    idle = sa.select(users.c.state).where(users.c.stored_at < before, in_shard(users, store.buckets))
    events: list[Event] = []
    with store.database.transaction() as connection:
        for state in map(orjson.loads, connection.scalars(idle.limit(_BATCH))):
            if (user := store.engine.users.get(state["id"])) and user.behind:
                continue  # they have moved since
            events.append(Erasure(state["id"]))
            # Whoever said "stop" must not hear from us because they stayed away.
            if state.get("opt_out"):
                events.append(Profile(state["id"], opt_out=True, at=0))
    return events


def delete_older(store: DurableEngine, before: float) -> bool:
    """Delete one batch of what was stored before this time, and say whether there was any."""
    old_decisions = sa.select(decisions.c.number).where(
        decisions.c.stored_at < before,
        in_shard(decisions, store.buckets),
        ~sa.exists().where(open_decisions.c.id == decisions.c.id),
    )
    later = journal.alias()
    replaced = sa.exists().where(
        later.c.user_id == journal.c.user_id,
        later.c.call == "put_profile",
        later.c.position > journal.c.position,
    )
    still_open = sa.exists().where(
        decisions.c.number == journal.c.number, open_decisions.c.id == decisions.c.id
    )
    old_entries = sa.select(*journal.c["position", "user_id", "number"]).where(
        journal.c.stored_at < before,
        in_shard(journal, store.buckets),
        (journal.c.call == "notice")
        | ((journal.c.call == "impose") & ~still_open)
        | ((journal.c.call == "put_profile") & replaced),
    )
    with store.database.transaction() as connection:
        numbers = connection.scalars(old_decisions.limit(_BATCH)).all()
        entries = connection.execute(old_entries.limit(_BATCH)).all()

    def delete(connection: sa.Connection) -> None:
        connection.execute(decisions.delete().where(decisions.c.number.in_(numbers)))
        if entries:
            positions, people, chosen = zip(*entries, strict=True)
            # An answer goes with its choice, or the journal could not be replayed.
            going = journal.c.position.in_(positions) | journal.c.number.in_(chosen)
            connection.execute(journal.delete().where(journal.c.user_id.in_(people), going))

    if numbers or entries:
        # The snapshot must already hold whatever leaves the journal.
        store.commit(delete, snapshot=any(entry.position > store.learning.position for entry in entries))
        return True
    if erasures := _idle_users(store, before):
        store.step(None, erasures)
    return bool(erasures)
