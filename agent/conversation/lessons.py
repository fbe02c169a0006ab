"""What a conversation teaches the bandit, as events."""

from collections.abc import Iterable

from betimes.agent.conversation.notes import Notes
from betimes.plugins.contracts.dialog import Belief, Limit
from betimes.plugins.contracts.events import Credit, Event, Feedback, Knowledge, Outcome
from betimes.plugins.contracts.learner import Fact
from betimes.policies.dialog.ontology import spoken

TRUSTED = 0.7  # a wish less likely than this is not passed on


def firm_wishes(belief: Belief) -> list[Limit]:
    return [
        limit
        for limit in belief.constraints()
        if limit in belief.limits or belief.ranked(limit.slot)[0][1] >= TRUSTED
    ]


def tastes(user: str, wishes: Iterable[Limit]) -> list[Event]:
    facts = []
    for slot, values, wanted in wishes:
        for value in values:
            word = spoken(slot) if value in ("yes", "no") else value
            facts.append(Fact(user, "likes" if wanted == (value != "no") else "dislikes", word))
    return [Knowledge(user, facts)] if facts else []


def settle(user: str, notes: Notes, item: str, outcome: Outcome) -> list[Event]:
    """The suggestion itself is answered once. An opinion of any other item is credited to that item."""
    if item in notes.settled:
        return []
    if outcome == "accepted":
        notes.settled.append(item)
    if notes.open and notes.decision and item == notes.suggested:
        notes.open = False
        return [Feedback(notes.decision, outcome=outcome, user=user)]
    # The id makes a repeat of this turn, as after a crash, count once.
    return [
        Credit(
            user,
            item,
            outcome=outcome,
            context=notes.context,
            id=f"{notes.id}/{outcome}/{item}",
            offered=True,
        )
    ]
