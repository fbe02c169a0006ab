"""Events and answers."""

from typing import cast

from aiohttp import web

from betimes.agent.parsing import parse_event, parse_feedback
from betimes.agent.service.access import CALLER, for_users, require_user
from betimes.agent.service.context import SERVICE
from betimes.agent.service.openapi import described
from betimes.agent.service.wire import Refusal, read_batch, reply
from betimes.agent.store.records import Records
from betimes.plugins.contracts.events import ContextChange, Delivery, Event, Feedback, Location, Profile
from betimes.plugins.errors import InputError

routes = web.RouteTableDef()


def _as_user(request: web.Request, event: Event) -> Event:
    """The event as a user's token may send it."""
    if not isinstance(event, Location | ContextChange | Profile | Feedback | Delivery):
        raise Refusal(403, "This type of event needs the operator's token.")
    # One huge reward would reach everyone through the shared model.
    if isinstance(event, Feedback) and event.reward is not None:
        raise Refusal(403, "A user's token may give an outcome, and not a reward.")
    if event.user is None:
        return event._replace(user=request[CALLER])
    require_user(request, event.user)
    return event


@routes.post("/v1/events")
@for_users
@described(body="Event", answer="EventsTaken", batch=True)
async def post_events(request: web.Request) -> web.Response:
    """Take events, all or none, and answer once they are on disk."""
    events, _ = await read_batch(request, parse_event, "Event")
    if request[CALLER]:
        events = [_as_user(request, event) for event in events]
    service = request.app[SERVICE]
    decisions, skipped, held = await service.backend.submit(events)
    service.metrics.events.inc(len(events))
    return reply(
        {
            "accepted": len(events) - len(skipped),
            "decisions": decisions,
            "skipped": [{"index": index, "reason": reason} for index, reason in skipped],
            "held": held,
        }
    )


@routes.post("/v1/feedback")
@for_users
@described(body="Feedback", answer="FeedbackTaken", batch=True)
async def post_feedback(request: web.Request) -> web.Response:
    """Settle suggestions. Only the first answer to each counts, so it is safe to send one again."""
    answers, listed = await read_batch(request, parse_feedback, "Answer")
    if request[CALLER]:
        answers = [cast(Feedback, _as_user(request, answer)) for answer in answers]
    service = request.app[SERVICE]
    skipped = dict((await service.backend.submit(answers)).skipped)
    endings = await service.read(Records.endings, [answer.decision for answer in answers])
    results = []
    for index, answer in enumerate(answers):
        user, outcome = endings.get(answer.decision, (None, None))
        if index not in skipped:
            status = "settled"
        elif user is None or answer.user not in (None, user):
            status, outcome = "unknown", None
        elif skipped[index] == "unknown item":
            status = "unknown_item"
        else:
            status = "already_settled" if outcome else "silence"
        results.append({"decision": answer.decision, "status": status, "outcome": outcome})
    if listed:
        return reply(results)
    if results[0]["status"] == "unknown":
        raise Refusal(404, f"There is no decision {answers[0].decision!r}.")
    if results[0]["status"] == "unknown_item":
        raise InputError(f"There is no item {answers[0].item!r}.")
    return reply(results[0])
