"""What every learner must do."""

import random
from collections.abc import Sequence

from betimes.plugins.checks.subject import Check, Subject, alike, require
from betimes.plugins.contracts.item import Context, Item
from betimes.plugins.contracts.learner import Answer, Learner, Query, Reasons

WORDS = ["jazz", "coffee", "ramen", "park"]
ITEMS = [Item(f"p{n}", keywords=(WORDS[n % 4], WORDS[n // 4])) for n in range(8)] + [
    Item("bare"),
    Item("twin"),
]
ROUND = 4  # decisions are made so many at a time, and each is answered a round later

Played = list[tuple[str | None, float]]


def _new(subject: Subject) -> Learner:
    learner: Learner = subject.build(background=False)
    learner.put_items(ITEMS)
    return learner


def query_for(number: int) -> Query:
    rng = random.Random(number)
    candidates = rng.sample([item.id for item in ITEMS], rng.randint(1, 5))
    context: Context = {"weather": rng.choice(["rain", "sun"]), "speed": rng.random()}
    return Query(number, f"u{number % 3}", candidates, context, 1.8e9 + 600 * number, number % 2 == 0)


def _answers(played: Played, numbers: Sequence[int]) -> list[Answer]:
    chosen = ((number, played[number][0]) for number in numbers if number >= 0)
    return [
        Answer(n, 1.0 if item in ("p0", "p4") else -0.2, query_for(n + ROUND).at)
        for n, item in chosen
        if item
    ]


def play(subject: Subject, rounds: int, *, cut: int = ROUND, restart: bool = False) -> tuple[Learner, Played]:
    """A fixed run, in batches of `cut`. With `restart`, a new learner takes over before every round."""
    learner, played = _new(subject), Played()
    for first in range(0, rounds * ROUND, ROUND):
        if restart:
            state, learner = learner.save(), subject.build(background=False)
            learner.load(state)
        batches = [range(start, start + cut) for start in range(first, first + ROUND, cut)]
        for batch in batches:
            played += [
                (choice.item, choice.probability) for choice in learner.decide(list(map(query_for, batch)))
            ]
        for batch in batches:
            if answers := _answers(played, [number - ROUND for number in batch]):
                learner.learn(answers)
    return learner, played


def _agree(first: Sequence[Reasons], second: Sequence[Reasons]) -> bool:
    pairs = zip(first, second, strict=True)
    return all(alike([*a.means, *a.probabilities], [*b.means, *b.probabilities]) for a, b in pairs)


def probabilities(subject: Subject) -> None:
    learner, _ = play(subject, 3)
    odd = [query_for(100 + n)._replace(candidates=ids) for n, ids in enumerate([["bare"], ["bare", "twin"]])]
    for query in [*odd, *map(query_for, range(102, 120))]:
        (weighed,), (choice,) = learner.assess([query]), learner.decide([query])
        reasons = choice.reasons()
        chances = dict(zip([*query.candidates, None], [*reasons.probabilities, reasons.silence], strict=True))
        require(
            alike(sum(chances.values()), 1) and min(chances.values()) >= 0,
            f"The probabilities {chances} are no distribution. "
            "Those of the candidates and silence must sum to 1.",
        )
        require(
            query.may_stay_silent or not reasons.silence,
            "It may stay silent where the query forbids that. Heed `query.may_stay_silent`.",
        )
        require(
            choice.probability > 0 and alike(choice.probability, chances.get(choice.item, 0)),
            f"It logged {choice.probability} for {choice.item!r} out of {chances}. Work the "
            "probabilities out first, draw from them, and log the one that was drawn.",
        )
        require(
            alike(weighed.probabilities, reasons.probabilities),
            "assess and decide give different probabilities. Let both call the same code.",
        )


def seeding(subject: Subject) -> None:
    require(
        play(subject, 6)[1] == play(subject, 6)[1],
        "Two runs with one seed differ. Draw each choice from the seed and `query.number` alone.",
    )


def candidate_order(subject: Subject) -> None:
    for learner in _new(subject), play(subject, 6)[0]:
        query = query_for(100)._replace(candidates=[item.id for item in ITEMS])
        forward, backward = learner.assess([query, query._replace(candidates=query.candidates[::-1])])
        require(
            alike(forward.probabilities, backward.probabilities[::-1]),
            "The order of the candidates changes their probabilities. Share a tie equally.",
        )


def batch_invariance(subject: Subject) -> None:
    together, alone = (list(zip(*play(subject, 6, cut=cut)[1], strict=True)) for cut in (ROUND, 1))
    require(
        together[0] == alone[0] and alike(together[1], alone[1]),
        "Choices depend on how calls are cut into batches. Treat a batch as its rows, one after another.",
    )


def replay(subject: Subject) -> None:
    (original, played), copy = play(subject, 6), _new(subject)
    for first in range(0, len(played), ROUND):
        numbers = range(first, first + ROUND)
        copy.impose(list(map(query_for, numbers)), [played[number][0] for number in numbers])
        if answers := _answers(played, [number - ROUND for number in numbers]):
            copy.learn(answers)
    queries = list(map(query_for, range(100, 110)))
    require(
        _agree(original.assess(queries), copy.assess(queries)),
        "A learner that is shown a run through impose ends up different. Open a suggestion there just as "
        "decide does: restarts and warm starts depend on it.",
    )


def parking(subject: Subject) -> None:
    (learner, played), queries = play(subject, 6), list(map(query_for, range(100, 110)))
    learner.drop(range(len(played)))
    before = learner.assess(queries)
    for user, state in reversed([(user, learner.park(user)) for user in ("u0", "u1")]):
        learner.resume(user, state)
    require(
        _agree(before, learner.assess(queries)),
        "A user who is parked and resumed is treated differently. Hand over all that park removes.",
    )


def save_and_load(subject: Subject) -> None:
    require(
        play(subject, 20)[1] == play(subject, 20, restart=True)[1],
        "A restart changes later decisions. Save everything, items and open suggestions included.",
    )


CHECKS: list[Check] = [
    probabilities,
    seeding,
    candidate_order,
    batch_invariance,
    replay,
    parking,
    save_and_load,
]
