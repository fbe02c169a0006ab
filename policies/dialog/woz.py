"""The text tracker's joint goal accuracy on WOZ 2.0 (Mrksic et al. 2017)."""

from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from betimes.plugins.contracts.dialog import ANY, Belief, Message
from betimes.policies.dialog.manager.camrest import read_json
from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.reader import Reader
from betimes.policies.dialog.tracker import hear

SLOTS = ("food", "price range", "area")


class Tracked(NamedTuple):
    """The user's whole goal after one turn."""

    text: str
    found: dict[str, str]
    labelled: dict[str, str]


def track(folder: Path, split: str) -> Iterator[Tracked]:
    """The tracker gets the ontology, the user's words and the slots that the system asked about."""
    informable = read_json(folder, "ontology_dstc2_en.json")["informable"]
    ontology = Ontology({slot: informable[slot] for slot in SLOTS}, SLOTS, SLOTS)
    reader = Reader(ontology)
    for dialog in read_json(folder, f"woz_{split}_en.json"):
        belief = Belief(ontology.domain([]))
        for turn in dialog["dialogue"]:
            asked = [slot for slot in turn["system_acts"] if slot in SLOTS]
            hear(belief, reader.read(Message(turn["transcript"]), asked))
            found = {slot: belief.ranked(slot)[0][0] for slot in SLOTS if belief.ranked(slot)}
            goal = (entry["slots"][0] for entry in turn["belief_state"] if entry["act"] == "inform")
            yield Tracked(turn["transcript"], found, {s: ANY if v == "dontcare" else v for s, v in goal})
