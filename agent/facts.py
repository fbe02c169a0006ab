"""Outside knowledge: rows of subject, relation and value."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from betimes.agent.formats import cells
from betimes.agent.formats.table import read_table
from betimes.agent.parsing import parse_context, parse_each
from betimes.agent.values import name
from betimes.plugins.contracts.learner import Fact
from betimes.plugins.errors import InputError

HEADINGS = {"subject": ["id", "entity"], "relation": ["predicate", "property"], "value": ["object"]}

Facts = str | Path | Iterable[Any] | None


def _fact(entry: Any) -> Fact:
    parts = [entry.get(key) for key in Fact._fields] if isinstance(entry, Mapping) else entry
    if not isinstance(parts, list | tuple) or len(parts) != 3 or parts[2] is None:
        raise InputError("A fact has a subject, a relation and a value.")
    value = parse_context({"value": parts[2]}, "fact")["value"]
    return Fact(name(parts[0], "subject"), name(parts[1], "relation"), value)


def load_facts(source: Facts) -> list[Fact]:
    """From a table file, or from triples or mappings."""
    if not isinstance(source, str | Path):
        return parse_each(_fact, source or (), "Fact")
    facts = []
    for line, row in read_table(source, HEADINGS, required=Fact._fields, names=Fact._fields):
        try:
            value = cells.scalar(row["value"]) if isinstance(row["value"], str) else row["value"]
            facts.append(_fact((cells.text(row["subject"]), cells.text(row["relation"]), value)))
        except InputError as error:
            raise InputError(f"{source}, line {line}: {error}") from None
    return facts
