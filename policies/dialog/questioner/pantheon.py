"""The twenty-questions benchmark: 100 people of Pantheon 1.0 (Yu et al. 2016), and 31 questions."""

import heapq
from collections.abc import Iterable, Mapping
from typing import Any

from betimes.plugins.contracts.dialog import Limit
from betimes.plugins.contracts.item import Item
from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.questioner.game import Deck

PEOPLE = 100
# Each attribute, with how many of its commonest values get a question.
ASKED = {"gender": 2, "continentname": 4, "countryname": 6, "domain": 6, "occupation": 8}
BORN_BEFORE = (1, 1500, 1800, 1900, 1950)
COLUMNS = ("name", "numlangs", "birthyear", *ASKED)


def famous_people(rows: Iterable[Mapping[str, Any]]) -> Deck:
    """The people with articles in the most languages. `rows` have the keys in COLUMNS."""
    people = heapq.nlargest(PEOPLE, rows, key=lambda row: int(row["numlangs"]))
    items = [Item(row["name"], attributes={k: row[k] for k in COLUMNS[2:] if k in row}) for row in people]
    ontology = Ontology.of(items)
    questions = [
        Limit(slot, (value,)) for slot, count in ASKED.items() for value in ontology.values[slot][:count]
    ]
    years = ontology.values["birthyear"]
    questions += [Limit("birthyear", tuple(y for y in years if int(y) < limit)) for limit in BORN_BEFORE]
    return Deck(ontology.domain(items), questions)
