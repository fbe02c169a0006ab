"""The engine's settings. The service and the simulator add theirs by subclassing."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar
from zoneinfo import ZoneInfo

from pydantic import (
    AfterValidator,
    Field,
    PositiveFloat,
    PositiveInt,
    StrictBool,
    ValidationInfo,
    model_validator,
)

from betimes.agent.parsing import zone_name
from betimes.agent.wording import Phrases
from betimes.agent.yamlfile import Keys, LocalPath, Section, load_yaml, validate
from betimes.plugins.errors import OptionError, PluginError
from betimes.plugins.guards import DEFAULT_GUARDS
from betimes.plugins.registry import Registry

PickSetting = str | dict[str, Any]
LEARNER_PARTS = ("model", "posterior", "explorer", "featurizer")


class Rewards(Section):
    """What each outcome is worth beside silence, which is worth 0."""

    accepted: float = 1.0
    refused: float = -0.3
    ignored: float = -0.1

    @model_validator(mode="after")
    def _worth_speaking(self) -> Self:
        if self.accepted <= max(0, self.refused, self.ignored):
            raise ValueError(
                "accepted must be worth more than 0, refused and ignored, or nothing is worth saying."
            )
        return self


class Nearby(Section):
    radius_metres: PositiveFloat = 400
    max_candidates: Annotated[int, Field(gt=0, le=10_000)] = 30


class Answers(Section):
    window_minutes: PositiveFloat = 30
    request_days: PositiveFloat = 7
    max_open_requests: PositiveInt = 20_000
    visit_metres: PositiveFloat = 50
    visit_minutes: PositiveFloat = 3


class Settings(Section):
    learner: PickSetting = "bandit"
    model: PickSetting | None = None
    posterior: PickSetting | None = None
    explorer: PickSetting | None = None
    featurizer: PickSetting | None = None
    # A list replaces the default guards. A mapping changes, adds or (with false) removes single ones.
    guards: list[PickSetting] | dict[str, dict[str, Any] | StrictBool] = Field(default_factory=dict)
    plugins: list[LocalPath] = Field(default_factory=list)
    facts: LocalPath | None = None
    rewards: Rewards = Rewards()
    nearby: Nearby = Nearby()
    answers: Answers = Answers()
    context_minutes: PositiveFloat = 120
    timezone: Annotated[str, AfterValidator(zone_name)] = "UTC"
    language: str = "en"
    wording: dict[str, Phrases] = Field(default_factory=dict)
    shadow: bool = False
    holdout: Annotated[float, Field(ge=0, lt=1)] = 0
    store: str | None = None
    max_users: PositiveInt = 200_000

    @property
    def zone(self) -> ZoneInfo:
        return ZoneInfo(self.timezone)

    def learner_parts(self) -> dict[str, PickSetting]:
        """Those that were set. The learner owns the defaults."""
        return {part: pick for part in LEARNER_PARTS if (pick := getattr(self, part)) is not None}

    def guard_picks(self) -> dict[str | int, PickSetting]:
        if isinstance(self.guards, list):
            return dict(enumerate(self.guards))
        chosen = dict.fromkeys(DEFAULT_GUARDS, True) | self.guards
        return {
            name: name if options is True else {**options, "name": name}
            for name, options in chosen.items()
            if options is not False
        }

    def picks(self) -> Iterator[tuple[Keys, str, PickSetting]]:
        """Each plugin that was picked: where in the settings, its kind, and the pick."""
        if "learner" in self.model_fields_set:
            yield ["learner"], "learners", self.learner
        for part, pick in self.learner_parts().items():
            yield [part], f"{part}s", pick
        if isinstance(self.guards, dict):
            yield from ((["guards", name], "guards", name) for name in self.guards)
        if self.guards:
            yield from ((["guards", key], "guards", pick) for key, pick in self.guard_picks().items())

    @model_validator(mode="after")
    def _check_picks(self, info: ValidationInfo) -> Self:
        # Settings made in code may go with a registry made in code; that checks them as it creates.
        if not info.context:
            return self
        for position, path in enumerate(self.plugins):
            if not path.is_file():
                raise OptionError(f"There is no file {path}.", "plugins", position)
        if picks := list(self.picks()):
            registry = Registry(self.plugins)
            for keys, kind, pick in picks:
                try:
                    registry.check(kind, pick)
                except OptionError as error:
                    raise OptionError(str(error), *keys, *error.keys) from None
                except PluginError as error:
                    raise OptionError(str(error), *keys) from None
        return self


AnySettings = TypeVar("AnySettings", bound=Settings)
Config = Settings | Mapping[str, Any] | str | Path | None


def load_settings(config: Config, model: type[AnySettings]) -> AnySettings:
    """From a YAML file, a mapping of the same shape, other settings, or the defaults."""
    if isinstance(config, model):
        return config
    if isinstance(config, str | Path):
        return load_yaml(config, model)
    if isinstance(config, Settings):
        config = config.model_dump(exclude_unset=True, include=set(model.model_fields))
    return validate(dict(config) if isinstance(config, Mapping) else config or {}, model, source="config")
