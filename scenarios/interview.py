"""Newcomers who say "help me choose" on arriving, and answer the real conversation's questions."""

import heapq
from collections.abc import Iterator

from betimes.agent.conversation.notes import Notes
from betimes.agent.conversation.turn import Policies, Turn
from betimes.plugins.contracts.dialog import Message
from betimes.plugins.contracts.events import Event
from betimes.plugins.geometry import metres
from betimes.policies.dialog.manager.rules import RuleManager
from betimes.policies.dialog.ontology import Ontology, traits
from betimes.policies.dialog.questioner.game import UNKNOWN_SHARE
from betimes.policies.dialog.questioner.greedy import InformationGain
from betimes.policies.dialog.reader import Reader
from betimes.scenarios.city import City
from betimes.scenarios.crowd import stream
from betimes.scenarios.people import People, Person

NEARBY = 60  # the places that the questions are about
WHIM = 0.25  # noise in an answer, in standard deviations of appeal


class Interviews:
    """A person says yes if the town's places of that kind appeal to them more than the average place."""

    def __init__(self, city: City, people: People, questions: int, seed: int) -> None:
        self.places, self.people, self.random = city.places, people, stream(seed, "interviews")
        self.items = [place.item for place in city.places]
        self.traits = [set(traits(item)) for item in self.items]
        self.policies = Policies(Reader(Ontology.of(self.items)), RuleManager(), InformationGain(), questions)
        self.met: set[str] = set()

    def meet(self, person: Person, lat: float, lon: float, at: float) -> Iterator[Event]:
        """What a first meeting teaches. The closing offer goes unanswered, so only the answers count."""
        if person.id in self.met:
            return
        self.met.add(person.id)
        nearby = heapq.nsmallest(NEARBY, self.items, key=lambda i: metres(lat, lon, i.lat or 0, i.lon or 0))
        appeal = self.people.appeal(person, self.places, at)
        notes, text = Notes([item.id for item in nearby]), "help me choose"
        while True:
            turn = Turn(person.id, notes, nearby, {}, self.policies)
            turn.respond(Message(text))
            yield from turn.events
            if not notes.quiz:
                return
            slot, (value,), _ = notes.quiz.questions[notes.quiz.waiting]
            liking = appeal[[(slot, value) in own for own in self.traits]].mean() - appeal.mean()
            text = "yes" if liking > self.random.normal(0, WHIM) else "no"
            if self.random.random() < UNKNOWN_SHARE:
                text = "not sure"
