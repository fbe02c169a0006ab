"""Betimes as a library."""

import gc
import threading
import time
from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import orjson

from betimes.agent import parsing
from betimes.agent.changes import Step
from betimes.agent.decision import Decision, Explanation, explain
from betimes.agent.engine import Engine
from betimes.agent.facts import Facts, load_facts
from betimes.agent.settings import Config, Settings, load_settings
from betimes.agent.snapshot import read_parts, write_parts
from betimes.agent.values import name
from betimes.plugins.contracts.act import Act, Settlement
from betimes.plugins.contracts.events import Erasure, Event, ItemChange, Outcome
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.learner import Taste
from betimes.plugins.errors import BetimesError, InputError

if TYPE_CHECKING:
    from betimes.agent.store.durable import DurableEngine
    from betimes.policies.evaluation.entry import Entry

RECENT_DECISIONS = 1000
SETUP = "setup.json"

Time = datetime | float | str
Items = Iterable[Item | Mapping[str, Any]] | str | Path


def _read_items(items: Items) -> list[Item]:
    if isinstance(items, str | Path):
        from betimes.agent.formats.catalog import load_items

        return load_items(items)
    parsed = parsing.parse_each(parsing.parse_item, items, "Item")
    seen: dict[str, Item] = {}
    for item in parsed:
        if seen.setdefault(item.id, item) != item:
            raise InputError(f"Two different items have the id {item.id!r}.")
    return parsed


@contextmanager
def _uncollected() -> Iterator[None]:
    """Collections in mid-batch would take its short-lived objects for lasting ones, and so bring on passes
    over the host's whole heap that cost more than the decisions do."""
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()


class Agent:
    """Decides whether to speak and what to suggest, and learns from the answers.

    `items` are mappings or a catalog file. `config` has the shape of the YAML settings, or names such a
    file. `facts` are triples or a file. A call with anything wrong in it raises InputError and changes
    nothing. Threads may share an agent.
    """

    def __init__(
        self, items: Items | None = None, config: Config = None, seed: int = 0, *, facts: Facts = None
    ) -> None:
        if isinstance(seed, bool) or not hasattr(seed, "__index__") or not 0 <= seed < 2**63:
            raise InputError(f"seed must be a whole number from 0 to 2**63 - 1, not {seed!r}.")
        self.settings, self.seed = load_settings(config, Settings), int(seed)
        catalog = None if items is None else _read_items(items)
        known = [*load_facts(self.settings.facts), *load_facts(facts)]
        self._recent: deque[Decision] = deque(maxlen=RECENT_DECISIONS)
        self._lock = threading.RLock()
        self._store: DurableEngine | None = None
        self._closed = False
        if self.settings.store:
            from betimes.agent.store import durable  # SQLAlchemy is slow to import

            self._store = durable.DurableEngine(self.settings, items=catalog, facts=known, seed=self.seed)
        else:
            self._engine = Engine(self.settings, items=catalog or (), facts=known, seed=self.seed)

    @property
    def engine(self) -> Engine:
        return self._store.engine if self._store else self._engine

    def _step(self, now: float | None, events: Sequence[Event]) -> Step:
        with self._lock:
            if self._closed:
                raise BetimesError("This agent was closed. Make a new one on the same store.")
            if self._store:
                return self._store.step(now, events)
            self._engine.check(events)
            step = self._engine.step(now, events)
            self._recent += step.decisions
            return step

    def decide(
        self,
        user: str,
        candidates: Sequence[str] | None = None,
        context: Mapping[str, Any] | None = None,
        at: Time | None = None,
        may_stay_silent: bool = True,
        asked: bool = False,
    ) -> Decision:
        """Choose one of the candidates, or silence. With none named, those near the user's latest fix."""
        at = time.time() if at is None else at
        request = parsing.make_request(user, candidates, context, at, may_stay_silent, asked)
        return self._step(None, (request,)).replies[0]

    @_uncollected()
    def decide_many(self, requests: Iterable[Mapping[str, Any]]) -> list[Decision]:
        """The same as `decide` for each in turn, and faster."""
        now = time.time()
        parsed = parsing.parse_each(parsing.parse_request, requests, "Request")
        return self._step(None, [r if r.at is not None else r._replace(at=now) for r in parsed]).replies

    def feedback(
        self,
        decision: str,
        reward: float | None = None,
        at: Time | None = None,
        *,
        outcome: Outcome | None = None,
        item: str | None = None,
    ) -> Settlement | None:
        """Settle a suggestion. Returns None, and changes nothing, if it was settled before or was silence."""
        settlements = self._step(
            None, (parsing.make_feedback(decision, reward, at, outcome, item),)
        ).settlements
        return settlements[0] if settlements else None

    @_uncollected()
    def feedback_many(self, answers: Iterable[Mapping[str, Any]]) -> list[Settlement]:
        """The same as `feedback` for each in turn. Returns the settlements of those that counted."""
        return self._step(None, parsing.parse_each(parsing.parse_feedback, answers, "Answer")).settlements

    def publish(
        self, events: Mapping[str, Any] | Sequence[Any] | None = None, at: Time | None = None
    ) -> Step:
        """Move the clock to `at` (now, by default), which ends the windows that are due, and take events."""
        parsed = [] if events is None else parsing.parse_events(events)
        return self._step(time.time() if at is None else parsing.parse_time(at), parsed)

    def act(self, decision: Decision) -> Act | None:
        """The suggestion in words, with buttons, or None for silence."""
        with self._lock:
            return self.engine.act(decision)

    def explain(self, decision: Decision | str) -> Explanation:
        """Why a decision came out as it did, from the figures it was made on."""
        with self._lock:
            if isinstance(decision, Decision):
                return explain(decision.record())
            if self._store and (record := self._store.decision(decision)):
                return explain(record)
            for recent in reversed(self._recent):
                if recent.id == decision:
                    return explain(recent.record())
        where = "in the store" if self._store else f"among the last {RECENT_DECISIONS} decisions"
        raise InputError(f"There is no decision {decision!r} {where}.")

    def put_items(self, items: Items) -> None:
        """Add items, or replace those with the same ids."""
        self._step(None, [ItemChange(put=_read_items(items))])

    def remove_items(self, ids: Sequence[str]) -> None:
        self._step(None, [parsing.parse_event({"type": "items", "remove": ids})])

    def warm_start(self, records: Iterable["Mapping[str, Any] | Entry"]) -> int:
        """Learn from past answers, and say how many there were.

        A record has `user`, `item`, and `reward` or `outcome`, and may have `context` and `at`. Other keys,
        silences and unanswered suggestions are passed over, so a decision log serves as it is.
        """
        now = time.time()
        parsed = parsing.parse_each(parsing.parse_past_answer, records, "Record")
        credits = [c if c.at is not None else c._replace(at=now) for c in parsed if c]
        return len(self._step(None, sorted(credits, key=lambda credit: credit.at or 0)).settlements)

    def tastes(self, user: str) -> Sequence[Taste]:
        with self._lock:
            return self.engine.learner.tastes(user)

    def export_user(self, user: str) -> dict[str, Any] | None:
        """All that is held about a user, fit for JSON, or None if nothing is."""
        with self._lock:
            if self._store:
                return self._store.export_user(user)
            export = self.engine.export_user(user)
            return export and export | {"decisions": [d.record() for d in self._recent if d.user == user]}

    def forget(self, user: str) -> None:
        """Erase a user, with what was learned of them."""
        with self._lock:
            self._step(None, [Erasure(name(user, "user"))])
            self._recent = deque((d for d in self._recent if d.user != user), maxlen=RECENT_DECISIONS)

    def save(self, path: str | Path) -> None:
        """Write the whole agent to one file, from which it goes on exactly as it would have."""
        if self._store:
            raise InputError("This agent keeps its state in its store. Copy that with `betimes backup`.")
        # Plugin files are left out: opening a saved agent must not run code that it names.
        settings = self.settings.model_dump(
            mode="json", exclude_unset=True, include=Settings.model_fields.keys() - {"plugins", "facts"}
        )
        with self._lock:
            setup = orjson.dumps({"seed": self.seed, "settings": settings})
            write_parts(Path(path), {SETUP: setup, **self.engine.save()})

    @classmethod
    def load(cls, path: str | Path, *, plugins: Sequence[str | Path] = ()) -> Self:
        """The agent that `save` wrote. Name again any plugin files that it used."""
        parts = read_parts(Path(path))
        if SETUP not in parts:
            raise InputError(f"{path} is not a saved agent.")
        setup = orjson.loads(parts[SETUP])
        agent = cls(config=setup["settings"] | {"plugins": plugins, "store": None}, seed=setup["seed"])
        agent.engine.load(parts)
        return agent

    def close(self) -> None:
        """Release the store, if there is one."""
        with self._lock:
            if self._store and not self._closed:
                self._closed = True
                self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
