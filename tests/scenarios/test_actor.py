import pytest

from betimes.plugins.errors import InputError

TOWN = """
agent: {learner: eager, plugins: [learners.py], guards: []}
spots: {far: [10, 10], corner: [50.002, 4]}
items:
  - {id: cafe, name: Blue Cup, category: coffee, lat: 50, lon: 4}
  - {id: gym, keywords: [weights], lat: 51, lon: 4}
"""


@pytest.fixture
def script(written):
    def load(*steps, top="", **changes):
        timeline = "".join(f"\n      - {step}" for step in steps)
        return written(f"{TOWN}users:\n  ana:\n    timeline:{timeline}\n{top}").variant(changes)

    return load


@pytest.mark.parametrize(
    ("steps", "true", "false"),
    [
        (["move: cafe"], "{suggests: coffee}", "{suggests: weights}"),
        (["move: cafe"], "{never: gym}", "{never: blue cup}"),
        (["move: cafe"], "{says: Blue Cup is}", "silent"),
        (["move: cafe", "move: far"], "silent", "{suggests: anything}"),
        (["snooze: 1h", "move: cafe"], "{silent: true, because: snooze}", "{silent: true, because: cap}"),
        (["snooze: 1h", "wait: 61m", "move: cafe"], "{suggests: cafe}", "{suggests: cafe, at_least: 2}"),
        (["opt_out: true", "move: cafe"], "silent", "{says: Blue}"),
        (["remove: cafe", "move: corner"], "silent", "{suggests: cafe}"),
        (["move: cafe", "accept"], "{outcome: accepted}", "{outcome: refused}"),
        (["move: cafe", "rate: -2"], "{outcome: refused}", "{outcome: accepted}"),
        (["move: cafe", "ignore"], "{outcome: ignored}", "{outcome: refused}"),
        (["move: cafe", "restart", "refuse"], "{outcome: refused}", "{outcome: ignored}"),
        (["likes: {coffee: 1}", "move: cafe"], "{outcome: accepted}", "{outcome: refused}"),
        (["likes: {coffee: 1}", "move: gym"], "{outcome: refused}", "{outcome: accepted}"),
        (
            ["{repeat: 6, steps: [{move: cafe}, refuse, {wait: 12h}]}"],
            "{at_most_a_day: 2}",
            "{at_most_a_day: 1}",
        ),
        (["{repeat: 6, steps: [{move: cafe}, refuse]}"], "{at_most: 6}", "{at_most: 5}"),
        (
            ["{repeat: 9, steps: [{move: cafe}, refuse], until: {suggests: cafe, at_least: 3}}"],
            "{at_most: 3}",
            "{at_most: 2}",
        ),
    ],
)
def test_each_expectation_can_hold_and_can_fail(script, played, steps, true, false):
    _, found = played(script(*steps, f"expect: {true}", f"expect: {false}"))
    assert [finding.holds for finding in found] == [True] * (len(found) - 1) + [False]


def test_walking_there_and_staying_counts_as_a_yes(script, played):
    steps = "move: corner", "travel: cafe", "stay: 5m", "expect: {outcome: accepted}"
    result, (finding,) = played(script(*steps, agent={"guards": ["no_repeat"]}))
    assert finding.holds and result.reward == 1


def test_a_failure_gives_its_line_the_timeline_and_the_reason(written, played):
    scenario = written(
        f"{TOWN}users:\n  ana:\n    timeline:\n    - at: 18:30\n    - move: cafe\n    - expect: silent"
    )
    text = str(played(scenario)[1][0])
    for part in (
        "case.yaml, line 11: users.ana.timeline.2.expect",
        "found: suggested Blue Cup",
        "Mon 06 Apr 18:30  ana: move cafe",
        'agent to ana: "Blue Cup is',
        "Suggested cafe (probability 1.00)",
    ):
        assert part in text


def test_answering_nothing_or_repeating_in_vain_fails(script, played):
    _, found = played(
        script("move: far", "accept", "{repeat: 2, steps: [{move: far}], until: {suggests: cafe}}")
    )
    assert [(f.holds, f.found) for f in found] == [
        (False, "no suggestion was open"),
        (False, "suggested nothing"),
    ]


def test_bounds_on_reward_and_regret_are_taken_over_the_seeds(script, played):
    top = "seeds: 3\nexpect: [regret_below: 0.31, regret_below: 0.29, reward_above: -1, reward_above: 0]"
    _, found = played(script("likes: {gym: 1}", "move: cafe", top=top))
    assert [finding.holds for finding in found] == [True, False, True, False]
    assert found[0].found == "a regret of 0.300 a decision over 3 seeds"
    assert not played(script("move: cafe", top=top))[1][0].holds, "with no likes there is no regret to bound"


def test_a_share_lets_some_seeds_fail(script, played):
    steps = (
        "likes: {cafe: 0.5}",
        "move: cafe",
        "expect: {outcome: accepted, share: 0.1}",
        "expect: {outcome: accepted}",
    )
    assert [finding.holds for finding in played(script(*steps, seeds=10))[1]] == [True, False]


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        (["move: cafe", "expect: {never: cofee}"], r"line 10: .*never: .*Did you mean 'coffee'"),
        (["move: cornr"], "line 9: .*Did you mean 'corner'"),
        (["likes: {wieghts: 1}"], "Did you mean 'weights'"),
        (["remove: caff"], "Did you mean 'cafe'"),
        (["wait: 500 weeks", "wait: 500 weeks"], "over ten years"),
        (["travel: cafe"], "Begin with a `move`"),
    ],
)
def test_a_name_that_means_nothing_stops_the_run(script, played, steps, message):
    with pytest.raises(InputError, match=message):
        played(script(*steps))


def test_scripted_and_simulated_users_share_one_agent_and_one_clock(small, played):
    timeline = [
        {"repeat": 20, "steps": [{"wait": "3h"}, {"move": "p1"}]},
        {"expect": {"suggests": "anything"}},
    ]
    mixed = small.variant({"users": {"ana": {"timeline": timeline}}, "expect": [{"at_most": 21}]})
    result, (own, everyone) = played(mixed)
    assert own.holds and not everyone.holds and " to u" in everyone.found
    assert result.occasions == played(small)[0].occasions + 20
