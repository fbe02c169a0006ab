"""What each kind of event does."""

from collections.abc import Callable
from typing import Any

from betimes.agent.catalog import Catalog
from betimes.agent.changes import Skip
from betimes.agent.desk import Desk
from betimes.agent.journal import Journal
from betimes.agent.ledger import Ledger, Suggestion
from betimes.agent.settings import Settings
from betimes.agent.situation import take_context, take_fix, take_profile
from betimes.agent.users import Position, User, Users, id_digest
from betimes.plugins.contracts.events import (
    NO_CONTEXT,
    ContextChange,
    Credit,
    Delivery,
    Erasure,
    Feedback,
    ItemChange,
    Knowledge,
    Location,
    Profile,
    Request,
)
from betimes.plugins.contracts.item import Item

USE_NOTED_EVERY = 300.0  # seconds; which stored user leaves memory first need not be known more exactly


class Intake:
    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        users: Users,
        ledger: Ledger,
        journal: Journal,
        desk: Desk,
        *,
        durable: bool,
    ) -> None:
        self._catalog, self._users, self._ledger, self._journal, self._desk = (
            catalog,
            users,
            ledger,
            journal,
            desk,
        )
        self._context_seconds, self._durable = settings.context_minutes * 60, durable
        self.latest = 0.0  # the last time that the clock was read
        self.erased: list[str] = []
        self.moved: dict[str, Position | None] = {}
        self.heard: list[tuple[str, str]] = []  # the users and the digests of fixes that had ids
        self.changed_items: dict[str, Item | None] = {}
        self.handlers: dict[type, Callable[[Any, float], Skip | None]] = {
            Location: self._location,
            ContextChange: self._context,
            Profile: self._profile,
            Feedback: self._feedback,
            Delivery: self._delivery,
            Credit: self._credit,
            Knowledge: self._knowledge,
            ItemChange: self._items,
            Erasure: self._erasure,
            Request: self._request,
        }

    def fire_timers(self, now: float) -> None:
        while (due := self._ledger.next_due()) and due.deadline is not None and due.deadline <= now:
            self._desk.settle(
                due,
                "ignored" if due.delivered or due.withheld else "undelivered",
                None,
                "timeout",
                due.deadline,
            )
        if expired := self._catalog.long_expired(now):
            self._items(ItemChange(remove=expired), now)

    def user(self, id: str, changing: bool = True) -> User:
        """The user, new if need be, and marked as changed if they are new or about to change."""
        if id in self._desk.busy:
            self._desk.choose()
        users = self._users
        user = users.get(id)
        if user is None:
            user = users[id] = User(id)
            changing = True
        else:
            users.move_to_end(id)
        if self._durable:
            user.used = self.latest
            if changing:
                self._desk.changed[id] = user
        return user

    def _request(self, request: Request, at: float) -> None:
        self._desk.request(self.user(request.user), request, at)

    def _present(self, at: float) -> float:
        """The agent speaks now, however old the event that prompts it."""
        return at if self._desk.now is None else self._desk.now

    def _location(self, event: Location, at: float) -> Skip | None:
        # Most fixes change nothing but the position. The desk marks the user if it does more than hold.
        user, desk = self._users.get(event.user), self._desk
        if user is None or not user.used or self.latest - user.used > USE_NOTED_EVERY or user.id in desk.busy:
            user = self.user(event.user, False)
        if event.id:
            if not user.hears(digest := id_digest(event.id)):
                return "duplicate"
            if self._durable:
                user.behind = True
                self.heard.append((user.id, digest))
        if user.opt_out:  # their position serves no purpose, so it is not kept
            desk.consider(user, self._present(at), NO_CONTEXT)
            return None
        if not take_fix(user, event, at):
            return "late"
        if self._durable:
            user.behind, self.moved[user.id] = True, user.position
        if user.watched:
            desk.watch(user)
        desk.consider(user, self._present(at), event.context)
        return None

    def _context(self, event: ContextChange, at: float) -> Skip | None:
        user = self.user(event.user)
        if event.id and user.repeats(event.id):
            return "duplicate"
        taken = take_context(user, event, at, self._context_seconds)
        if taken is None:
            return "late"
        if taken and not user.opt_out:
            self._desk.choose()
            self._journal.notice(user.id, taken, at)
        self._desk.consider(user, self._present(at), NO_CONTEXT)
        return None

    def _profile(self, event: Profile, at: float) -> Skip | None:
        user = self.user(event.user)
        if event.id and user.repeats(event.id):
            return "duplicate"
        if take_profile(user, event, at):
            self._desk.choose()
            self._journal.put_profile(user.id, user.features, user.test)
        if user.opt_out and user.position:
            user.position = None
            if self._durable:
                self.moved[user.id] = None
        return None

    def _open(self, decision: str, user: str | None) -> Suggestion | None:
        suggestion = self._ledger.get(decision)
        if suggestion is None:  # it may be waiting in this very batch
            self._desk.choose()
            suggestion = self._ledger.get(decision)
        return suggestion if suggestion and (user is None or user == suggestion.user.id) else None

    def _feedback(self, event: Feedback, at: float) -> Skip | None:
        decision, reward, outcome, item, user, given_at, _ = event
        suggestion = self._open(decision, user)
        if suggestion is None:
            return "not open"
        if item == suggestion.item:
            item = None
        elif item is not None and item not in self._catalog.items:
            return "unknown item"
        if at < suggestion.at or (given_at is None and self._desk.now is None):
            at = suggestion.at
        self._desk.settle(suggestion, outcome, reward, "answer", at, item)
        return None

    def _delivery(self, event: Delivery, at: float) -> Skip | None:
        suggestion = self._open(event.decision, event.user)
        if suggestion is None or suggestion.withheld:
            return "not open"
        if suggestion.delivered:
            return "duplicate"
        if event.delivered:
            suggestion.delivered = True
            self._ledger.set_timer(suggestion, self._present(at) + self._desk.window)
        else:
            self._desk.settle(suggestion, "undelivered", None, "failure", at)
        return None

    def _credit(self, event: Credit, at: float) -> Skip | None:
        if event.item not in self._catalog.items:
            return "unknown item"
        user = self.user(event.user)
        if event.id and user.repeats(event.id):
            return "duplicate"
        self._desk.choose()
        if event.offered:
            self._desk.offered(user, self._catalog.items[event.item], at)
        self._desk.credit(user, event.item, event.context, event.outcome, event.reward, at)
        return None

    def _knowledge(self, event: Knowledge, at: float) -> None:
        self._desk.choose()
        self._journal.put_facts(self.user(event.user).id, event.facts)

    def _items(self, event: ItemChange, at: float) -> None:
        self._desk.choose()
        if changed := self._catalog.change(event.put, event.remove):
            self._journal.put_items(changed)
        if self._durable:
            self.changed_items |= {item.id: item for item in changed} | dict.fromkeys(event.remove)

    def _erasure(self, event: Erasure, at: float) -> None:
        self._desk.choose()
        user = self._users.pop(event.user, None)
        for suggestion in self._ledger.of(user) if user else ():
            self._ledger.remove(suggestion)
            self._journal.drop(event.user, suggestion.number)
        if owned := self._catalog.owned_by(event.user):
            self._items(ItemChange(remove=owned), at)
        self._journal.forget(event.user)
        self._desk.changed.pop(event.user, None)
        self.moved.pop(event.user, None)
        self.heard = [entry for entry in self.heard if entry[0] != event.user]
        self._desk.step.erase(event.user)
        if self._durable:
            self.erased.append(event.user)
