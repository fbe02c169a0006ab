from datetime import UTC, datetime

import numpy as np
import pytest

from betimes.plugins.contracts.events import Knowledge
from betimes.scenarios.cast import Cast
from betimes.scenarios.run import Job, run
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
def test_the_answers_save_early_regret():
    def regret(questions):
        scenario = load_scenario("help-me-choose").changed({"people": {"questions": questions}})
        return sum(run(Job(scenario, "agent", seed)).regret for seed in range(2))

    assert regret(5) < regret(0)
