"""The one engine behind the library, the service and the simulator. It has no clock and does no I/O."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from betimes.agent.catalog import Catalog, Found
from betimes.agent.changes import Changes, Record, Step
from betimes.agent.decision import Decision
from betimes.agent.desk import Desk
from betimes.agent.guarding import Guards
from betimes.agent.intake import Intake
from betimes.agent.journal import Journal
from betimes.agent.ledger import Ledger, Suggestion
from betimes.agent.parsing import item_record, parse_item
from betimes.agent.settings import Settings
from betimes.agent.snapshot import pack, unpack
from betimes.agent.users import User, Users
from betimes.plugins.contracts.act import Act
from betimes.plugins.contracts.events import (
    NO_CONTEXT,
    Credit,
    Delivery,
    Event,
    Feedback,
    ItemChange,
    Request,
)
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Fact, Learner
from betimes.plugins.errors import InputError
from betimes.plugins.registry import Registry

IDLE_SECONDS = 3600  # after which a stored user leaves memory


def make_learner(settings: Settings, registry: Registry, seed: int, background: bool = False) -> Learner:
    parts = settings.learner_parts()
    learner: Learner = registry.create(
        "learners", settings.learner, seed=seed, registry=registry, background=background, **parts
    )
    return learner


class Engine:
    def __init__(
        self,
        settings: Settings,
        *,
        items: Iterable[Item] = (),
        facts: Sequence[Fact] = (),
        seed: int = 0,
        registry: Registry | None = None,
        learner: Learner | None = None,
        background: bool = False,
        durable: bool = False,
        prefix: str = "d",
        shard: int = 0,
        shards: int = 1,
    ) -> None:
        """A `learner` that is passed in knows the items and facts already.

        A `durable` engine reports its changes and unloads idle users. A decision's id is `prefix` and its
        number, and numbers leave `shard` when divided by `shards`.
        """
        self.settings, self.durable, self.prefix = settings, durable, prefix
        self.registry = registry or Registry(settings.plugins)
        self.catalog, self.users, self.ledger = Catalog(), Users(), Ledger(durable=durable)
        self._guards = Guards(settings, self.registry, self.catalog)
        known = self.catalog.change(items)
        if learner is None:
            learner = make_learner(settings, self.registry, seed, background)
            if known:
                learner.put_items(known)
            if facts:
                learner.put_facts(facts)
        self.learner = learner
        self._journal = Journal(learner, keep=durable)
        self._desk = Desk(settings, self.catalog, self._guards, self._journal, self.ledger, prefix)
        self._desk.number, self._desk.stride = shard, shards
        self._intake = Intake(
            settings, self.catalog, self.users, self.ledger, self._journal, self._desk, durable=durable
        )
        self._max_users = settings.max_users

    @property
    def deadline(self) -> float | None:
        """When `step` must next be called, if no event comes before."""
        due = self.ledger.next_due()
        return due.deadline if due else None

    def issued(self, decision: str) -> bool:
        """Whether this engine has given out the id."""
        digits = decision.removeprefix(self.prefix)
        numeric = digits.isascii() and digits.isdigit()
        return numeric and decision == f"{self.prefix}{int(digits)}" and int(digits) < self._desk.number

    def check(self, events: Iterable[Event]) -> None:
        """Refuse events that name an unknown item or decision. `step` itself would only pass them over."""
        known, arriving = self.catalog.items, set[str]()
        for event in events:
            named: Sequence[str] = ()
            if type(event) is Request:
                named = event.candidates or ()
            elif type(event) is Feedback or type(event) is Delivery:
                if not self.ledger.get(event.decision) and not self.issued(event.decision):
                    raise InputError(f"There is no decision {event.decision!r}.")
                if type(event) is Feedback and event.item is not None:
                    named = (event.item,)
            elif type(event) is Credit:
                named = (event.item,)
            elif type(event) is ItemChange:
                arriving.update(item.id for item in event.put)
            for id in named:
                if id not in known and id not in arriving:
                    raise InputError(f"There is no item {id!r:.80}. Add it to the catalog first.")

    def step(self, now: float | None, events: Iterable[Event] = ()) -> Step:
        """Fire the timers that are due, then take the events in order.

        With `now` None there is no clock: no timer fires, and each event happens at its own time.
        """
        desk = self._desk
        desk.now = now
        step = desk.step = Step()
        if now is not None:
            self._intake.latest = now
            self._intake.fire_timers(now)
        handlers = self._intake.handlers
        for position, event in enumerate(events):
            desk.position, at = position, event.at
            if at is None or (now is not None and at > now):
                at = self._intake.latest
            if skip := handlers[type(event)](event, at):
                step.skipped.append((position, skip))
        desk.choose()
        if self.durable:
            gone = self.users.surplus(self._max_users, self._intake.latest - IDLE_SECONDS, stored=True)
            desk.changed |= {user.id: user for user in gone if user.behind}
            step.changes, step.unloaded = self.take_changes(), [user.id for user in gone]
        else:
            desk.changed.clear()
            if len(self.users) > self._max_users:
                for user in self.users.surplus(self._max_users, 0, stored=False):
                    self._journal.forget(user.id)
        self._journal.flush()
        return step

    def user(self, id: str) -> User:
        """The user, new if need be, and marked as changed."""
        return self._intake.user(id)

    def act(self, decision: Decision) -> Act | None:
        """A requested decision in words, or None for silence."""
        item = self.catalog.items.get(decision.item or "")
        user = self.users.get(decision.user) or User(decision.user)
        return None if item is None else self._desk.act(decision, user, item)

    def nearby(self, user: str, at: float, limit: int | None = None) -> list[Found]:
        """What could be suggested if the user asked. `limit` stands in for `nearby.max_candidates`."""
        known = self.users.get(user) or User(user)
        occasion = self._desk.occasion(known, at, NO_CONTEXT, asked=True)
        return self._guards.shortlist(known, occasion, None, requested=True, limit=limit).passed

    def export_user(self, id: str) -> Record | None:
        if (user := self.users.get(id)) is None:
            return None
        return {
            "state": user.record(),
            "open": [suggestion.record() for suggestion in self.ledger.of(user)],
            "items": [item_record(self.catalog.items[item]) for item in self.catalog.owned_by(id)],
            "tastes": [taste._asdict() for taste in self.learner.tastes(id)],
        }

    def take_changes(self) -> Changes:
        changes = Changes(
            number=self._desk.number,
            erased=self._intake.erased,
            users={id: user.take_record() for id, user in self._desk.changed.items()},
            positions=self._intake.moved,
            event_ids=self._intake.heard,
            open={id: None if each is None else each.record() for id, each in self.ledger.changed.items()},
            items={
                id: None if item is None else item_record(item)
                for id, item in self._intake.changed_items.items()
            },
            journal=self._journal.entries,
        )
        self._intake.erased, self._intake.changed_items, self._journal.entries = [], {}, []
        self._desk.changed, self._intake.moved, self._intake.heard, self.ledger.changed = {}, {}, [], {}
        return changes

    def missing(self, events: Iterable[Event]) -> set[str]:
        """The users of these events that are not in memory. Restore those that are stored, then step."""
        users = self.users
        return {id for event in events if (id := getattr(event, "user", None)) not in users and id}

    def restore_users(self, records: Iterable[Mapping[str, Any]]) -> None:
        for record in records:
            if record["id"] not in self.users:
                user = self.users[record["id"]] = User.from_record(record)
                user.used = self._intake.latest

    def restore(
        self, number: int, open: Iterable[Mapping[str, Any]], users: Iterable[Mapping[str, Any]]
    ) -> None:
        """Go on from stored records. `users` must cover those that have an open suggestion."""
        self._desk.number = number + (self._desk.number - number) % self._desk.stride
        self.restore_users(users)
        for record in sorted(open, key=lambda record: record["number"]):
            self.ledger.add(Suggestion.from_record(record, self.users[record["user"]]))
        self.ledger.changed.clear()

    def save(self) -> dict[str, bytes]:
        """All that is in memory, the learner and the catalog included."""
        state = {
            "number": self._desk.number,
            "items": [item_record(item) for item in self.catalog.items.values()],
            "users": [user.record() for user in self.users.values()],
            "open": [suggestion.record() for suggestion in self.ledger],
        }
        return pack(state, self.learner.save())

    def load(self, saved: Mapping[str, bytes]) -> None:
        """Take over what `save` gave. The engine must be new, and of the same settings and seed."""
        state, learner = unpack(saved)
        self.learner.load(learner)
        items = {record["id"]: parse_item(record) for record in state["items"]}
        self.catalog.change(items.values(), self.catalog.items.keys() - items.keys())
        self.restore(state["number"], state["open"], state["users"])
