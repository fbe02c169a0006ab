"""A conversation's replies in words. They are plain text, and state only what the catalog holds."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from betimes.agent.wording import distance_in_words
from betimes.plugins.contracts.dialog import ANY, Belief, Limit, Move
from betimes.plugins.contracts.item import Item
from betimes.policies.dialog.ontology import KEYWORD, spoken, traits


class Button(NamedTuple):
    title: str
    payload: str  # plain words, to be sent back as the user's text


YES_NO = (Button("Yes", "yes"), Button("No", "no"))
YES_NO_UNSURE = (*YES_NO, Button("Not sure", "not sure"))
ON_OFFER = (
    Button("Yes, please", "yes please"),
    Button("Something else", "something else"),
    Button("No, thanks", "no thanks"),
)
CHOOSE = (Button("Help me choose", "help me choose"),)
MOST_CHOICES = 4
NAMES = {"wheelchair": "wheelchair access"}  # OpenStreetMap's tags that do not read as English


class Saying(NamedTuple):
    text: str
    buttons: Sequence[Button] = ()

    def after(self, opening: str) -> "Saying":
        return self._replace(text=f"{opening} {self.text}".strip())


def name(item: Item) -> str:
    return item.name or item.id


def label(slot: str, value: str) -> str:
    """A value so that it makes sense without its slot."""
    if value == ANY:
        return f"any {spoken(slot)}"
    if value in ("yes", "no"):
        return spoken(slot) if value == "yes" else f"no {spoken(slot)}"
    return f"{spoken(slot)} {value}" if value[:1].isdigit() else value


def listing(parts: Iterable[str], joint: str = "and") -> str:
    *rest, last = parts
    return f"{', '.join(rest)} {joint} {last}" if rest else last


def wishes(limits: Sequence[Limit]) -> str:
    def wish(limit: Limit) -> str:
        values = listing([label(limit.slot, value) for value in limit.values[:MOST_CHOICES]], "or")
        return values if limit.wanted else f"not {values}"

    return ", ".join(map(wish, limits))


def offer(item: Item, metres: float | None, belief: Belief) -> Saying:
    """Introduce an item by its slots, and by those of its keywords that the user spoke of."""
    wanted = {value for limit in belief.constraints() if limit.wanted for value in limit.values}
    shown = [pair for pair in traits(item) if pair[0] != KEYWORD and pair[0] in belief.domain.slots]
    shown += [pair for pair in traits(item) if pair[1] in wanted]
    shown += [(KEYWORD, spoken(keyword)) for keyword in item.keywords[: max(0, 3 - len(set(shown)))]]
    parts = [
        *dict.fromkeys(label(*pair) for pair in shown if pair[1]),
        *([] if metres is None else [f"{distance_in_words(metres)} away"]),
    ]
    aside = f" ({', '.join(parts)})" if parts else ""
    return Saying(f"How about {name(item)}{aside}?", ON_OFFER)


def facts(item: Item, metres: float | None, fields: Sequence[str]) -> str:
    known = {"category": item.category, KEYWORD: ", ".join(item.keywords), "hours": item.opening_hours}
    known |= {key: spoken(v) if isinstance(v, bool) else str(v) for key, v in item.attributes.items()}
    known["distance"] = None if metres is None else distance_in_words(metres)
    if metres is None and item.lat is not None and "distance" in fields:
        known["position"] = f"{item.lat:.5f}, {item.lon:.5f}"
        fields = [*fields, "position"]
    told = [f"{spoken(field).capitalize()}: {known[field]}." for field in fields if known.get(field)]
    missing = [spoken(field) for field in fields if not known.get(field)]
    if told and {"address", "distance"}.issuperset(missing):  # either one answers "where is it?"
        missing = []
    sentences = [f"About {name(item)}.", *told] if told else []
    if missing:
        sentences.append(f"I don't have the {listing(missing, 'or')} of {name(item)}.")
    return " ".join(sentences)


def question(limit: Limit) -> Saying:
    slot, (value,), _ = limit
    if slot == KEYWORD:
        text = f'Does "{value}" appeal to you?'
    elif slot == "category":
        text = f"Would you like {'an' if value[0] in 'aeiou' else 'a'} {value}?"
    else:
        name = NAMES.get(slot) or spoken(slot)
        text = f"Do you want {name}?" if value == "yes" else f"Should the {name} be {value}?"
    return Saying(text, YES_NO_UNSURE)


def query(move: Move, belief: Belief) -> Saying:
    """A request, a confirmation or a selection."""
    slot = move.slot or ""
    likeliest = [label(slot, value) for value, _ in belief.ranked(slot)[:2]]
    if move.act == "confirm":
        return Saying(f"Did you mean {likeliest[0]}?", YES_NO)
    if move.act == "select":
        return Saying(f"Which would you like, {listing(likeliest, 'or')}?", _choices(likeliest))
    matches, having = belief.matches(), belief.domain.index.get(slot, {})
    counts = {value: count for value in having if (count := (having[value] & matches).bit_count())}
    commonest = [label(slot, value) for value in sorted(counts, key=counts.__getitem__, reverse=True)]
    buttons = (*_choices(commonest[:MOST_CHOICES]), Button("No preference", "no preference"))
    return Saying(f"Do you have a {spoken(slot)} in mind?", buttons)


def _choices(labels: Sequence[str]) -> list[Button]:
    # A payload that began with the catalog's text could be taken for a command, as Rasa takes "/restart".
    return [Button(text.capitalize(), f"I'd like {text}") for text in labels]
