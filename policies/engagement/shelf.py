"""The items in words, with all that outside knowledge adds to them."""

import hashlib
import math
import sys
from collections.abc import Iterable, Mapping, Sequence

import numpy as np
import orjson

from betimes.plugins.contracts.item import Item, Scalar
from betimes.plugins.contracts.learner import Fact
from betimes.plugins.contracts.posterior import Array

# A fact about a user is remembered like an item, so it has a row here, under an id that starts with this.
FACT_MARK = "\0"


def _word(text: str) -> str:
    return sys.intern(text.replace("_", " ").strip().lower())


def _words(key: str, value: Scalar) -> list[str]:
    """A word counts as itself, a flag by its key, and a number by its key and rough size."""
    if isinstance(value, bool) or value in ("yes", "no"):
        return [_word(key)] if value in (True, "yes") else []
    if isinstance(value, str):
        return [_word(part) for part in value.split(";")]
    return [_word(f"{key}~{round(4 * math.asinh(value))}")]


class Shelf:
    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.ids: list[str] = []
        self.words: list[Sequence[str]] = []
        self.vocabulary: set[str] = set()
        self.owned: dict[str, list[str]] = {}  # the ids of items that are one user's alone
        self.owners: dict[str, str] = {}  # the same, from id to user
        self.facts: dict[str, list[Fact]] = {}  # by subject, in lower case
        self.stale: set[int] = set()  # rows whose vectors are out of date
        self._unshared: set[int] = set()  # rows that topics are not learned from: facts and private items
        self._saved: bytes | None = None

    def _put(self, name: str, words: Iterable[str]) -> int:
        row, distinct = self.rows.setdefault(name, len(self.ids)), tuple(sorted(set(words)))
        if row == len(self.ids):
            self.ids.append(name)
            self.words.append(distinct)
        elif self.words[row] == distinct:
            return row
        self.words[row], self._saved = distinct, None
        self.stale.add(row)
        return row

    def put_item(self, item: Item) -> None:
        words = [_word(word) for word in (*item.keywords, item.category) if word]
        words += [word for key, value in item.attributes.items() for word in _words(key, value)]
        row = self._put(item.id, words)
        if (owner := self.owners.pop(item.id, None)) is not None:
            self.owned[owner].remove(item.id)
        if item.user is None:
            self.vocabulary.update(words)
            self._unshared.discard(row)
        else:
            self.owners[item.id] = item.user
            self.owned.setdefault(item.user, []).append(item.id)
            self._unshared.add(row)

    def row_of(self, fact: Fact) -> int:
        """The row that stands for a fact in a user's memory."""
        row = self._put(f"{FACT_MARK}{fact.relation} {fact.value}", _words(fact.relation, fact.value))
        self._unshared.add(row)
        return row

    def put_facts(self, facts: Iterable[Fact]) -> list[Fact]:
        """Returns those that are new."""
        new = []
        for fact in facts:
            if fact not in (known := self.facts.setdefault(_word(fact.subject), [])):
                known.append(fact)
                new.append(fact)
        self.stale.update(self.rows[fact.subject] for fact in new if fact.subject in self.rows)
        self.vocabulary.update(word for fact in new for word in _words(fact.relation, fact.value))
        if any(_word(fact.subject) in self.vocabulary for fact in new):
            self.stale.update(range(len(self.ids)))
        return new

    def about(self, user: str) -> list[Fact]:
        return (
            [fact for fact in self.facts.get(_word(user), ()) if fact.subject == user] if self.facts else []
        )

    def describe(self, row: int) -> Sequence[str]:
        """A row's words, and those that follow from facts about its id or its words, however indirectly."""
        if not self.facts:
            return self.words[row]
        found, subjects = set(self.words[row]), [_word(self.ids[row]), *self.words[row]]
        while subjects:
            for fact in self.facts.get(subjects.pop(), ()):
                more = set(_words(fact.relation, fact.value)) - found
                found |= more
                subjects += more
        return sorted(found)

    def names(self, rows: Iterable[int]) -> Array:
        """Hashes of the rows' ids, which are the same in every process."""
        digests = (
            hashlib.blake2s(self.ids[row].encode(errors="replace"), digest_size=8).digest() for row in rows
        )
        return np.frombuffer(b"".join(digests), np.int64).copy()

    def is_shared(self, row: int) -> bool:
        return row not in self._unshared

    def shared_rows(self) -> list[int]:
        return [row for row in range(len(self.ids)) if row not in self._unshared]

    def forget(self, user: str) -> None:
        if others := [fact for fact in self.facts.pop(_word(user), ()) if fact.subject != user]:
            self.facts[_word(user)] = others
        for name in self.owned.pop(user, ()):
            row = self.rows.pop(name)
            del self.owners[name]
            self.ids[row], self.words[row], self._saved = "", (), None
            self.stale.add(row)

    def save(self) -> dict[str, bytes]:
        """The catalog, which is large and seldom changes, and the rest."""
        self._saved = self._saved or orjson.dumps([self.ids, self.words])
        facts = [list(fact) for known in self.facts.values() for fact in known]
        return {
            "items": self._saved,
            "facts": orjson.dumps([facts, self.owned, [*self._unshared], [*self.stale]]),
        }

    def load(self, state: Mapping[str, bytes]) -> None:
        self._saved = state["items"]
        self.ids, self.words = orjson.loads(self._saved)
        facts, self.owned, unshared, stale = orjson.loads(state["facts"])
        self.owners = {name: user for user, names in self.owned.items() for name in names}
        self.words = [tuple(map(sys.intern, words)) for words in self.words]
        self.rows, self._unshared = {name: row for row, name in enumerate(self.ids) if name}, set(unshared)
        self.vocabulary = {word for row in self.shared_rows() for word in self.words[row]}
        self.put_facts(Fact(*fact) for fact in facts)
        self.stale = set(stale)
