"""A scenario file: a world, scripted users, the agent's settings, variants of them, and expectations."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import reduce
from itertools import product, starmap
from math import prod
from pathlib import Path
from typing import Any, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    NaiveDatetime,
    PrivateAttr,
    ValidationInfo,
    model_validator,
)

from betimes.agent.settings import Settings
from betimes.agent.yamlfile import Keys, line_of, load_yaml, validate
from betimes.plugins.errors import InputError, OptionError, did_you_mean
from betimes.plugins.registry import Registry
from betimes.scenarios.fields import File, ItemEntry, Position
from betimes.scenarios.script import Expectation, Script, Step, walk
from betimes.scenarios.spec import CheckinsSpec, CitySpec, Documented, PeopleSpec

BUNDLED = Path(__file__).with_name("bundled")
MOST_VARIANTS = 200

# Part of a scenario, in the shape of its file, to be laid over it.
Changes = Mapping[str, Any]


class Scenario(Documented):
    description: str = ""
    start: NaiveDatetime = Field(datetime(2026, 4, 6), ge=datetime(1971, 1, 1), le=datetime(2200, 1, 1))
    """When it begins, in the agent's time zone. The default is a Monday."""
    seeds: int = Field(1, ge=1, le=1000)
    """How many runs `simulate` and pytest make."""
    agent: Settings = Settings()
    catalog: File | None = None
    items: list[ItemEntry] = Field(default_factory=list)
    city: CitySpec | None = None
    people: PeopleSpec | None = None
    """Simulated people. They need no `city` to be given."""
    checkins: CheckinsSpec | None = None
    spots: dict[str, Position] = Field(default_factory=dict)
    """Named positions for timelines."""
    users: dict[str, Script] = Field(default_factory=dict)
    expect: list[Expectation] = Field(default_factory=list)
    """About the whole run and everyone in it."""
    variants: dict[str, dict[str, Any]] = Field(default_factory=dict)
    """Named changes to this file, which `compare` plays against each other."""
    sweep: dict[str, list[Any]] = Field(default_factory=dict)
    """Dotted keys and the values that `compare` tries, in all combinations."""

    # Changes are laid over what was written, so that they are checked and resolved as the file was.
    _written: Changes = PrivateAttr(default_factory=dict)
    _folder: Path = PrivateAttr(Path())
    _file: Path | None = PrivateAttr(None)

    @property
    def name(self) -> str:
        return self._file.name.partition(".")[0] if self._file else "scenario"

    def where(self, keys: Keys) -> str:
        """A place in the file, as a message names it."""
        path = ".".join(map(str, keys))
        return f"{self._file}, line {line_of(self._file, keys)}: {path}" if self._file else path

    def steps(self) -> Iterator[tuple[Keys, Step]]:
        for user, script in self.users.items():
            yield from walk(script.timeline, ("users", user, "timeline"))

    def expectations(self) -> Iterator[tuple[Keys, Expectation]]:
        for keys, step in self.steps():
            for key, expectation in (("expect", step.expect), ("until", step.until)):
                if expectation:
                    yield (*keys, key), expectation
        for position, expectation in enumerate(self.expect):
            yield ("expect", position), expectation

    def changed(self, *changes: Changes, source: str = "changes") -> "Scenario":
        """This scenario with the changes laid over it in turn."""
        written = reduce(overlay, changes, self._written)
        other = validate(written, Scenario, source=source, folder=self._folder)
        other._file = self._file
        return other

    def variant(self, *changes: Changes, source: str = "changes") -> "Scenario":
        """As `changed`, but with no variants or sweep of its own."""
        return self.changed(*changes, {"variants": None, "sweep": None}, source=source)

    @model_validator(mode="wrap")
    @classmethod
    def _whole(cls, data: Any, handler: ModelWrapValidatorHandler[Self], info: ValidationInfo) -> Self:
        self = handler(data)
        if data is self:
            return self
        self._written, self._folder = data, (info.context or {}).get("folder", Path())
        if not (self.people or self.checkins or self.users):
            raise ValueError("nobody is in this scenario. Give it `people`, `users` or `checkins`.")
        trials: list[tuple[Keys, Changes]] = [
            (("variants", name), changes) for name, changes in self.variants.items()
        ]
        for key, values in self.sweep.items():
            trials += [(("sweep", key), dotted(key, value)) for value in values]
        for keys, changes in trials:
            try:
                self.variant(changes, source="with this change")
            except InputError as error:
                raise OptionError(str(error), *keys) from None
        return self


def overlay(base: Any, changes: Any) -> Any:
    """Mappings merge, and a key set to None goes back to its default. Anything else replaces."""
    if not isinstance(changes, Mapping):
        return changes
    # A plugin picked by its bare name can be given options; another plugin takes none of the old ones.
    if isinstance(base, str):
        base = {"name": base}
    if not isinstance(base, Mapping) or changes.get("name", base.get("name")) != base.get("name"):
        base = {}
    merged = {**base, **{key: overlay(base.get(key), value) for key, value in changes.items()}}
    return {key: value for key, value in merged.items() if key not in changes or value is not None}


def dotted(key: str, value: Any) -> Changes:
    """`a.b` and 1 as {a: {b: 1}}."""
    *outer, last = key.split(".")
    return reduce(lambda inner, name: {name: inner}, reversed(outer), {last: value})


def swept(sweep: Mapping[str, list[Any]]) -> dict[str, list[Changes]]:
    """Every combination of the values, by a name that spells it out."""
    if not 0 < prod(map(len, sweep.values())) <= MOST_VARIANTS:
        raise InputError(f"A sweep must come to between 1 and {MOST_VARIANTS} combinations.")
    combinations = ([*zip(sweep, values, strict=True)] for values in product(*sweep.values()))
    return {
        " ".join(f"{key.removeprefix('agent.')}={value}" for key, value in pairs): [*starmap(dotted, pairs)]
        for pairs in combinations
    }


def named_agents(registry: Registry) -> dict[str, Changes]:
    """The changes to an agent's settings that the name of a learner or of a model stands for."""
    learners = {name: {"learner": name} for name in registry.offers["learners"]}
    models = {name: {"learner": "bandit", "model": name} for name in registry.offers["models"]}
    return {"agent": {}, **learners, **models}


def bundled() -> dict[str, Path]:
    return {path.stem: path for path in sorted(BUNDLED.glob("*.yaml"))}


def load_scenario(name: str | Path) -> Scenario:
    """From a YAML file, or by the name of a bundled scenario."""
    path = Path(name) if Path(name).is_file() else bundled().get(str(name))
    if path is None:
        raise InputError(f"{name} is no file and no bundled scenario. {did_you_mean(str(name), bundled())}")
    scenario = load_yaml(path, Scenario)
    scenario._file = path
    return scenario
