"""Adds Betimes to an assistant as files of its own, or makes a new assistant. It changes no file."""

import re
import shutil
from importlib.resources import files
from pathlib import Path

import jinja2
import yaml

from betimes.agent.rasa.actions import TRIGGER
from betimes.agent.rasa.assistant import ACTION_NAMES, INTENTS, OWN_ENDPOINTS, Assistant, plain
from betimes.plugins.errors import InputError

SETTINGS = "betimes.yml"
THIN_ACTIONS = "actions/betimes_actions.py"


def _examples(assistant: Assistant, renamed: dict[str, str]) -> dict[str, list[str]]:
    """Ours, less any that the assistant has: one sentence under two intents confuses its classifier."""
    ours = yaml.safe_load((files(__package__) / "templates" / "examples.yml").read_bytes())
    return {
        renamed.get(intent, intent): [text for text in texts if plain(text) not in assistant.examples]
        for intent, texts in ours.items()
    }


def plan(assistant: Assistant) -> dict[str, str]:
    """The text of each file that the assistant needs, by its path within the assistant's folder."""
    new = not assistant.domains
    yes = assistant.intent_for("yes", ("affirm", "yes")) or "betimes_accept"
    no = assistant.intent_for("no", ("deny", "no")) or "betimes_refuse"
    values = {
        "new": new,
        "yes": yes,
        "no": no,
        "intents": INTENTS,
        "actions": ACTION_NAMES,
        "examples": _examples(assistant, {"betimes_accept": yes, "betimes_refuse": no}),
        "channel": "callback" if "callback" in assistant.channels else None,
        "endpoints": _without_action_endpoint(assistant.endpoints_file),
    }
    templates = {"data/betimes.yml": "data.yml", SETTINGS: "betimes.yml"}
    if new:
        templates |= {name: name for name in ("config.yml", "credentials.yml", "domain.yml")}
        templates["data/greeting.yml"] = "greeting.yml"
    elif TRIGGER not in assistant.declared("intents"):
        templates["domain/betimes.yml"] = "domain.yml"
    # Rasa calls one action server. If the assistant needs its own, the Betimes actions must run there too.
    if not assistant.own_actions and not (assistant.action_url or "").endswith(":8470/webhook"):
        templates[OWN_ENDPOINTS if assistant.endpoints_file.exists() else "endpoints.yml"] = "endpoints.yml"
    loader = jinja2.PackageLoader(__name__.rpartition(".")[0])
    environment = jinja2.Environment(
        loader=loader, keep_trailing_newline=True, undefined=jinja2.StrictUndefined
    )
    # Quoted only where YAML needs it, as for an intent named "yes".
    environment.filters["scalar"] = lambda name: yaml.safe_dump(name, allow_unicode=True).partition("\n")[0]
    texts = {
        path: environment.get_template(f"{name}.jinja").render(values) for path, name in templates.items()
    }
    if assistant.own_actions:
        texts[THIN_ACTIONS] = (files(__package__) / "actions.py").read_text(encoding="utf-8")
    return texts


def _without_action_endpoint(path: Path) -> str:
    """The rest is copied as text, which keeps its types and its ${VARIABLES}."""
    text = path.read_text(encoding="utf-8-sig") if path.is_file() else ""
    return re.sub(r"(?m)^action_endpoint:.*\n?(?:(?:[ \t#].*)?\n|[ \t].*)*", "", text).strip()


def add_betimes(folder: Path) -> dict[str, bool]:
    """Each file that belongs there, and whether it was written. One that exists is kept as it is."""
    written = {}
    try:
        for name, text in plan(Assistant(folder)).items():
            path = folder / name
            written[name] = not (path.exists() or path.is_symlink())
            if written[name]:
                path.parent.mkdir(parents=True, exist_ok=True)
                with path.open("x", encoding="utf-8") as file:
                    if name == OWN_ENDPOINTS:  # it holds the passwords of the file that it copies
                        shutil.copymode(folder / "endpoints.yml", path)
                    file.write(text)
    except OSError as error:
        raise InputError(f"Cannot write {error.filename}: {error.strerror}.") from None
    return written
