"""A test user's dealings with the engine. Each function runs where the user's engine does."""

from betimes.agent.changes import Record
from betimes.agent.engine import Engine
from betimes.plugins.contracts.events import ContextChange, Location, Profile, Request
from betimes.plugins.errors import InputError

MOST_WAIVED = 100  # reasons kept for each test user


def enrol(engine: Engine, user: str, now: float) -> None:
    """Make sure that this is a test user. A real one is never turned into one."""
    known = engine.users.get(user)
    if known is None:
        engine.step(now, [Profile(user, test=True)])
    elif not known.test:
        raise InputError(f"{user!r} is a real user, and the console acts only as test users.")


def rehearse(
    engine: Engine, event: Location | ContextChange, now: float, waive: bool
) -> tuple[str | None, str | None]:
    """The id of the decision that an event led to, and the reason that the guards held it back.

    With `waive` there may be both: the agent then decides as if it had been asked, which lifts the holds
    and keeps the vetoes on items. It may still stay silent.
    """
    enrol(engine, event.user, now)
    step = engine.step(now, [event])
    if step.decisions:
        return step.decisions[0].id, None
    reason = step.holds[0].reason if step.holds else "the event was no newer than the last one"
    user = engine.user(event.user)
    if not waive or user.opt_out or now < user.snooze_until:
        return None, reason
    request = Request(event.user, asked=True)
    if isinstance(event, Location):
        request = request._replace(context=event.context)
    decision = engine.step(now, [request]).replies[0]
    if not decision.candidates and not decision.vetoes:
        return decision.id, None
    extras = engine.user(event.user).extras
    extras["waived"] = dict([*extras.get("waived", {}).items(), (decision.id, reason)][-MOST_WAIVED:])
    return decision.id, reason


def portrait(engine: Engine, user: str) -> Record:
    """What the console shows of a user. A real user's position is left out."""
    known = engine.users.get(user)
    if known is None:
        return {"known": False, "test": False, "position": None, "tastes": [], "waived": {}}
    return {
        "known": True,
        "test": known.test,
        "position": known.fix[:2] if known.test and known.fix else None,
        "tastes": [taste._asdict() for taste in engine.learner.tastes(user)],
        "waived": dict(known.extras.get("waived", {})),
    }
