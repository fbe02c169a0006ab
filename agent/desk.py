"""From occasions to decisions, and from decisions to settlements.

Choices wait in a batch for as long as nothing depends on them. Whatever might, calls `choose` first, so a
batch gives the same result as its events one by one.
"""

from hashlib import blake2b

from betimes.agent.catalog import Catalog, distance
from betimes.agent.changes import Step
from betimes.agent.decision import Decision, Mode
from betimes.agent.guarding import Guards
from betimes.agent.journal import Journal
from betimes.agent.ledger import Ledger, Suggestion
from betimes.agent.settings import Settings
from betimes.agent.situation import FRESH_SECONDS, full_context, standing_context, zone_of
from betimes.agent.users import User
from betimes.agent.wording import Wording
from betimes.plugins.contracts.act import Act, Cause, Settlement
from betimes.plugins.contracts.events import Outcome, Request
from betimes.plugins.contracts.guard import Occasion
from betimes.plugins.contracts.item import Context, Item
from betimes.plugins.contracts.learner import Answer, Query
from betimes.plugins.geometry import METRES_A_DEGREE, metres

# A named tuple's own constructor is a Python function, and costs twice as much.
_new = tuple.__new__


class Desk:
    """Where suggestions are opened and settled. Results go to `step`, which the engine replaces each time."""

    def __init__(
        self,
        settings: Settings,
        catalog: Catalog,
        guards: Guards,
        journal: Journal,
        ledger: Ledger,
        prefix: str,
    ) -> None:
        self._settings, self._catalog, self._guards = settings, catalog, guards
        self._journal, self._ledger, self._prefix = journal, ledger, prefix
        self._wording = Wording(settings.wording, settings.language)
        self._zone = settings.zone
        self._rewards: dict[str, float] = settings.rewards.model_dump()
        self._withholding = settings.shadow or settings.holdout > 0
        self._plain = not guards.any and not self._withholding
        self._max_open = settings.answers.max_open_requests
        self.window = settings.answers.window_minutes * 60
        self.number, self.stride = 0, 1
        self.step = Step()
        self.position = 0  # of the event at hand, in its batch
        self.now: float | None = None
        self.changed: dict[str, User] = {}
        self._waiting: list[tuple[Decision, User, Occasion | None]] = []
        self.busy: set[str] = set()  # users whose waiting choice will change their state

    def occasion(self, user: User, at: float, given: Context, *, asked: bool = False) -> Occasion:
        zone = zone_of(user, self._zone)
        return Occasion(user.id, at, zone, full_context(user, at, zone, given), user.fix, asked)

    def consider(self, user: User, at: float, given: Context) -> None:
        """An event gave an occasion to speak unasked."""
        if at < user.held_until and user.held and not self._catalog.urgent:
            self.step.held += user.id, at, user.held
            return
        self.changed[user.id] = user
        occasion = self.occasion(user, at, given)
        passed, vetoes, hold, user.held_until = self._guards.shortlist(user, occasion, None, requested=False)
        if not passed and (hold or not vetoes):
            user.held = hold or "nothing is near or eligible"
            self.step.held += user.id, at, user.held
            return
        user.held = None
        # A warning does not compete with a café, nor with silence.
        urgent = [item.id for item, _ in passed if item.urgent]
        if urgent:
            vetoes |= {item.id: "something urgent comes first" for item, _ in passed if not item.urgent}
        decision = self._decision(
            user, occasion, urgent or [item.id for item, _ in passed], vetoes, not urgent
        )
        if not passed:
            self._guards.decided(user, occasion, None)
        decision.pushed = True

    def request(self, user: User, request: Request, at: float) -> None:
        _, named, context, _, may_stay_silent, asked, zone = request
        if user.context:
            context = {**standing_context(user, at), **context}
        catalog = self._catalog
        if (
            self._plain
            and named
            and not (user.opt_out or at < user.snooze_until or user.test or asked)
            and all(map(catalog.items.__contains__, named))
            and (not catalog.conditional or catalog.conditional.isdisjoint(named))
        ):
            # Nothing can veto and no state depends on the choice: the path that a library's speed rests on.
            number = self.number
            self.number += self.stride
            query = _new(Query, (number, user.id, named, context, at, may_stay_silent))
            decision = Decision(f"{self._prefix}{number}", query, self.position)
            self.step.decisions.append(decision)
            self._waiting.append((decision, user, None))
        else:
            zone = zone_of(user, zone or self._zone)
            if named is None:
                occasion = Occasion(user.id, at, zone, full_context(user, at, zone, context), user.fix, asked)
            else:
                occasion = Occasion(user.id, at, zone, context, None, asked)
            passed, vetoes, hold, _ = self._guards.shortlist(user, occasion, named, requested=True)
            decision = self._decision(
                user, occasion, [item.id for item, _ in passed], vetoes, may_stay_silent
            )
            decision.hold = hold
        self.step.replies.append(decision)

    def _decision(
        self,
        user: User,
        occasion: Occasion,
        candidates: list[str],
        vetoes: dict[str, str],
        may_stay_silent: bool,
    ) -> Decision:
        query = self._query(user, candidates, occasion.context, occasion.at, may_stay_silent)
        decision = Decision(f"{self._prefix}{query.number}", query, self.position)
        decision.vetoes, decision.test, decision.asked = vetoes, user.test, occasion.asked
        if self._withholding and not user.test and not occasion.asked:
            decision.mode = self._mode(user)
        self.step.decisions.append(decision)
        if candidates:
            self._waiting.append((decision, user, occasion))
            self.busy.add(user.id)
        return decision

    def _query(self, user: User, candidates: list[str], context: Context, at: float, silent: bool) -> Query:
        self.number += self.stride
        return Query(self.number - self.stride, user.id, candidates, context, at, silent)

    def _mode(self, user: User) -> Mode:
        if self._settings.shadow:
            return "shadow"
        # By the id alone, so that a user stays on their side across restarts, seeds and shards.
        share = int.from_bytes(blake2b(user.id.encode(), digest_size=4, person=b"holdout").digest()) / 2**32
        return "holdout" if share < self._settings.holdout else "live"

    def choose(self) -> None:
        """Put the waiting decisions to the learner."""
        if not self._waiting:
            return
        waiting, self._waiting = self._waiting, []
        self.busy.clear()
        choices = self._journal.decide([entry[0].query for entry in waiting])
        ledger, now = self._ledger, self.now
        deadline = None if now is None else now + self._settings.answers.request_days * 86_400
        for (decision, user, occasion), choice in zip(waiting, choices, strict=True):
            decision.choice = choice
            decision.probability = choice.probability
            decision.item = decision.chosen = item = choice.item
            if item is None:
                if occasion:
                    self._guards.decided(user, occasion, None)
                continue
            number, _, _, context, at, _ = decision.query
            suggestion = Suggestion(decision.id, number, user, item, at, context, deadline)
            if occasion:
                self._follow_up(decision, suggestion, occasion)
            else:
                user.last = decision.id
            ledger.add(suggestion)
        while len(ledger.requested) > self._max_open:
            oldest = next(iter(ledger.requested.values()))
            self.settle(oldest, "undelivered", None, "timeout", oldest.at if now is None else now)

    def _follow_up(self, decision: Decision, suggestion: Suggestion, occasion: Occasion) -> None:
        user, item = suggestion.user, self._catalog.items[suggestion.item]
        self._guards.decided(user, occasion, item)
        if occasion.fix and occasion.at - occasion.fix.at <= FRESH_SECONDS:
            decision.metres = distance(item, occasion)
        if decision.pushed:
            suggestion.pushed, suggestion.deadline = True, occasion.at + self.window
            # Staying where one already is says nothing of the suggestion.
            suggestion.watched = (decision.metres or 0) > self._settings.answers.visit_metres
        if decision.mode != "live":
            decision.item, suggestion.withheld = None, True
            self._journal.drop(user.id, suggestion.number)
            return
        user.last = decision.id
        if decision.pushed:
            self.step.acts.append(self.act(decision, user, item))

    def act(self, decision: Decision, user: User, item: Item) -> Act:
        language = self._wording.language(user.language)
        text = self._wording.text(language, item, decision.metres)
        buttons = self._wording.buttons(language, decision.id)
        expires = min(decision.at + self.window, item.expires or float("inf"))
        return Act(decision.id, user.id, item.id, text, buttons, language, user.channel, decision.at, expires)

    def settle(
        self,
        suggestion: Suggestion,
        outcome: Outcome | None,
        reward: float | None,
        cause: Cause,
        at: float,
        other: str | None = None,
    ) -> None:
        """Close a suggestion. If the answer is about an `other` item, that one is credited in its place."""
        if self._waiting:
            self.choose()
            if self._ledger.get(suggestion.id) is None:  # pushed out by those that were waiting
                return
        self._ledger.remove(suggestion)
        user = suggestion.user
        outcome, reward = self._worth(outcome, reward)
        if suggestion.withheld:
            pass
        elif reward is not None and other is None:
            self._journal.learn(user.id, _new(Answer, (suggestion.number, reward, at)))
        else:
            self._journal.drop(user.id, suggestion.number)
            if reward is not None and other is not None:
                self._teach(user, other, suggestion.context, reward, at)
        self._settled(
            user,
            _new(Settlement, (suggestion.id, user.id, other or suggestion.item, outcome, reward, cause, at)),
        )

    def offered(self, user: User, item: Item, at: float) -> None:
        """Tell the guards of an item that a dialog put to the user."""
        self._guards.decided(user, self.occasion(user, at, {}, asked=True), item)

    def credit(
        self,
        user: User,
        item: str,
        context: Context,
        outcome: Outcome | None,
        reward: float | None,
        at: float,
    ) -> None:
        outcome, reward = self._worth(outcome or (None if reward is not None else "accepted"), reward)
        if reward is not None:
            number = self._teach(user, item, {**standing_context(user, at), **context}, reward, at)
            self._settled(
                user, Settlement(f"{self._prefix}{number}", user.id, item, outcome, reward, "credit", at)
            )

    def _worth(self, outcome: Outcome | None, reward: float | None) -> tuple[Outcome, float | None]:
        """Each of the two from the other, where it was not given."""
        if reward is None:
            return outcome or "undelivered", self._rewards.get(outcome or "undelivered")
        return outcome or ("accepted" if reward > 0 else "refused" if reward < 0 else "ignored"), reward

    def _teach(self, user: User, item: str, context: Context, reward: float, at: float) -> int:
        query = self._query(user, [item], context, at, False)
        self._journal.impose(query, item)
        self._journal.learn(user.id, Answer(query.number, reward, at))
        return query.number

    def _settled(self, user: User, settlement: Settlement) -> None:
        self.step.settlements.append(settlement)
        if self._guards.any:
            self._guards.settled(user, settlement)
            self.changed[user.id] = user

    def watch(self, user: User) -> None:
        """Accept the suggestions of places that the user has gone to and stayed at."""
        answers = self._settings.answers
        if user.position is None:
            return
        lat, lon, accuracy, at, _ = user.position
        if accuracy > 2 * answers.visit_metres:
            return
        reach = answers.visit_metres + accuracy
        for suggestion in user.watched:
            item = self._catalog.items.get(suggestion.item)
            if not item or item.lat is None or item.lon is None or at < suggestion.at:
                continue
            away = abs(lat - item.lat) * METRES_A_DEGREE  # at least, which is mostly enough to know
            if away > reach or (away := metres(lat, lon, item.lat, item.lon)) > reach:
                if suggestion.arrived is not None:
                    suggestion.arrived = None
                    self._ledger.touch(suggestion)
            elif suggestion.arrived is None:
                if away <= answers.visit_metres:
                    suggestion.arrived = at
                    self._ledger.touch(suggestion)
            elif at - suggestion.arrived >= answers.visit_minutes * 60 and (
                suggestion.delivered or suggestion.withheld
            ):
                self.settle(suggestion, "accepted", None, "visit", at)
