"""What the learner holds about each user, apart from their head: a profile and a memory."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from betimes.plugins.contracts.item import Context
from betimes.plugins.contracts.learner import Fact
from betimes.plugins.contracts.posterior import State
from betimes.plugins.inputs.compiled import Array, compiled, grown
from betimes.plugins.inputs.encoder import WORD, Token, tokens_of, word_hash
from betimes.plugins.inputs.memory import CONTEXT, DISLIKED, FACT, LIKED, MEMORY, SLOTS, remember
from betimes.plugins.inputs.situations import HEADER
from betimes.policies.engagement.archive import from_array, to_array

# Minutes of drift from one decision to the next, so that a wrong date undoes no learning.
LONGEST_LEAP = 24 * 60
# What a decision for someone else adds to a user's lull. It is small, as answers may be under way, but not
# while there are only about so few answers in all that bad luck could explain them.
OTHERS_LULL, FEW_ANSWERS = 1 / 500, 10
MOST_FACTS, MOST_TRAITS = 4, 32  # of a user's latest facts: in memory, and as profile features


@compiled
def minute_of(at: float) -> int:
    return int(max(-2e9, min(at // 60, 2e9)))


@compiled
def situate(
    people: Array, memories: Array, users: Array, counts: Array, times: Array, flat: Array, advance: bool
) -> tuple[Array, Array, Array]:
    """Headers, padded candidates and memory for queries. With `advance` each takes a turn of its user."""
    headers, memory = np.empty(len(users), HEADER), np.empty((len(users), SLOTS), MEMORY)
    items, taken = np.zeros((len(users), counts.max()), np.int32), 0
    for b, user in enumerate(users):
        headers[b] = people[user]
        headers[b]["count"], headers[b]["minute"] = counts[b], minute_of(times[b])
        headers[b]["lull"] += people[0]["lull"]
        latest = people[0]["clock"]
        headers[b]["clock"] = (
            min(headers[b]["minute"], latest + LONGEST_LEAP) if latest else headers[b]["minute"]
        )
        if advance:
            if not people[user]["private"]:
                people[0]["clock"] = max(headers[b]["clock"], latest) if latest else headers[b]["clock"]
                people[0]["lull"] += OTHERS_LULL + 1 / (1 + (people[0]["count"] / FEW_ANSWERS) ** 2)
            people[user]["lull"] += 1
            people[user]["turn"] += 1
            people[user]["minute"], people[user]["clock"] = headers[b]["minute"], headers[b]["clock"]
        for m in range(SLOTS):
            memory[b, m] = memories[user, m]
        for k in range(counts[b]):
            items[b, k] = flat[taken + k]
        taken += counts[b]
    return headers, items, memory


@compiled
def remember_answers(
    people: Array,
    memories: Array,
    answered: Array,
    items: Array,
    rewards: Array,
    times: Array,
    average: float,
) -> None:
    users, entries = np.empty(len(answered), np.int32), np.empty(len(answered), MEMORY)
    for b, reward in enumerate(rewards):
        users[b] = answered[b]["user"]
        people[users[b]]["lull"] = 0
        if not answered[b]["private"]:
            people[0]["lull"], people[0]["count"] = 0, min(people[0]["count"] + 1, 2**30)
        entry = entries[b]
        entry["about"], entry["reward"] = items[b, 0], max(-1e38, min(reward, 1e38))
        entry["turn"], entry["minute"] = people[users[b]]["turn"], minute_of(times[b])
        entry["kind"] = LIKED if reward > average or (reward == average and reward > 0) else DISLIKED
    remember(memories, users, entries)


class People:
    """Users have row numbers, which are used again once freed. Row 0 stands for anyone unknown, and
    keeps the clock, the count of all answers, and the lull since the last.
    """

    def __init__(self) -> None:
        self.rows: dict[str, int] = {}
        self.parked: set[str] = set()
        self.headers = np.zeros(1, HEADER)
        self.memories = np.zeros((1, SLOTS), MEMORY)
        self.traits: dict[int, list[Token]] = {}  # from the profile, and from facts (which have the field 0)
        # The words of remembered contexts, for explanations. Replaced, never altered: choices refer to them.
        self.notes: dict[int, dict[int, str]] = {}
        self._free: list[int] = []

    @property
    def answers(self) -> int:
        return int(self.headers[0]["count"])

    def add(self, user: str) -> int:
        row = self.rows[user] = self._free.pop() if self._free else len(self.rows) + 1
        self.headers, self.memories = grown(self.headers, row + 1), grown(self.memories, row + 1)
        self.headers[row] = row, word_hash(user), 0, 0, 0, 0, 0.0, False
        return row

    def remove(self, user: str) -> None:
        row = self.rows.pop(user)
        self.headers[row], self.memories[row] = 0, 0
        self.parked.discard(user)
        self.traits.pop(row, None)
        self.notes.pop(row, None)
        self._free.append(row)

    def _set_traits(self, row: int, tokens: list[Token], *, facts: bool) -> None:
        tokens += [token for token in self.traits.pop(row, ()) if (token[0] == 0) != facts]
        if tokens:
            self.traits[row] = sorted(tokens)

    def describe(self, row: int, profile: Context) -> None:
        self._set_traits(row, tokens_of(profile, profile=True), facts=False)

    def _remember(self, row: int, abouts: Sequence[int], kind: int, minute: int) -> None:
        entries = np.array([(about, 0, self.headers[row]["turn"], minute, kind) for about in abouts], MEMORY)
        remember(self.memories, np.full(len(entries), row, np.int32), entries)

    def notice(self, row: int, context: Context, at: float) -> None:
        """Words and flags are remembered. Numbers, such as speed, matter only while they hold."""
        texts = [f"{key}={value}" for key, value in context.items() if isinstance(value, str | bool)]
        self._remember(row, list(map(word_hash, texts)), CONTEXT, minute_of(float(at)))
        notes = self.notes.get(row, {}) | {word_hash(text): text for text in texts}
        self.notes[row] = {
            about: notes[about] for about in self.memories[row]["about"].tolist() if about in notes
        }

    def know(self, row: int, facts: Sequence[Fact], rows: Sequence[int]) -> None:
        """Replace what is known of a user by these facts, which have these rows among the items."""
        words = [f"{fact.relation} {fact.value}" for fact in facts[-MOST_TRAITS:]]
        self._set_traits(row, [(0, word_hash(word), 0.0, WORD, True) for word in words], facts=True)
        others = self.memories[row][self.memories[row]["kind"] != FACT]
        self.memories[row] = 0
        self.memories[row, : len(others)] = others
        self._remember(row, rows[-MOST_FACTS:], FACT, 0)

    def _words(self, row: int) -> list[Any]:
        return [self.traits.get(row, []), list(self.notes.get(row, {}).values())]

    def _take_words(self, row: int, traits: list[Any], notes: list[str]) -> None:
        if traits:
            self.traits[row] = list(map(tuple, traits))
        if notes:
            self.notes[row] = {word_hash(text): text for text in notes}

    def record(self, row: int) -> State:
        return {
            "header": self.headers[row],
            "memory": self.memories[row],
            "words": to_array(self._words(row)),
        }

    def restore(self, row: int, record: State) -> None:
        self.headers[row], self.memories[row] = record["header"], record["memory"]
        self.headers[row]["user"] = row
        self._take_words(row, *from_array(record["words"]))

    def state(self) -> State:
        words = [[row, *self._words(row)] for row in sorted(self.traits.keys() | self.notes.keys())]
        end = len(self.rows) + len(self._free) + 1
        plain = to_array([self.rows, self._free, sorted(self.parked), words])
        return {"headers": self.headers[:end], "memories": self.memories[:end], "plain": plain}

    def load(self, state: State) -> None:
        self.headers, self.memories = state["headers"], state["memories"]
        self.rows, self._free, parked, words = from_array(state["plain"])
        self.parked = set(parked)
        for entry in words:
            self._take_words(*entry)
