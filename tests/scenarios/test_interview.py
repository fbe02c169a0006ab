from datetime import UTC, datetime

import numpy as np
import pytest

from betimes import Agent
from betimes.agent.conversation.lessons import tastes
from betimes.plugins.contracts.dialog import Limit
from betimes.plugins.contracts.events import Knowledge
from betimes.scenarios.cast import Cast
from betimes.scenarios.scenario import load_scenario


def test_each_newcomer_answers_a_few_questions_true_to_their_taste():
    scenario = load_scenario("help-me-choose").changed({"people": {"count": 20, "trips": 40}})
    town = Cast(scenario, datetime(2030, 1, 1, tzinfo=UTC), seed=0).town
    facts = [fact for event in town.play() if isinstance(event, Knowledge) for fact in event.facts]
    appeal = {"likes": [], "dislikes": []}
    for user, relation, word in facts:
        places = [place for place in town.city.places if word in place.item.keywords]
        appeal[relation].append(town.people.appeal(town.persons[user], places, 0).mean())
    assert 30 < len(facts) <= 5 * 20
    assert np.mean(appeal["likes"]) > np.mean(appeal["dislikes"]) + 0.5


@pytest.mark.slow
def test_a_stated_taste_moves_the_first_suggestion():
    items = [{"id": f"{word}{n}", "keywords": [word]} for word in ("jazz", "ramen") for n in range(3)]
    agent, now = Agent(items=items, config={"guards": []}), datetime(2030, 1, 1, 12, tzinfo=UTC)
    for wanted, other in (("jazz", "ramen"), ("ramen", "jazz")):
        users = [f"{wanted} fan {n}" for n in range(100)]
        wishes = [Limit("keyword", (wanted,)), Limit("keyword", (other,), wanted=False)]
        agent.engine.step(None, [event for user in users for event in tastes(user, wishes)])
        ask = {"candidates": [item["id"] for item in items], "at": now, "may_stay_silent": False}
        decisions = agent.decide_many([ask | {"user": user} for user in users])
        assert sum(decision.item.startswith(wanted) for decision in decisions) > 65
