"""How a table's rows become log entries."""

import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any, get_args

import orjson

from betimes.agent import values
from betimes.agent.formats import cells
from betimes.agent.formats.table import Aliases
from betimes.agent.settings import Rewards
from betimes.plugins.contracts.item import Context
from betimes.plugins.errors import InputError, did_you_mean
from betimes.policies.evaluation.entry import Entry, Mode

FIELDS: Aliases = {
    "decision": ["decision_id"],
    "at": ["time", "timestamp", "datetime", "date"],
    "user": ["user_id", "uid"],
    "mode": [],
    "item": ["item_id", "action", "action_id", "arm"],
    "probability": ["propensity", "propensity_score", "pscore", "prob"],
    "reward": ["click", "clicked"],
    "outcome": [],
    "may_stay_silent": [],
    "asked": [],
    "candidates": [],
    "probabilities": [],
    "context": [],
}
NO_NUMBER = cells.MISSING | {"na", "none"}


def _id(cell: Any) -> str:
    """Data frames turn whole numbers into floats in a column that has gaps."""
    if type(cell) is not str:
        if isinstance(cell, list | dict):
            raise InputError("it must be one id")
        cell = str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell)
    # A log names the same candidates over and over.
    return sys.intern(values.name(cell, "An id"))


def _number(cell: Any) -> float | None:
    if type(cell) is not float:
        if (word := str(cell).lower()) in NO_NUMBER:
            return None
        cell = float(cells.TRUTHS[word]) if word in cells.TRUTHS else cells.number(cell)
    return values.number(cell, "It")


def _probability(cell: Any) -> float | None:
    # No probability has thousands, so 0,125 and 1,000 have one reading.
    value = _number(cell.replace(",", ".") if isinstance(cell, str) else cell)
    if value is not None and not 0 < value <= 1 + 1e-6:
        raise InputError(f"{value:g} is not above 0 and at most 1")
    return value


def _one_of(meanings: Mapping[str, Any]) -> Callable[[Any], Any]:
    def meaning(cell: Any) -> Any:
        if (word := str(cell).lower()) not in meanings:
            raise InputError(f"{word[:40]!r} is none of {', '.join(meanings)}")
        return meanings[word]

    return meaning


def _json(cell: Any, kind: type, example: str) -> Any:
    try:
        value = orjson.loads(cell) if isinstance(cell, str) else cell
    except orjson.JSONDecodeError:
        value = None
    if not isinstance(value, kind):
        raise InputError(f"it must be JSON like {example}")
    return value


def _chances(cell: Any) -> list[float]:
    chances = [values.number(each, "Each", 0, 1 + 1e-6) for each in _json(cell, list, "[0.9, 0.1]")]
    if sum(chances) > 1.001:
        raise InputError(f"they sum to {sum(chances):g}, which is more than 1")
    return chances


READERS: Mapping[str, Callable[[Any], Any]] = {
    "decision": _id,
    "at": lambda cell: values.parse_time(cells.moment(cell)),
    "user": _id,
    "mode": _one_of({mode: mode for mode in get_args(Mode)}),
    "item": _id,
    "probability": _probability,
    "reward": _number,
    "outcome": _one_of({outcome: outcome for outcome in (*values.ANSWERS, "undelivered")}),
    "may_stay_silent": _one_of(cells.TRUTHS),
    "asked": _one_of(cells.TRUTHS),
    "candidates": lambda cell: list(map(_id, _json(cell, list, '["p1", "p2"]'))),
    "probabilities": _chances,
    "context": lambda cell: values.parse_context(_json(cell, dict, '{"weather": "rain"}')),
}


@dataclass(frozen=True)
class Layout:
    """The defaults read the project's own exports, and tables with the usual headings."""

    columns: Mapping[str, str] = field(default_factory=dict)  # field -> heading, or "" for none
    context: Sequence[str] = ()  # headings, in which * stands for anything
    where: Mapping[str, str] = field(default_factory=dict)  # heading -> the value of the rows to keep
    silence: str | None = None  # how the item column says that nothing was suggested
    chances: Mapping[str, float] = field(default_factory=dict)  # a trial's fixed odds, by item
    rewards: Rewards = field(default_factory=Rewards)  # for a row that has only an outcome

    def __post_init__(self) -> None:
        for name in self.columns.keys() - FIELDS.keys():
            raise InputError(f"A log has no field {name!r}. {did_you_mean(name, FIELDS)}")
        if self.chances and (abs(sum(self.chances.values()) - 1) > 0.011 or min(self.chances.values()) <= 0):
            raise InputError("Give a chance above 0 for every action, so that they sum to 1.")

    @cached_property
    def named(self) -> list[str]:
        """The headings that were asked for by name."""
        return [*filter(None, self.columns.values()), *self.where]

    @cached_property
    def known(self) -> Aliases:
        usual = {name: aliases for name, aliases in FIELDS.items() if name not in self.columns}
        return usual | dict.fromkeys(self.named, ())

    @cached_property
    def _context_columns(self) -> dict[str, bool]:
        return {}

    def keeps(self, row: Mapping[str, Any]) -> bool:
        return all(_id(row.get(key, "-")).casefold() == value.casefold() for key, value in self.where.items())

    def in_context(self, column: str) -> bool:
        if column not in self._context_columns:
            patterns = ("_".join(pattern.lower().split()) for pattern in self.context)
            # What came of a decision must not leak into what it was based on.
            is_field = column in FIELDS or column in self.columns.values()
            matches = any(fnmatchcase(column.lower(), pattern) for pattern in patterns)
            self._context_columns[column] = matches and not is_field
        return self._context_columns[column]

    def _context(self, row: Mapping[str, Any]) -> Context:
        given = ((key, cell) for key, cell in row.items() if self.in_context(key))
        return values.parse_context({key: cells.scalar(str(cell)) for key, cell in given})

    def _fields(self, row: Mapping[str, Any]) -> dict[str, Any]:
        found = {}
        for name, read in READERS.items():
            if (heading := self.columns.get(name, name)) in row:
                try:
                    found[name] = read(row[heading])
                except InputError as error:
                    raise InputError(f"{heading}: {error}") from None
        return found

    def entry(self, row: Mapping[str, Any]) -> Entry:
        """Where the row gives no candidates they are left empty, and where it gives no time that is -1."""
        get = self._fields(row).get
        action, reward, outcome = get("item"), get("reward"), get("outcome")
        candidates, chances, probability = get("candidates", ()), get("probabilities"), get("probability")
        if self.chances:
            if action is None or action not in self.chances:
                raise InputError(
                    f"no chance was given for {action!r}. {did_you_mean(str(action), self.chances)}"
                )
            probability, candidates = (
                self.chances[action],
                [item for item in self.chances if item != self.silence],
            )
            chances = [self.chances[item] for item in candidates]
        item = None if action == self.silence else action
        if reward is None and outcome in values.ANSWERS and item is not None:
            reward = getattr(self.rewards, outcome)
        if action is None and reward:
            raise InputError("it has a reward but no item. Name the items' column with --column item=HEADING")
        if item is None and reward:
            raise InputError(
                f"silence has the reward {reward:g}, but is worth 0. Where saying nothing earns something, "
                "let it be an item like any other"
            )
        if item is not None and candidates and item not in candidates:
            raise InputError(f"the item {item!r} is not among the candidates")
        if len(set(candidates)) < len(candidates) or (
            chances is not None and len(chances) != len(candidates)
        ):
            raise InputError("the candidates must be distinct, and as many as their probabilities")
        return Entry(
            user=get("user"),
            at=get("at", -1.0),
            candidates=candidates,
            item=item,
            reward=None if item is None else reward,
            probability=probability,
            chances=chances,
            context={**get("context", {}), **self._context(row)} if self.context else get("context", {}),
            may_stay_silent=get("may_stay_silent", item is None),
            outcome=outcome,
            mode=get("mode", "live"),
            asked=get("asked", False),
            id=get("decision"),
        )
