"""Queries as Vowpal Wabbit's text examples.

The namespaces are U the user and their profile, C the context, H the user's recent answers, A the item's
description, K its kind and I its id. K is a word or two, and so is far quicker to learn against than A.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import quote

from betimes.plugins.contracts.item import Context, Item, Scalar
from betimes.plugins.contracts.learner import Fact, Query

MOST_NUMBERS = 256  # context keys whose spread is followed


def word(name: str, value: object) -> str:
    """Quoted, so that no space, colon or bar in a user's text is read as syntax."""
    return quote(f"{name}={value}", safe="=", errors="replace")


@dataclass
class Features:
    """All that is remembered outside the weights. It is fit for JSON."""

    items: dict[str, list[str]] = field(default_factory=dict)
    kinds: dict[str, str] = field(default_factory=dict)
    facts: dict[str, list[str]] = field(default_factory=dict)  # by the word of their subject
    aliases: dict[str, int] = field(default_factory=dict)
    users_seen: int = 0
    profiles: dict[str, Context] = field(default_factory=dict)
    liked: dict[str, str] = field(default_factory=dict)
    refusals: dict[str, list[bool]] = field(default_factory=dict)  # of each user's last three answers
    numbers: dict[str, list[float]] = field(default_factory=dict)  # count, mean and summed squared deviation

    def put_item(self, item: Item) -> None:
        tags = [*item.keywords, *filter(None, [item.category])]
        words = [word("", tag) for tag in tags] + [word(*pair) for pair in item.attributes.items()]
        # An item with no description is its own, or nothing could be learned about who wants it when.
        self.items[item.id] = sorted(set(words)) or [word("id", item.id)]
        self.kinds[item.id] = word("", item.category or item.id) if item.category or not words else ""

    def put_fact(self, fact: Fact) -> None:
        known = self.facts.setdefault(word("", fact.subject), [])
        if (said := word(fact.relation, fact.value)) not in known:
            known.append(said)

    def observe(self, query: Query) -> None:
        if query.user not in self.aliases:
            self.users_seen += 1
            self.aliases[query.user] = self.users_seen
        for key, value in query.context.items():
            if not isinstance(value, str | bool) and (
                key in self.numbers or len(self.numbers) < MOST_NUMBERS
            ):
                count, mean, squares = self.numbers.get(key, (0, 0.0, 0.0))
                number = max(-1e100, min(value, 1e100))
                moved = mean + (number - mean) / (count + 1)
                self.numbers[key] = [count + 1, moved, squares + (number - mean) * (number - moved)]

    def answered(self, user: str, item: str, reward: float) -> None:
        self.refusals[user] = [*self.refusals.get(user, [])[-2:], reward < 0]
        if reward > 0:
            self.liked[user] = item

    def _places(self, user: str) -> list[tuple[dict[str, Any], str]]:
        by_id: list[dict[str, Any]] = [self.aliases, self.profiles, self.liked, self.refusals]
        return [*((table, user) for table in by_id), (self.facts, word("", user))]

    def remove(self, user: str) -> list[Any]:
        """Hashed weights cannot be picked out, but with the alias gone nothing leads to them."""
        return [table.pop(key, None) for table, key in self._places(user)]

    def restore(self, user: str, removed: list[Any]) -> None:
        for (table, key), value in zip(self._places(user), removed, strict=True):
            if value is not None:
                table[key] = value

    def _value(self, key: str, value: Scalar) -> str:
        """A number gives a bin, half a standard deviation wide, and its standard score."""
        if isinstance(value, str | bool):
            return word(key, value)
        count, mean, squares = self.numbers.get(key, (0, 0.0, 0.0))
        if not squares:
            return word(key, round(2 * math.asinh(value)))
        score = max(-3.0, min((value - mean) / math.sqrt(squares / count), 3.0))
        return f"{word(key, math.floor(2 * score))} {word(key, '')}:{score / 2:.3f}"

    def _described(self, item: str) -> str:
        words = self.items.get(item, [])
        facts = (fact for subject in (word("", item), *words) for fact in self.facts.get(subject, ()))
        return " ".join([*words, *facts] if self.facts else words)

    def lines(self, query: Query, actions: Iterable[str | None]) -> list[str]:
        user = query.user
        profile, context = (
            " ".join(self._value(*pair) for pair in sorted(values.items()))
            for values in (self.profiles.get(user, {}), query.context)
        )
        known = " ".join(self.facts.get(word("", user), ()))
        liked = self.kinds.get(self.liked.get(user, ""), "")
        return [
            f"shared |U u{self.aliases.get(user, self.users_seen + 1)} {profile} {known} |C {context} "
            f"|H refused{sum(self.refusals.get(user, ()))} {liked}",
            *(
                "|A silent |K silent"
                if item is None
                else f"|A speak {self._described(item)} |K speak {self.kinds[item]} |I {word('id', item)}"
                for item in actions
            ),
        ]
