"""What a catalog lets people ask for (slots and their values) and ask about (fields)."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from betimes.plugins.contracts.dialog import Domain
from betimes.plugins.contracts.item import Item, Scalar

KEYWORD = "keyword"
MOST_SLOTS = 4
MOST_DETAILS = 6
# Attributes that tell of one item and describe no kind of item, however few items the catalog has.
_DETAIL = re.compile(r"addr|street|phone|post_?code|zip|web|url|mail|descr|note|location|hours|(^|_)id$")
_PRICE = re.compile(r"price|cost")
_PRICE_WORDS = {
    **dict.fromkeys(("free",), 0.0),
    **dict.fromkeys(("cheap", "inexpensive", "budget", "low"), 1.0),
    **dict.fromkeys(("moderate", "medium", "mid", "mid range"), 2.0),
    **dict.fromkeys(("expensive", "high", "upscale"), 3.0),
    **dict.fromkeys(("very expensive", "luxury"), 4.0),
}


def spoken(value: Scalar) -> str:
    """A value as the index and the belief hold it."""
    if isinstance(value, bool):
        return "yes" if value else "no"
    return f"{value:g}" if isinstance(value, float) else str(value).replace("_", " ").strip().lower()


def traits(item: Item) -> Iterator[tuple[str, str]]:
    """An item's (slot, value) pairs. A text attribute may hold several values, as "thai;noodle"."""
    if item.category:
        yield "category", spoken(item.category)
    for slot, value in item.attributes.items():
        if not _DETAIL.search(slot.lower()):
            yield from ((slot, part.strip()) for part in spoken(value).split(";") if part.strip())
    yield from ((KEYWORD, spoken(keyword)) for keyword in item.keywords)


def price_level(value: str) -> float | None:
    """A number that orders prices written as words, as "$$" or as amounts."""
    if amount := re.search(r"\d+(\.\d+)?", value):
        return float(amount[0])
    return float(len(value)) if re.fullmatch(r"[$€£]+", value) else _PRICE_WORDS.get(value.replace("-", " "))


def price_slot(values: Mapping[str, object]) -> str | None:
    return next((slot for slot in values if _PRICE.search(slot.lower())), None)


@dataclass(frozen=True)
class Ontology:
    values: Mapping[str, Sequence[str]]  # slot -> its values, commonest first; the better slots come first
    slots: tuple[str, ...]  # those worth asking about
    fields: tuple[str, ...]  # the slots, then details such as the address

    @classmethod
    def of(cls, items: Sequence[Item]) -> "Ontology":
        counts: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for item in items:
            for slot, value in traits(item):
                counts[slot][value] += 1
        order = sorted(counts, key=lambda slot: (slot == KEYWORD, -counts[slot].total(), slot))
        askable = [slot for slot in order if slot != KEYWORD and _sorts(counts[slot], len(items))]
        slots = tuple(askable[:MOST_SLOTS] or [slot for slot in order if slot == KEYWORD])
        told = Counter(name for item in items for name in item.attributes if name not in slots)
        details = sorted(told, key=lambda name: (-told[name], name))[:MOST_DETAILS]
        values = {slot: [value for value, _ in counts[slot].most_common()] for slot in order}
        return cls(values, slots, (*slots, *details))

    def domain(self, items: Sequence[Item]) -> Domain:
        index: dict[str, dict[str, int]] = {slot: {} for slot in self.slots}
        for position, item in enumerate(items):
            for slot, value in traits(item):
                having = index.setdefault(slot, {})
                having[value] = having.get(value, 0) | 1 << position
        return Domain(items, index, self.slots, self.fields)


def _sorts(counts: Counter[str], items: int) -> bool:
    """Whether an attribute sorts a fair part of the catalog into a few kinds that have names."""
    named = any(re.search(r"[^\d\s.,-]", value) for value in counts)
    return named and 2 <= len(counts) <= max(12, counts.total() // 2) and counts.total() >= items / 5
