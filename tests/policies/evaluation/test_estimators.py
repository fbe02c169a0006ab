from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from betimes.plugins.contracts.learner import Reasons
from betimes.policies.engagement.chance import Chance
from betimes.policies.evaluation.entry import Entry
from betimes.policies.evaluation.estimators import Evaluator, Refusal
from betimes.policies.evaluation.intervals import average, groups_of
from betimes.policies.evaluation.lift import lift
from betimes.policies.evaluation.targets import always, replayed, uniform

IDS = ["a", "b", "c"]
WORTH = np.array([1.0, 0.4, -0.5])


def log(seed=0, chances=(0.6, 0.2, 0.1), users=30, each=20, mood=0.0, known=True):
    """What the chances leave of 1 is silence. A user's mood moves all of their rewards."""
    rng, count, every = np.random.default_rng(seed), users * each, [*chances, max(0, 1 - sum(chances))]
    picks = rng.choice(4, count, p=every)
    rewards = (
        np.append(WORTH, 0)[picks] + np.tile(rng.normal(0, mood, users), each) + rng.normal(0, 0.3, count)
    )
    return [
        Entry(
            user=f"u{row % users}",
            at=3600.0 * row,
            candidates=IDS,
            item=[*IDS, None][pick],
            reward=rewards[row] if pick < 3 else None,
            probability=every[pick],
            chances=chances if known else None,
            may_stay_silent=True,
        )
        for row, pick in enumerate(picks)
    ]


def test_a_case_worked_out_by_hand():
    rows = [("a", 0.5, 1.0), ("a", 0.25, 3.0), ("b", 0.5, 5.0), ("b", 0.75, 7.0)] * 12
    entries = [Entry(None, at, ["a", "b"], item, reward, p) for at, (item, p, reward) in enumerate(rows)]
    evaluation = Evaluator(entries).evaluate(uniform)
    # The weights are 1, 2, 1 and 2/3.
    assert evaluation.estimates["ips"].reward.value == pytest.approx((1 + 6 + 5 + 14 / 3) / 4)
    assert evaluation.estimates["snips"].reward.value == pytest.approx((1 + 6 + 5 + 14 / 3) / (14 / 3))
    assert evaluation.estimates["ips"].gain.value == pytest.approx(50 / 12 - 4)
    assert evaluation.effective_size == pytest.approx(12 * (14 / 3) ** 2 / (6 + 4 / 9))


def test_the_reward_model_narrows_the_doubly_robust_interval():
    estimates = Evaluator(log(each=100)).evaluate(always("c")).estimates
    widths = {name: estimate.reward.high - estimate.reward.low for name, estimate in estimates.items()}
    assert estimates["dr"].reward.value == pytest.approx(-0.5, abs=0.05)
    assert widths["dr"] < 0.8 * widths["ips"]


@pytest.mark.slow
def test_intervals_cover_at_their_rate_only_if_users_are_kept_together():
    right = Counter()
    for seed in range(200):
        entries = log(seed, mood=0.6)
        for name, (reward, _) in Evaluator(entries).evaluate(uniform).estimates.items():
            right[name] += reward.low <= WORTH.sum() / 4 <= reward.high
        apart = Evaluator([replace(entry, user=None) for entry in entries]).earned
        right["apart"] += apart.low <= WORTH @ [0.6, 0.2, 0.1] <= apart.high
    assert all(182 <= right[name] <= 197 for name in ("ips", "snips", "dr")), right
    assert right["apart"] < 150


def test_an_interval_for_rare_clicks_keeps_its_rate():
    rng, groups = np.random.default_rng(0), groups_of([None] * 1000)
    intervals = [average((rng.random(1000) < 0.008) * 1.0, groups) for _ in range(500)]
    assert 0.93 <= np.mean([low <= 0.008 <= high for _, low, high in intervals]) <= 0.985


def test_the_logs_own_policy_gains_nothing():
    evaluation = Evaluator(log()).evaluate(lambda entries: [entry.chances for entry in entries])
    assert evaluation.estimates["ips"].gain == (0, 0, 0)


def test_silence_needs_no_support():
    never_silent = log(chances=(0.5, 0.3, 0.2))
    assert Evaluator(never_silent).evaluate(uniform).estimates["snips"].reward.value == pytest.approx(
        0.225, abs=0.06
    )


def test_a_little_that_is_out_of_reach_widens_the_interval():
    evaluator = Evaluator(log(chances=(0.7, 0.3, 0.0), each=200))
    evaluation = evaluator.evaluate(lambda entries: [[0.96, 0, 0.04]] * len(entries))
    assert evaluation.unreached == pytest.approx(0.04)
    reward = evaluation.estimates["dr"].reward
    assert reward.low < 0.96 - 0.02 < reward.value - 0.04 < reward.high


@pytest.mark.parametrize(
    ("entries", "target", "cause"),
    [
        (log(chances=(1 - 2e-6, 1e-6, 1e-6)), uniform, "50% of this policy's choices had too little chance"),
        (log(chances=(1.0, 0, 0), known=False), uniform, "add up to 33% of what they should"),
        ([replace(entry, probability=1.0, chances=None) for entry in log()], uniform, "not the true ones"),
        (log(each=5, known=False), always("c"), "effective sample size is"),
        ([replace(entry, probability=None) for entry in log()], uniform, "no probability.*warm-start"),
        ([replace(entry, reward=None) for entry in log()], uniform, "0.0 rewards"),
        ([replace(entry, mode="shadow") for entry in log()], uniform, "never sent"),
        ([Entry("ann", 0, ["a"] * 10_000, "a", 1.0, 1.0)] * 5001, uniform, "the limit is"),
        (log(users=2, each=300), uniform, "2.0 users.*--by-day"),
        (log(), always("elsewhere"), "exactly 0"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_says_why(entries, target, cause):
    with pytest.raises(Refusal, match=cause):
        Evaluator(entries).evaluate(target)


def test_one_user_can_be_evaluated_by_day():
    reward = Evaluator(log(users=1, each=600), by_day=True).evaluate(always("a")).estimates["dr"].reward
    assert 0.85 < reward.low < reward.value < reward.high < 1.15


def test_a_replayed_learner_is_asked_before_it_is_told():
    class Tally(Chance):
        answers = 0

        def learn(self, answers):
            self.answers += len(answers)

        def assess(self, queries):
            return [Reasons([], [], [self.answers], 0, [])]

    entries = log(chances=(0.5, 0.5, 0), users=3, each=1)
    assert list(replayed(Tally())(entries)) == [[0], [1], [2]]


def trial(seed, held=15):
    rng = np.random.default_rng(seed)
    return [
        Entry(f"u{user}", 0, IDS, "a", None, outcome="accepted" if taken else "ignored", mode=mode)
        for user, (mode, rate) in enumerate([("holdout", 0.2)] * held + [("live", 0.3)] * 100)
        for taken in rng.random(8) < rate * rng.uniform(0.2, 1.8)
    ]


def test_what_users_ask_for_is_never_withheld_and_is_no_lift():
    asked = [Entry(f"u{user}", 0, IDS, "a", 1.0, outcome="accepted", asked=True) for user in range(115)]
    assert lift(trial(0) + asked) == lift(trial(0))


def test_the_lift_is_covered_and_needs_enough_users():
    differences = [lift(trial(seed)).difference for seed in range(200)]
    assert np.mean([each.value for each in differences]) == pytest.approx(0.1, abs=0.01)
    assert 0.91 <= np.mean([each.low <= 0.1 <= each.high for each in differences]) <= 0.99
    with pytest.raises(Refusal, match="100 live and 3 held-out"):
        lift(trial(0, held=3))
