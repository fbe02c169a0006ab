from concurrent.futures import Future

from betimes.agent.cluster.pupil import Pupil
from betimes.agent.journal import Entry
from betimes.policies.engagement.chance import Chance


class Diligent(Chance):
    """Its model is the list of its rewards, and a refit is due whenever `due` is set."""

    def __init__(self):
        self.rewards, self.dropped, self.forgotten, self.due = [], [], [], False

    def learn(self, answers):
        self.rewards += [answer.reward for answer in answers]

    def drop(self, numbers):
        self.dropped += numbers

    def forget(self, user):
        self.forgotten.append(user)

    def take_refit(self):
        due, self.due = self.due, False
        return object if due else None

    def finish_refit(self, result):
        return result is not None

    def share(self):
        return bytes(self.rewards)


class Refits(list):
    def submit(self, job):
        self.append(Future())
        return self[-1]


def choice(user, number):
    return Entry(user, "impose", [number, ["a"], {}, 0, True, "a"])


def answered(*numbers):
    return [e for n in numbers for e in (choice("ann", n), Entry("ann", "learn", [n, n % 256, 0]))]


def test_an_answer_to_a_choice_before_its_span_is_passed_over():
    pupil = Pupil(Diligent(), Refits())
    pupil.take([Entry("ann", "learn", [1, 1, 0]), *answered(2)])
    assert pupil.learner.rewards == [2]


def test_it_publishes_as_the_answers_grow():
    pupil = Pupil(Diligent(), Refits())
    assert pupil.train() is None
    pupil.take(answered(*range(100)))
    assert len(pupil.train()) == 100
    pupil.take(answered(100, 101))
    assert pupil.train() is None
    pupil.take(answered(102))
    assert len(pupil.train()) == 103


def test_only_its_first_refit_holds_publishing_up():
    pupil = Pupil(Diligent(), refits := Refits())
    pupil.take(answered(1))
    pupil.learner.due = True
    assert pupil.train() is None
    refits[0].set_exception(ValueError())
    assert pupil.train() == bytes([1])
    pupil.take(answered(2))
    pupil.learner.due = True
    assert pupil.train() == bytes([1, 2])
    assert pupil.train() is None
    refits[1].set_result("better")
    assert pupil.train() == bytes([1, 2])


def test_forgetting_closes_a_users_open_suggestions():
    pupil = Pupil(Diligent(), Refits())
    pupil.take([choice("ann", 1), choice("bob", 2)])
    pupil.forget(["ann", "a stranger"])
    assert (pupil.learner.dropped, pupil.learner.forgotten) == ([1], ["ann"])
    assert "ann" not in pupil.users
