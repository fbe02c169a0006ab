"""One turn of a conversation. Like the engine, it has no clock and does no I/O."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from betimes.agent.conversation import lessons, phrasing
from betimes.agent.conversation.notes import Notes, Quiz
from betimes.agent.conversation.phrasing import CHOOSE, ON_OFFER, Button, Saying
from betimes.plugins.contracts.dialog import Belief, Manager, Message, Move, Questioner
from betimes.plugins.contracts.events import Event, Outcome
from betimes.plugins.contracts.item import Item
from betimes.policies.dialog.english import verdict
from betimes.policies.dialog.ontology import KEYWORD, price_slot
from betimes.policies.dialog.questioner.board import MOST_QUESTIONS, facts_of, questions_of
from betimes.policies.dialog.reader import Reader
from betimes.policies.dialog.tracker import Kind, UserAct, hear, impose, make

WISHES = {"inform", "exclude", "alternative", "cheaper", "dearer", "closer"}
ANSWERED = 0.5  # the least confidence in a yes or no that ends a conversation
CLEAR_YES = 0.7  # and in a yes that comes with a question


class Policies(NamedTuple):
    reader: Reader
    manager: Manager
    questioner: Questioner
    questions: int  # the most that "help me choose" asks


class Reply(NamedTuple):
    text: str  # off the task, only the way back to it
    buttons: Sequence[Button]
    item: str | None
    outcome: Outcome | None
    on_task: bool


class Turn:
    """Answers one message. It brings `notes` up to date, and leaves what was learned in `events`."""

    def __init__(
        self, user: str, notes: Notes, items: Sequence[Item], metres: Mapping[str, float], policies: Policies
    ) -> None:
        self.user, self.notes, self.metres, self.policies = user, notes, metres, policies
        self.belief = notes.recall(policies.reader.ontology.domain(items))
        if notes.suggested and not notes.belief:
            self.belief.offered, self.belief.moves = 0, [Move("offer")]
        self.events: list[Event] = []
        self.outcome: Outcome | None = None

    @property
    def item(self) -> Item | None:
        return None if self.belief.offered is None else self.belief.domain.items[self.belief.offered]

    @property
    def last(self) -> Move:
        return self.belief.moves[-1] if self.belief.moves else Move("bye")

    def respond(self, message: Message) -> Reply:
        asked = self.last.slot if self.last.act in ("request", "select") and not self.notes.quiz else None
        saying = self._react(message, self.policies.reader.read(message, [asked] if asked else []))
        self.notes.keep(self.belief)
        item = self.item.id if self.item else None
        return Reply(*(saying or self._way_back()), item, self.outcome, on_task=saying is not None)

    def _react(self, message: Message, acts: list[UserAct]) -> Saying | None:
        heard = {act.kind: act.confidence for act in sorted(acts, key=lambda act: act.confidence)}
        if quiz := self.notes.quiz:
            if _answers(quiz, acts):
                quiz.replies.append((quiz.waiting, _yes_or_no(message, heard)))
                return self._quiz(quiz)
            self.notes.quiz = None
        if not acts:
            return None
        if not self.belief.domain.items:
            return Saying("I know of nothing near you to suggest just now.")
        if "restart" in heard:
            self.belief = Belief(self.belief.domain)
        if "unsure" in heard and not WISHES & heard.keys():
            return self._begin_quiz()
        if WISHES & heard.keys() or "restart" in heard or (self.last.act == "confirm" and "bye" not in heard):
            return self._search(acts)
        if self.item is None:
            return (
                self._search(acts) if heard.keys() & {"request", "affirm"} else Saying("All right. Any time.")
            )
        return self._discuss(self.item, acts, heard)

    def _discuss(self, item: Item, acts: Sequence[UserAct], heard: Mapping[Kind, float]) -> Saying:
        """The user has asked about, taken or turned down the item on the table."""
        fields = [act.slot for act in acts if act.kind == "request"]
        told = phrasing.facts(item, self.metres.get(item.id), fields)
        yes, no = heard.get("affirm", 0.0), heard.get("deny", 0.0)
        taken = item.id in self.notes.settled
        if yes > max(no, CLEAR_YES if fields else ANSWERED):
            self._settle(item, "accepted")
            self.outcome = "accepted"
            return Saying(f"Enjoy {phrasing.name(item)}!").after(told)
        if fields:
            return Saying(told, () if taken else ON_OFFER)
        if taken:
            return Saying("Any time.")
        if no > max(yes, ANSWERED):
            self._settle(item, "refused")
            self.belief.declined |= 1 << (self.belief.offered or 0)
            self.outcome, self.belief.offered = "refused", None
            return Saying("All right, another time.")
        if "bye" in heard:
            return Saying(f"Any time. Let me know if you go to {phrasing.name(item)}.", ON_OFFER)
        return self._way_back()

    def _search(self, acts: Sequence[UserAct]) -> Saying:
        """The user has said what they want, and the manager moves."""
        belief, kinds = self.belief, {act.kind for act in acts}
        before = _snapshot(belief)
        hear(belief, acts)
        known = lessons.firm_wishes(before)
        self.events += lessons.tastes(self.user, [w for w in lessons.firm_wishes(belief) if w not in known])
        if kinds & {"cheaper", "dearer"} and not price_slot(belief.domain.index):
            return self._way_back().after("I don't know the prices here.")
        if "closer" in kinds and not self._decline_farther():
            return self._way_back().after("I know of nothing closer that fits.")
        torn = next((slot for slot in belief.goals if slot != KEYWORD and _torn(belief, slot)), None)
        move = Move("select", torn) if torn else self.policies.manager.choose([belief])[0]
        if move.act in ("offer", "bye"):  # a wish is never answered with a goodbye
            return self._offer(before, kinds)
        make(belief, move)
        return phrasing.query(move, belief)

    def _offer(self, before: Belief, kinds: set[Kind]) -> Saying:
        belief, shown, opening = self.belief, self.item, ""
        if not belief.matches():
            comparison = next((kind for kind in ("cheaper", "dearer") if kind in kinds), None)
            opening = (
                f"I know of nothing {comparison} nearby that fits."
                if comparison
                else (
                    f"Nothing nearby fits: {phrasing.wishes([c for c in belief.constraints() if c.values])}."
                )
            )
            # The newest wishes count for most, so first the older ones give way, and only then they.
            belief.goals = {slot: v for slot, v in belief.goals.items() if v != before.goals.get(slot)}
            belief.limits = [limit for limit in belief.limits if limit not in before.limits]
            if not belief.matches() or not belief.constraints():
                belief.goals, belief.limits = before.goals, before.limits
                if shown or not belief.matches():
                    return self._way_back().after(opening)
        fields = list(belief.requested)
        make(belief, Move("offer", fields=(*belief.domain.slots, *fields)))
        item = belief.domain.items[belief.offered or 0]
        if shown and shown is not item:
            if "alternative" in kinds or (self.notes.open and shown.id == self.notes.suggested):
                self._settle(shown, "refused")
        elif shown and not opening:
            opening = "Nothing else nearby fits." if "alternative" in kinds else "This one fits that too."
        metres = self.metres.get(item.id)
        saying = phrasing.offer(item, metres, belief).after(opening)
        return saying._replace(text=f"{saying.text} {phrasing.facts(item, metres, fields)}".strip())

    def _decline_farther(self) -> bool:
        belief, far = self.belief, float("inf")
        distances = [self.metres.get(item.id, far) for item in belief.domain.items]
        choices = belief.matches() & ~belief.declined
        nearest = min((m for position, m in enumerate(distances) if choices >> position & 1), default=far)
        if nearest >= (far if belief.offered is None else distances[belief.offered]):
            return False
        belief.declined |= sum(1 << position for position, metres in enumerate(distances) if metres > nearest)
        return True

    def _begin_quiz(self) -> Saying:
        belief, domain = self.belief, self.belief.domain
        if (belief.matches() & ~belief.declined).bit_count() < 2:  # nothing is left to choose between
            belief.goals, belief.limits = {}, []
        choices = belief.matches() & ~belief.declined or domain.everything
        positions = [position for position in range(len(domain.items)) if choices >> position & 1]
        among = self.policies.reader.ontology.domain([domain.items[position] for position in positions])
        return self._quiz(Quiz(positions, questions_of(among, MOST_QUESTIONS)))

    def _quiz(self, quiz: Quiz) -> Saying:
        belief, waiting = self.belief, None
        before = _snapshot(belief)
        if quiz.questions:
            facts = facts_of(belief.domain, quiz.questions)[quiz.items]
            verdicts, waiting = self.policies.questioner.ask(facts, quiz.replies)
            if verdicts and verdicts[-1] != "unknown":
                wish = quiz.questions[quiz.waiting]._replace(wanted=verdicts[-1] == "yes")
                impose(belief, wish)
                self.events += lessons.tastes(self.user, [wish])
        if waiting is None or len(quiz.replies) >= self.policies.questions:
            self.notes.quiz = None
            return self._offer(before, set())
        self.notes.quiz, quiz.waiting = quiz, waiting
        return phrasing.question(quiz.questions[waiting])

    def _way_back(self) -> Saying:
        if self.last.slot and (self.last.act == "request" or self.belief.goals.get(self.last.slot)):
            return phrasing.query(self.last, self.belief)
        if self.item is None:
            return Saying("Tell me what you are looking for, or I can help you choose.", CHOOSE)
        if self.item.id in self.notes.settled:
            return Saying("")
        return Saying(f"Would you like {phrasing.name(self.item)}?", ON_OFFER)

    def _settle(self, item: Item, outcome: Outcome) -> None:
        self.events += lessons.settle(self.user, self.notes, item.id, outcome)


def _snapshot(belief: Belief) -> Belief:
    return replace(belief, goals=dict(belief.goals), limits=list(belief.limits))


def _torn(belief: Belief, slot: str) -> bool:
    """Whether the user has just named two values at once, as in "cheap and expensive"."""
    chances = [chance for _, chance in belief.ranked(slot)]
    return len(chances) > 1 and chances[0] == chances[1] and Move("select", slot) not in belief.moves[-1:]


def _answers(quiz: Quiz, acts: Sequence[UserAct]) -> bool:
    """Whether the user has kept to the question, rather than changed the subject or left."""
    asked = quiz.questions[quiz.waiting]
    kinds = {act.kind for act in acts if act.value not in asked.values}
    return kinds != {"bye"} and kinds <= {"affirm", "deny", "unsure", "bye"}


def _yes_or_no(message: Message, heard: Mapping[Kind, float]) -> str:
    """The words for the questioner to read. An NLU's verdict, or naming the value, stands in for them."""
    if not heard and (verdict(message.text) == "unknown" or len(message.text.split()) > 3):
        # A network would make a yes or a no of any stray remark, and the bandit would learn it.
        return "not sure"
    if "exclude" in heard or (message.intent and heard.get("deny", 0) > heard.get("affirm", 0)):
        return "no"
    return "yes" if "inform" in heard or (message.intent and "affirm" in heard) else message.text
