"""From a message to user acts: by the catalog's own words, a little English, and an NLU's findings."""

import difflib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from betimes.plugins.contracts.dialog import ANY, Message
from betimes.policies.dialog import english
from betimes.policies.dialog.english import words
from betimes.policies.dialog.ontology import KEYWORD, Ontology, spoken
from betimes.policies.dialog.tracker import Kind, UserAct

LONGEST_VALUE = 5  # words
MISSPELT = 0.8  # the confidence in a value that was nearly spelt
UNLISTED = 0.6  # and in one that the catalog lacks
INTENTS: dict[str, UserAct] = {
    "affirm": UserAct("affirm"),
    "accept": UserAct("affirm"),
    "deny": UserAct("deny"),
    "refuse": UserAct("deny"),
    "alternative": UserAct("alternative"),
    "cheaper": UserAct("cheaper"),
    "help_me_choose": UserAct("unsure"),
    "where": UserAct("request", "distance"),
    "goodbye": UserAct("bye"),
}
# These are taken out of a clause once found, lest "less expensive" be read as "expensive".
_COMPARISONS: dict[Kind, re.Pattern[str]] = {
    "cheaper": english.CHEAPER,
    "dearer": english.DEARER,
    "closer": english.CLOSER,
    "alternative": english.ALTERNATIVE,
    "restart": english.RESTART,
    "unsure": english.HELP,
}


def _key(tokens: Sequence[str]) -> str:
    """The same for "sea food" and "seafood", "noodles" and "noodle", "cheaply" and "cheap"."""
    return re.sub(r"(?<=...)(ly|s)$", "", "".join(tokens))


class Reader:
    def __init__(self, ontology: Ontology) -> None:
        self.ontology = ontology
        self.phrases: dict[str, tuple[str, str]] = {}
        for slot, values in ontology.values.items():
            for value in values:
                # A flag such as outdoor_seating is asked for by its name.
                tokens = words(slot if value == "yes" else value)
                if not english.FILLER.issuperset(tokens) and not "".join(tokens).isdigit():
                    self.phrases.setdefault(_key(tokens), (slot, value))
        for row in english.SYNONYMS:
            keys = [_key(words(phrase)) for phrase in row.split(",")]
            if known := next((self.phrases[key] for key in keys if key in self.phrases), None):
                self.phrases = dict.fromkeys(keys, known) | self.phrases
        self.by_initial: defaultdict[str, list[str]] = defaultdict(list)
        for key, (slot, _) in self.phrases.items():
            if slot != KEYWORD:  # among thousands of keywords, nearly every word is close to one
                self.by_initial[key[0]].append(key)
        self.names = {
            name: english.attribute_pattern(name)
            for name in (*ontology.fields, "address", "phone", "distance", "hours")
        }

    def read(self, message: Message, asked: Sequence[str] = ()) -> list[UserAct]:
        """`asked` are the slots that the system has just asked about. An NLU's confidences come first."""
        found = [act for clause in english.CLAUSE.split(message.text) for act in self._clause(clause, asked)]
        acts = {act[:3]: act for act in found}
        for act in self._understood(message, asked):
            if ("exclude", act.slot, act.value) not in acts:
                acts[act[:3]] = act
        if not acts and (sought := english.SOUGHT.search(" ".join(words(message.text)))):
            word = sought[1] or sought[2]
            return [] if word in english.FILLER else [UserAct("inform", KEYWORD, word, UNLISTED)]
        valued = {act.slot for act in acts.values() if act.kind in ("inform", "exclude") and act.value != ANY}
        spoken_of = {act.slot for act in acts.values() if act.kind == "inform"}
        return [
            act
            for act in acts.values()
            if not (act.value == ANY and act.slot in valued)
            and not (act.kind == "request" and act.slot in spoken_of)
        ]

    def _understood(self, message: Message, asked: Sequence[str]) -> Iterator[UserAct]:
        intent = (message.intent or "").removeprefix("betimes_")
        if intent in INTENTS:
            yield INTENTS[intent]._replace(confidence=message.confidence)
        elif intent == "dont_care":
            yield from (UserAct("inform", slot, ANY, message.confidence) for slot in asked)
        for name, value, confidence in message.entities:
            known = self.phrases.get(_key(words(value)))
            if name in self.ontology.values and not (known and known[0] == name):
                known = name, spoken(value)
            if known and known[1]:
                yield UserAct("inform", *known, confidence)

    def _clause(self, clause: str, asked: Sequence[str]) -> Iterator[UserAct]:
        said = " ".join(words(clause))
        for kind, pattern in _COMPARISONS.items():
            said, count = pattern.subn("_", said)
            if count:
                yield UserAct(kind)
        values, said = self._values(re.sub(r"\bhow (expensive|cheap)\b", "how much", said).split())
        if english.CHECKING.search(said):
            values = [UserAct("request", act.slot) for act in values]
        yield from values
        named = [name for name, pattern in self.names.items() if pattern.search(said)]
        slots = [name for name in named if name in self.ontology.slots]
        any_of = [slot for slot in slots if english.any_of(self.names[slot], said)]
        shrugs = english.INDIFFERENT.search(said) or english.UNSURE.search(said)
        if shrugs or any_of or (english.ANY_ONE.search(said) and not values):
            meant = any_of or (slots if shrugs else []) or ([] if values else asked)
            yield from (UserAct("inform", slot, ANY) for slot in meant)
        for name in named:
            # A slot is also named in wishes ("cheap food"), whereas a detail is only ever asked for.
            if (
                name not in slots
                or english.ASKING.search(said)
                or english.nothing_but(self.names[name], said)
            ):
                yield UserAct("request", name)
        if english.nothing_but(english.UNSURE, said.replace("can not", "not")) and not asked:
            yield UserAct("unsure")
        elif english.nothing_but(english.REFUSAL, said):
            yield UserAct("deny")
            yield from (UserAct("inform", slot, ANY) for slot in asked if not english.BYE.search(said))
        elif english.agrees(said) and not english.CHECKING.search(said):
            yield UserAct("affirm", confidence=0.6 if english.NOD.search(said) else 1.0)
        if english.BYE.search(said):
            yield UserAct("bye")

    def _values(self, tokens: list[str]) -> tuple[list[UserAct], str]:
        """The catalog's values among the tokens, longest first, and the words that are left."""
        acts: list[UserAct] = []
        rest: list[str] = []
        start = 0
        while start < len(tokens):
            length, key, confidence = self._value_at(tokens[start : start + LONGEST_VALUE])
            if key is None:
                rest.append(tokens[start])
            else:
                listed = bool(acts) and acts[-1].kind == "exclude" and rest[-1:] in (["or"], ["nor"])
                negated = listed or english.NEGATION.search(" ".join(rest[-8:]))
                acts.append(UserAct("exclude" if negated else "inform", *self.phrases[key], confidence))
                rest.append("_")
            start += length
        return acts, " ".join(rest)

    def _value_at(self, tokens: list[str]) -> tuple[int, str | None, float]:
        for length in range(len(tokens), 0, -1):
            if _key(tokens[:length]) in self.phrases and not english.FILLER.issuperset(tokens[:length]):
                return length, _key(tokens[:length]), 1.0
        word = tokens[0]
        if 5 < len(word) < 30 and word not in english.FILLER:
            for close in difflib.get_close_matches(word, self.by_initial.get(word[0], ()), 1, cutoff=0.84):
                return 1, close, MISSPELT
        return 1, None, 0.0
