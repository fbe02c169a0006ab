"""Finds what keeps suggestions from flowing between Betimes and Rasa, and says how to mend each thing."""

import os
import shutil
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from importlib.metadata import distributions
from pathlib import Path
from typing import Any, Literal, NamedTuple

from betimes.agent.rasa.actions import ID, PROBE, TRIGGER, Client, ServiceError
from betimes.agent.rasa.api import DEFAULT_URL, RasaApi, RasaError
from betimes.agent.rasa.assistant import ACTION_NAMES, INTENTS, Assistant, mappings, names
from betimes.agent.rasa.scaffold import THIN_ACTIONS
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.settings import load_settings

SUGGEST = "action_betimes_suggest"
# What can arrive while a form is open: the trigger, and the buttons of an earlier suggestion.
NOT_FOR_FORMS = (TRIGGER, "betimes_accept", "betimes_refuse", "betimes_why", "betimes_not_now")
INIT = "Run `betimes rasa init .` in the assistant's folder."


class Finding(NamedTuple):
    level: Literal["ok", "note", "fault"]
    found: str
    mend: str = ""


def _verdict(good: object, if_good: str, if_bad: str, mend: str) -> Finding:
    return Finding("ok", if_good) if good else Finding("fault", if_bad, mend)


def _lacking(intents: set[str], actions: set[str]) -> str:
    missing = [name for name in (*INTENTS, *ACTION_NAMES) if name not in intents | actions]
    return ", ".join(missing[:3]) + (f" and {len(missing) - 3} more" if len(missing) > 3 else "")


def _merged(domains: Iterable[dict[str, Any]], section: str) -> dict[str, dict[str, Any]]:
    parts = (part for domain in domains for part in mappings(domain.get(section)))
    return {name: spec for part in parts for name, spec in part.items() if isinstance(spec, dict)}


def check_forms(domains: Collection[dict[str, Any]]) -> Iterator[Finding]:
    slots = _merged(domains, "slots")
    for form, spec in _merged(domains, "forms").items():
        unguarded = [
            slot
            for slot in sorted(names(spec.get("required_slots")) & slots.keys())
            for mapping in mappings(slots[slot].get("mappings"))
            if mapping.get("type") in ("from_text", "from_intent") and not mapping.get("intent")
            if set(NOT_FOR_FORMS) - names(spec.get("ignored_intents")) - names(mapping.get("not_intent"))
        ]
        if unguarded:
            yield Finding(
                "fault",
                f"The form {form} would take a suggestion, or a click on one, for the slot {unguarded[0]}.",
                f"Add to the form:  ignored_intents: [{', '.join(NOT_FOR_FORMS)}]",
            )


def check_files(assistant: Assistant, service: str) -> Iterator[Finding]:
    lacking = _lacking(assistant.declared("intents"), assistant.declared("actions"))
    yield _verdict(
        not lacking, "The domain has the intents and actions.", f"The domain lacks {lacking}.", INIT
    )
    ruled = any(TRIGGER in str(rule) and SUGGEST in str(rule) for rule in assistant.rules)
    yield _verdict(ruled, "A rule says suggestions.", f"No rule leads from {TRIGGER} to {SUGGEST}.", INIT)
    policies = [str(policy.get("name")) for policy in mappings(assistant.config.get("policies"))]
    if policies and not any(name.endswith("RulePolicy") for name in policies):
        yield Finding("fault", "config.yml has no RulePolicy.", "Add `- name: RulePolicy` under `policies`.")
    yield from check_forms(assistant.domains.values())
    yield from _check_action_server(assistant, service)
    if "socketio" in assistant.channels:
        yield from _check_socket(assistant.channels["socketio"])
    if not assistant.pushing_channels:
        yield Finding(
            "note",
            "No channel in credentials.yml can push, so suggestions wait at GET /v1/users/{id}/acts.",
            "Have your client fetch them there, or add a channel such as callback, socketio or telegram.",
        )


def _check_socket(options: Any) -> Iterator[Finding]:
    if not any(one.get("session_persistence", "").lower() == "true" for one in mappings(options)):
        found = "On the socketio channel a user gets a new id with each connection."
        yield Finding("fault", found, "In credentials.yml, give socketio  session_persistence: true")
    if program := shutil.which("rasa"):
        folders = [
            str(path) for path in Path(program).resolve().parents[1].glob("lib/python3*/site-packages")
        ]
        for package in distributions(name="python-socketio", path=folders):
            if [int(part) for part in package.version.split(".")[:2]] >= [5, 10]:
                found = f"Rasa's socketio channel is mute with python-socketio {package.version}."
                yield Finding("fault", found, "In Rasa's environment:  pip install 'python-socketio<5.10'")


def _check_action_server(assistant: Assistant, service: str) -> Iterator[Finding]:
    url, file, own = assistant.action_url, assistant.endpoints_file.name, sorted(assistant.own_actions)
    if not url:
        url = "http://127.0.0.1:5055/webhook" if own else f"{service}/webhook"
        yield Finding("fault", f"{file} has no action_endpoint.", f'Add  action_endpoint: {{url: "{url}"}}')
    elif own and url.replace("localhost", "127.0.0.1") == f"{service}/webhook":
        mend = f"Point action_endpoint at your own action server, with {THIN_ACTIONS} in it."
        yield Finding("fault", f"{file} sends {own[0]} to Betimes, which does not have it.", mend)


async def _check_service(client: Client, config: Path) -> Finding:
    try:
        found = await client.call("/webhook")
    except ServiceError as error:
        return Finding("fault", str(error), _service_mend(str(error), "here"))
    if not found:
        return Finding("fault", f"{client.url} is not a Betimes service.", "Give its address with --service.")
    return _verdict(
        found["has_sink"],
        f"Betimes answers at {client.url}, and pushes to Rasa.",
        f"The service at {client.url} has no Rasa sink.",
        f"Put `sinks: [rasa]` in {config}, and start the service with `betimes serve {config}`.",
    )


def _service_mend(error: str, where: str) -> str:
    if error.startswith(("Betimes answered 401", "Betimes answered 403")):
        return f"Set BETIMES_TOKEN {where} to the service's token."
    return f"Start it with `betimes serve betimes.yml`, or set BETIMES_URL {where} to its address."


async def _check_rasa(rasa: RasaApi, assistant: Assistant, channel: str | None) -> AsyncIterator[Finding]:
    retrain = f"Run `{assistant.train_command}`, and start Rasa again."
    try:
        domain = await rasa.call("/domain")
        yield Finding("ok", f"Rasa's API answers at {rasa.url.origin()}.")
        if lacking := _lacking(names(domain.get("intents")), names(domain.get("actions"))):
            yield Finding("fault", f"The model that Rasa runs lacks {lacking}.", retrain)
            return
        if not assistant.domains:
            for finding in check_forms([domain]):
                yield finding
        if channel:
            yield await _check_channel(rasa, channel)
        yield await _probe(rasa, assistant, retrain)
    except RasaError as error:
        found, _, mend = str(error).partition(". ")
        yield Finding(
            "fault", f"{found.rstrip('.')}.", mend.replace("rasa run --enable-api", assistant.run_command)
        )


async def _check_channel(rasa: RasaApi, channel: str) -> Finding:
    if channel == "callback":
        try:
            pushes = bool(await rasa.call("/webhooks/callback/"))
        except RasaError:
            pushes = False
    else:
        pushes = "messages" not in await rasa.trigger(PROBE, PROBE, channel)
    return _verdict(
        pushes,
        f"Rasa can push on {channel}.",
        f"Rasa has no channel {channel!r} that can push.",
        "Check its spelling in the sink's settings, and that Rasa's credentials.yml has it.",
    )


async def _probe(rasa: RasaApi, assistant: Assistant, retrain: str) -> Finding:
    """Sends a trigger the whole way round, in a conversation of its own. The action says nothing."""
    await rasa.clear_slots(PROBE, [ID])
    tracker = (await rasa.trigger(PROBE, PROBE, events="APPLIED"))["tracker"]
    if result := tracker["slots"].get(ID):
        mend = _service_mend(result, "for the action server")
        return _verdict(
            result == "ok",
            "A trigger reaches the action, and the action Betimes.",
            f"The action says: {result}",
            mend,
        )
    if [event.get("name") for event in tracker["events"] if event["event"] == "action"][-2:-1] != [SUGGEST]:
        return Finding("fault", f"Rasa does not answer {TRIGGER} with {SUGGEST}.", retrain)
    if assistant.own_actions:
        mend = f"Start your action server with {THIN_ACTIONS} in it: `SANIC_HOST=127.0.0.1 rasa run actions`."
    else:
        mend = (
            f"Start Rasa with `{assistant.run_command}`. Its action_endpoint needs the service's "
            "/webhook as its `url`, and the service's token, if it has one, as its `token`."
        )
    return Finding("fault", "Rasa could not run the action.", mend)


async def examine(
    assistant: Assistant, config: Path, rasa_url: str | None, service_url: str | None
) -> list[Finding]:
    """Addresses and tokens that are not given come from `config`, the service's settings."""
    settings = load_settings(config if config.exists() else None, ServiceSettings)
    sink = next((pick for pick in mappings(settings.sinks) if pick["name"] == "rasa"), {})
    service_url = (service_url or f"http://127.0.0.1:{settings.service.port}").rstrip("/")
    token = os.environ.get("BETIMES_TOKEN") or (
        settings.service.token and settings.service.token.get_secret_value()
    )
    if assistant.domains:
        findings = list(check_files(assistant, service_url))
    else:
        findings = [Finding("note", f"{assistant.folder} holds no assistant, so no files were checked.")]
    findings.append(await _check_service(Client(service_url, token or None), config))
    rasa = RasaApi(rasa_url or sink.get("url", DEFAULT_URL), sink.get("token"), sink.get("jwt"), seconds=30)
    try:
        return findings + [finding async for finding in _check_rasa(rasa, assistant, sink.get("channel"))]
    finally:
        await rasa.close()
