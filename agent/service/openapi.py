"""The OpenAPI description, made from the routes and from the types that the parser fills."""

import inspect
import re
from collections.abc import Callable, Sequence
from dataclasses import fields
from importlib.metadata import version
from typing import Any, get_type_hints

from aiohttp import web
from pydantic import TypeAdapter

from betimes.agent.parsing import EVENTS
from betimes.agent.service.access import Route
from betimes.agent.values import ANSWERS
from betimes.plugins.contracts.events import Feedback, Request
from betimes.plugins.contracts.item import Item

Schema = dict[str, Any]

_TIME = {"type": ["string", "number"], "description": "ISO 8601 with an offset, or Unix seconds."}
_SPECIAL = {
    **dict.fromkeys(("at", "snooze_until", "starts", "expires"), _TIME),
    "outcome": {"enum": list(ANSWERS)},
    "put": {"type": "array", "items": {"$ref": "#/components/schemas/Item"}},
}
_ERRORS = (
    "400 wrong input, 401 no token, 403 not allowed, 404 unknown, 413 too large, 429 too fast, 503 no store."
)


def described(
    body: str | None = None, answer: str | None = None, *, batch: bool = False, query: Sequence[str] = ()
) -> Callable[[Route], Route]:
    """Name a route's schemas. With `batch`, the body may also be a list."""

    def mark(handler: Route) -> Route:
        handler.__dict__["described"] = (body, answer, batch, query)
        return handler

    return mark


def _ref(name: str) -> Schema:
    return {"$ref": f"#/components/schemas/{name}"}


def _list(schema: Schema) -> Schema:
    return {"type": "array", "items": schema}


def _object(**properties: Any) -> Schema:
    """Each property is a schema, or a Python type."""
    made = {
        key: kind if isinstance(kind, dict) else TypeAdapter(kind).json_schema()
        for key, kind in properties.items()
    }
    return {"type": "object", "properties": made}


def _form(kind: Any, label: str | None = None) -> Schema:
    names = (
        [field.name for field in fields(kind)] if kind is Item else [f for f in kind._fields if f != "zone"]
    )
    hints = get_type_hints(kind)
    required = ["id"] if kind is Item else [name for name in names if name not in kind._field_defaults]
    tag = {"type": {"const": label}} if label else {}
    schema = _object(**tag, **{name: _SPECIAL.get(name, hints[name]) for name in names})
    return schema | {"required": [*tag, *required], "additionalProperties": False}


def _schemas() -> dict[str, Schema]:
    maybe_text, maybe_number = str | None, float | None
    button = _object(title=str, outcome=str, payload=str)
    return {
        "Event": {"oneOf": [_form(kind, label) | {"title": label} for label, (kind, _) in EVENTS.items()]},
        "Request": _form(Request),
        "Feedback": _form(Feedback),
        "Item": _form(Item),
        "Items": _object(items=_list(_ref("Item"))),
        "Act": _object(
            **dict.fromkeys(("decision", "user", "item", "text", "language"), str),
            buttons=_list(button),
            channel=maybe_text,
            at=float,
            expires=float,
        ),
        "Acts": _object(acts=_list(_ref("Act"))),
        "Decision": _object(
            **dict.fromkeys(("id", "user", "mode", "why"), str),
            **dict.fromkeys(("number", "version"), int),
            **dict.fromkeys(("at", "probability", "silence"), float),
            **dict.fromkeys(("test", "asked", "may_stay_silent"), bool),
            **dict.fromkeys(("item", "chosen", "reason", "delivery_detail", "credited", "cause"), maybe_text),
            **dict.fromkeys(("means", "spreads", "probabilities"), list[float]),
            **dict.fromkeys(("reward", "settled_at"), maybe_number),
            context=dict,
            candidates=list[str],
            vetoes=dict[str, str],
            memories=list[dict[str, Any]],
            act={"anyOf": [_ref("Act"), {"type": "null"}]},
            delivery={"enum": ["pending", "unconfirmed", "delivered", "undelivered", None]},
            outcome={"enum": [*ANSWERS, "undelivered", None]},
        ),
        "Decisions": _object(decisions=_list(_ref("Decision"))),
        "EventsTaken": _object(
            accepted=int,
            decisions=_list(_ref("Decision")),
            skipped=_list(_object(index=int, reason=str)),
            held=dict[str, str],
        ),
        "FeedbackTaken": _object(
            decision=str,
            status={"enum": ["settled", "already_settled", "silence", "unknown", "unknown_item"]},
            outcome=maybe_text,
        ),
        "Error": _object(error=str),
    }


def _content(name: str | None, batch: bool = False) -> Schema:
    schema = {} if name is None else {"oneOf": [_ref(name), _list(_ref(name))]} if batch else _ref(name)
    return {"content": {"application/json": {"schema": schema}}}


def _operation(path: str, handler: Any) -> Schema:
    body, answer, batch, query = getattr(handler, "described", (None, None, False, ()))
    summary, _, more = (inspect.getdoc(handler) or "").partition("\n")
    text = {"schema": {"type": "string"}}
    operation: Schema = {
        "operationId": handler.__name__,
        "summary": summary,
        "description": more.strip(),
        "parameters": [
            *({"name": name, "in": "path", "required": True} | text for name in re.findall(r"{(\w+)}", path)),
            *({"name": name, "in": "query"} | text for name in query),
        ],
        "responses": {
            "200": {"description": "Done."} | _content(answer, batch and answer != "EventsTaken"),
            "default": {"description": _ERRORS} | _content("Error"),
        },
    }
    if body:
        operation["requestBody"] = {"required": True} | _content(body, batch)
    audience = getattr(handler, "audience", None)
    if audience:
        operation["security"] = [{"operator": []}, {"user": []}] if audience == "users" else []
    return operation


def describe(app: web.Application) -> Schema:
    """Routes with no docstring, such as static files, are left out."""
    paths: dict[str, Schema] = {}
    for route in app.router.routes():
        if (
            route.method != "HEAD"
            and route.resource
            and inspect.isfunction(route.handler)
            and route.handler.__doc__
        ):
            path = route.resource.canonical
            paths.setdefault(path, {})[route.method.lower()] = _operation(path, route.handler)
    bearer = {"type": "http", "scheme": "bearer"}
    return {
        "openapi": "3.1.0",
        "info": {"title": "Betimes", "version": version("betimes")},
        "paths": paths,
        "security": [{"operator": []}],
        "components": {"schemas": _schemas(), "securitySchemes": {"operator": bearer, "user": bearer}},
    }
