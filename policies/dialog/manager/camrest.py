"""The Cambridge restaurants and the CamRest676 dialogs (Wen et al. 2017), as items and as a corpus."""

import gzip
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from betimes.plugins.contracts.dialog import ANY, Move
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError
from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.tracker import UserAct

Transcript = list[tuple[list[UserAct], Move]]  # what the user said in each turn, and the move that followed
_COLUMNS = ("food", "pricerange", "area", "address", "phone", "postcode")


def read_json(folder: Path, name: str) -> Any:
    """One of the data set's files, gzipped or not, less the comment lines that open it."""
    path = next(folder.glob(f"{name}*"), None)
    if path is None:
        raise InputError(f"{folder} has no {name}.")
    try:
        with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
            return json.loads("".join(line for line in lines if not line.startswith("#")))
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot read {path}: {error}") from error


def restaurants(folder: Path) -> list[Item]:
    return [
        Item(row["id"], row["name"], attributes={name: row[name] for name in _COLUMNS if row.get(name)})
        for row in read_json(folder, "CamRest.json")
    ]


def transcripts(folder: Path, items: Sequence[Item]) -> list[Transcript]:
    ontology = Ontology.of(items)
    return [list(_turns(dialog["dial"], items, ontology)) for dialog in read_json(folder, "CamRest676.json")]


def _turns(
    turns: Sequence[Any], items: Sequence[Item], ontology: Ontology
) -> Iterator[tuple[list[UserAct], Move]]:
    """The corpus labels the user's goal and the wizard's questions. The rest is read off the text."""
    goal: dict[str, str] = {}
    for turn in turns:
        acts = []
        for label in turn["usr"]["slu"]:
            slot, value = label["slots"][0]
            if label["act"] == "request" and value in ontology.fields:
                acts.append(UserAct("request", value))
            elif slot in ontology.slots and goal.get(slot) != value:
                goal[slot] = value
                acts.append(UserAct("inform", slot, ANY if value == "dontcare" else value))
        if turn is turns[-1] and not acts:
            yield [UserAct("bye")], Move("bye")
            return
        words = turn["sys"]["sent"].lower()
        asked = [slot for slot in turn["sys"]["DA"] if slot in ontology.slots and slot not in goal]
        named = {
            name for item in items for name, value in item.attributes.items() if str(value).lower() in words
        }
        named |= {act.slot for act in acts if act.kind == "request"}
        yield acts, Move("request", asked[0]) if asked else Move("offer", fields=tuple(sorted(named)))
