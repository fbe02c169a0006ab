"""A conversation's dealings with the engine. Each function runs where the user's engine does."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from betimes.agent.conversation.notes import Notes
from betimes.agent.engine import Engine
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Query
from betimes.plugins.geometry import metres

MOST_ITEMS = 200


class Scene(NamedTuple):
    notes: Notes
    items: list[Item]
    metres: dict[str, float]
    catalog_version: int


def resume(engine: Engine, user: str, at: float, idle_seconds: float) -> Scene | str | None:
    """The conversation under way or, if there is none, the id of the user's latest suggestion."""
    known = engine.users.get(user)
    if known is None:
        return None
    notes = Notes.from_record(known.extras.get("dialog"))
    if not notes or not notes.items or notes.decision != known.last or at - notes.at > idle_seconds:
        return known.last
    if any(id not in engine.catalog.items for id in notes.items):
        return known.last
    if notes.open and notes.suggested and not engine.ledger.get(notes.decision or ""):  # answered elsewhere
        notes.open = False
        notes.settled.append(notes.suggested)
    return _scene(engine, user, notes)


def begin(
    engine: Engine, user: str, at: float, idle_seconds: float, latest: Mapping[str, Any] | None
) -> Scene:
    """A new conversation. It is about the `latest` decision (its record) if that is open or fresh."""
    catalog, known = engine.catalog.items, engine.users.get(user)
    notes = Notes([], at, known.last if known else None)
    ids = [item.id for item, _ in engine.nearby(user, at, MOST_ITEMS) if not (item.when or item.user)]
    if latest and latest["item"] in catalog:
        notes.open = engine.ledger.get(latest["id"]) is not None
        if notes.open or (latest["outcome"] != "undelivered" and at - latest["at"] <= idle_seconds):
            notes.suggested, notes.context = latest["item"], dict(latest["context"])
            notes.settled = [] if notes.open else [latest["item"]]
            ids = [latest["item"], *ids, *(id for id in latest["candidates"] if id in catalog)]
    if ids := list(dict.fromkeys(ids)):
        (reasons,) = engine.learner.assess([Query(0, user, ids, notes.context, at, False)])
        kind = catalog[notes.suggested].category if notes.suggested else None
        # Whoever wants "something cheaper" than a restaurant means another restaurant.
        ranks = {
            id: (id != notes.suggested, bool(kind) and catalog[id].category != kind, -mean)
            for id, mean in zip(ids, reasons.means, strict=True)
        }
        notes.items = sorted(ids, key=ranks.__getitem__)[:MOST_ITEMS]
    return _scene(engine, user, notes)


def keep(engine: Engine, user: str, notes: dict[str, Any]) -> None:
    engine.user(user).extras["dialog"] = notes


def shared_items(engine: Engine) -> list[Item]:
    return [item for item in engine.catalog.items.values() if not item.user]


def _scene(engine: Engine, user: str, notes: Notes) -> Scene:
    items, known = [engine.catalog.items[id] for id in notes.items], engine.users.get(user)
    notes.test = bool(known and known.test)
    distances = {
        item.id: metres(known.fix.lat, known.fix.lon, item.lat, item.lon)
        for item in items
        if known and known.fix and item.lat is not None and item.lon is not None
    }
    return Scene(notes, items, distances, engine.catalog.version)
