"""Plays a cast against an agent on one virtual clock, and keeps the score."""

import heapq
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import datetime
from itertools import count

from betimes.agent.decision import Hold, explain
from betimes.plugins.contracts.act import Act, Settlement
from betimes.plugins.contracts.events import ContextChange, Delivery, Event, Feedback, ItemChange, Location
from betimes.plugins.contracts.item import Item
from betimes.scenarios.cast import Cast
from betimes.scenarios.crowd import Part, Restart
from betimes.scenarios.stage import Choice, Heard, Stage
from betimes.scenarios.timeline import Kind, Moment

# Of those who are due at one time, deliveries and answers go first, and then the cast in its order.
ANSWERS = -1


@dataclass(slots=True)
class Score:
    """One decision."""

    occasion: int  # how many fixes and context changes had been sent
    item: Item | None
    regret: float | None  # None for a user with no known tastes
    reward: float = 0.0
    accepted: bool = False


class Play:
    def __init__(self, cast: Cast, stage: Stage, start: datetime) -> None:
        self.cast, self.stage, self.zone, self.now = cast, stage, start.tzinfo, start.timestamp()
        self.catalog = {item.id: item for item in cast.items}
        self.occasions = 0
        self.scores: dict[str, Score] = {}
        self.moments: list[Moment] = []
        self.reasons: dict[str, Moment] = {}  # scripted users' decisions whose words have not come yet
        self.agenda: list[tuple[float, int, int, Part]] = []
        self.turns = count()
        for rank, crowd in enumerate(cast.crowds):
            self._cue(self.now, rank, crowd.play())

    def _cue(self, at: float, rank: int, part: Part) -> None:
        heapq.heappush(self.agenda, (max(at, self.now), rank, next(self.turns), part))

    async def run(self, on_time: Callable[[float], None]) -> None:
        while self.agenda:
            self.now, rank, _, part = heapq.heappop(self.agenda)
            events: list[Event] = []
            for move in part:
                if isinstance(move, Restart):
                    await self._restart(rank)
                elif isinstance(move, tuple):
                    events.append(move)
                else:
                    self._cue(move, rank, part)
                    break
            # A timer that is due must have fired before a script looks at what happened.
            if events or (rank != ANSWERS and self.cast.actors):
                await self._send(events)
            on_time(self.now)
        self.now += self.cast.scenario.agent.answers.window_minutes * 60 + 1
        await self._send([])

    async def _restart(self, rank: int) -> None:
        if not await self.stage.restart():
            (user,) = self.cast.crowds[rank].users
            self._keep(self._moment(user, "step", "(passed over: a live service is not restarted)"))

    async def _send(self, events: Sequence[Event]) -> None:
        for event in events:
            self.occasions += isinstance(event, Location | ContextChange)
            if isinstance(event, ItemChange):
                self.catalog |= {item.id: item for item in event.put}
        heard = await self.stage.send(self.now, events)
        # A decision must be known before its act or its settlement, in whatever order the bus brought them.
        for message in sorted(heard, key=lambda message: not isinstance(message, Choice)):
            if message.user in self.cast.crowd_of:
                self._hear(message)

    def _hear(self, message: Heard) -> None:
        actor = self.cast.actors.get(message.user)
        if isinstance(message, Choice):
            self._score(message)
            if actor:
                self._explain(message)
        elif isinstance(message, Act):
            self._suggest(message)
        elif isinstance(message, Settlement):
            self._settle(message)
        elif actor and isinstance(message, Hold):
            self._keep(self._moment(message.user, "silence", message.reason))

    def _score(self, choice: Choice) -> None:
        # A live service may know items that the scenario does not.
        items = [self.catalog.get(id) or self.catalog.setdefault(id, Item(id)) for id in choice.candidates]
        worth = self.cast.crowd_of[choice.user].worth(choice.user, items, self.now) if items else None
        regret = None
        if worth is not None:
            earned = 0 if choice.item is None else worth[choice.candidates.index(choice.item)]
            regret = float(max(worth.max(), 0) - earned)
        self.scores[choice.id] = Score(self.occasions, self.catalog.get(choice.item or ""), regret)

    def _explain(self, choice: Choice) -> None:
        record = choice.record()
        means = [
            (self.catalog[id], mean) for id, mean in zip(choice.candidates, record["means"], strict=True)
        ]
        moment = self._moment(choice.user, "silence", record["reason"] or "")
        moment = moment._replace(why=str(explain(record)), means=means)
        if choice.item is None:
            self._keep(moment)
        else:
            self.reasons[choice.id] = moment

    def _suggest(self, act: Act) -> None:
        item = self.catalog[act.item]
        moment = self.reasons.pop(act.decision, None) or self._moment(act.user, "suggestion", "")
        self._keep(moment._replace(kind="suggestion", text=act.text, item=item))
        if actor := self.cast.actors.get(act.user):
            actor.open = act.decision
        self._cue(self.now, ANSWERS, iter([Delivery(act.decision)]))
        if reply := self.cast.crowd_of[act.user].reply(act.user, item, self.now):
            self._cue(
                self.now + reply.after, ANSWERS, iter([Feedback(act.decision, reply.reward, reply.outcome)])
            )

    def _settle(self, settlement: Settlement) -> None:
        score = self.scores[settlement.decision]
        if score.item is None:  # shadow mode or the holdout kept it back, so nobody was spoken to
            return
        score.reward, score.accepted = settlement.reward or 0.0, settlement.outcome == "accepted"
        self._keep(self._moment(settlement.user, "outcome", settlement.outcome))
        if (actor := self.cast.actors.get(settlement.user)) and actor.open == settlement.decision:
            actor.open = None

    def _moment(self, user: str, kind: Kind, text: str) -> Moment:
        actor = self.cast.actors.get(user)
        return Moment(datetime.fromtimestamp(self.now, actor.zone if actor else self.zone), user, kind, text)

    def _keep(self, moment: Moment) -> None:
        self.moments.append(moment)
        if actor := self.cast.actors.get(moment.user):
            actor.moments.append(moment)
