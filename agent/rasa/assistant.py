"""What the files of a Rasa assistant say."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from betimes.agent.formats.table import open_text
from betimes.agent.rasa.actions import ACTIONS, CANNOT_PUSH, TRIGGER, Client
from betimes.plugins.errors import InputError

ANSWERS = ("accept", "refuse", "why", "not_now", "stop", "resume", "ask", "follow_up")
INTENTS = (TRIGGER, *(f"betimes_{name}" for name in ANSWERS))
ACTION_NAMES = tuple(action(Client()).name() for action in ACTIONS)
DOMAIN_KEYS = frozenset({"intents", "entities", "slots", "responses", "actions", "forms"})
# An assistant that has no action server is run with this copy of its endpoints, which names the service.
OWN_ENDPOINTS = "endpoints.betimes.yml"


def read_mapping(path: Path) -> dict[str, Any]:
    """All values stay text, because Rasa reads YAML 1.2, in which an intent may be named `yes`."""
    if not path.is_file():
        return {}
    with open_text(path) as file:
        try:
            content = yaml.load(file, yaml.BaseLoader)
        except (yaml.YAMLError, RecursionError) as error:
            raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())}") from None
    return content if isinstance(content, dict) else {}


def listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value] if value else []


def names(entries: Any) -> set[str]:
    """Of a domain's intents or actions, each of which is a name or a mapping from its name."""
    return {name for entry in listed(entries) for name in (entry if isinstance(entry, dict) else [entry])}


def mappings(value: Any) -> list[dict[str, Any]]:
    return [entry for entry in listed(value) if isinstance(entry, dict)]


def plain(example: str) -> str:
    return " ".join(re.findall(r"\w+", example.lower()))


class Assistant:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.environments: list[Path] = []
        files = {path: read_mapping(path) for path in self._yaml_files()}
        self.domains = {path: content for path, content in files.items() if DOMAIN_KEYS & content.keys()}
        self.rules = [rule for content in files.values() for rule in mappings(content.get("rules"))]
        self.config = self._top("config")
        self.endpoints_file = folder / (
            OWN_ENDPOINTS if (folder / OWN_ENDPOINTS).exists() else "endpoints.yml"
        )
        self.channels = {
            name: options for name, options in self._top("credentials").items() if name != "rasa"
        }
        self.examples: dict[str, str] = {}
        for block in (block for content in files.values() for block in mappings(content.get("nlu"))):
            given = block.get("examples", "")
            texts = (
                given.splitlines()
                if isinstance(given, str)
                else [one.get("text", "") for one in mappings(given)]
            )
            if "intent" in block:
                self.examples |= dict.fromkeys(map(plain, texts), block["intent"])

    def _top(self, name: str) -> dict[str, Any]:
        return read_mapping(self.folder / f"{name}.yml") or read_mapping(self.folder / f"{name}.yaml")

    def _yaml_files(self) -> Iterator[Path]:
        for root, folders, files in os.walk(self.folder):
            here = Path(root)
            if here != self.folder and ("pyvenv.cfg" in files or "conda-meta" in folders):
                self.environments.append(here)
                folders.clear()
            elif here == self.folder or here.relative_to(self.folder).parts[0].startswith(("data", "domain")):
                yield from (here / name for name in sorted(files) if name.lower().endswith((".yml", ".yaml")))
            else:
                folders.clear()

    def declared(self, section: str) -> set[str]:
        return {name for domain in self.domains.values() for name in names(domain.get(section))}

    def intent_for(self, word: str, usual_names: tuple[str, ...]) -> str | None:
        """The assistant's own intent for a word such as "yes"."""
        intents = self.declared("intents")
        return next((name for name in (self.examples.get(word), *usual_names) if name in intents), None)

    @property
    def action_url(self) -> str | None:
        endpoint = mappings(read_mapping(self.endpoints_file).get("action_endpoint"))
        return endpoint[0].get("url") if endpoint else None

    @property
    def own_actions(self) -> set[str]:
        return {name for name in self.declared("actions") if not name.startswith("utter_")} - set(
            ACTION_NAMES
        )

    @property
    def pushing_channels(self) -> list[str]:
        return [name for name in self.channels if name not in CANNOT_PUSH]

    @property
    def train_command(self) -> str:
        """Rasa reads one domain file, or every one below a folder, even those in a Python environment."""
        places = {path.relative_to(self.folder).parts[0] for path in self.domains}
        if len(places) == 1:
            return "rasa train" if places == {"domain.yml"} else f"rasa train --domain {places.pop()}"
        if self.environments:
            return f"mv {' '.join(sorted(places - {'domain'}))} domain/ && rasa train --domain domain"
        return "rasa train --domain ."

    @property
    def run_command(self) -> str:
        endpoints = f" --endpoints {OWN_ENDPOINTS}" if self.endpoints_file.name == OWN_ENDPOINTS else ""
        # Without a token, anyone who reaches Rasa's API can read every conversation.
        return f"rasa run --enable-api --interface 127.0.0.1{endpoints}"
