"""A plugin for tests of durability: a learner that shows exactly what it was taught."""

import json

from betimes import hookimpl
from betimes.plugins.contracts.learner import Taste
from betimes.policies.engagement.chance import Chance


class Tally(Chance):
    """Chooses at random. A user's tastes are the number of their answers, and the sum times `scale`."""

    def __init__(self, seed=0, scale=1):
        super().__init__(seed)
        self.scale, self.open, self.totals = scale, {}, {}

    def decide(self, queries):
        choices = super().decide(queries)
        self.impose(queries, [choice.item for choice in choices])
        return choices

    def impose(self, queries, items):
        self.open |= {
            str(query.number): query.user for query, item in zip(queries, items, strict=True) if item
        }

    def learn(self, answers):
        for answer in answers:
            totals = self.totals.setdefault(self.open.pop(str(answer.number)), [0, 0])
            totals[0] += 1
            totals[1] += answer.reward * self.scale

    def drop(self, numbers):
        for number in numbers:
            self.open.pop(str(number), None)

    def forget(self, user):
        self.totals.pop(user, None)

    def park(self, user):
        return json.dumps(self.totals.pop(user, [0, 0])).encode()

    def resume(self, user, state):
        self.totals[user] = json.loads(state)

    def tastes(self, user):
        count, total = self.totals.get(user, [0, 0])
        return [Taste("answers", count, 0), Taste("sum", total, 0)]

    def save(self):
        return {"open": json.dumps(self.open).encode(), "totals": json.dumps(self.totals).encode()}

    def load(self, state):
        self.open, self.totals = json.loads(state["open"]), json.loads(state["totals"])


@hookimpl
def betimes_learners():
    return {"tally": Tally}
