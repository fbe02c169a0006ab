"""What a scripted user does, and what a scenario may expect of the agent."""

import re
from collections.abc import Iterator
from datetime import datetime, time, timedelta
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import AfterValidator, Field, GetJsonSchemaHandler, model_validator

from betimes.agent.parsing import parse_context, zone_name
from betimes.agent.yamlfile import Keys
from betimes.plugins.contracts.item import Scalar
from betimes.plugins.errors import OptionError, did_you_mean
from betimes.scenarios.fields import Duration, File, ItemEntry, Position, Share, spell
from betimes.scenarios.spec import Documented

WEEKDAYS = ["mon", "tue", "wed", "thu", "fri", "sat", "sun"]
CLOCK = re.compile(rf"(?:({'|'.join(WEEKDAYS)})[a-z]*\s+)?([01]?\d|2[0-3]):([0-5]\d)", re.IGNORECASE)
MOST_STEPS = 200_000
AVERAGES = ("regret_below", "reward_above")


def next_time(clock: str, now: datetime) -> datetime:
    """The first moment from `now` on at which the clock reads "08:30" or "Sat 08:30"."""
    match = CLOCK.fullmatch(clock.strip())
    if not match:
        raise ValueError(f"a time is written like 08:30 or Sat 18:00, not {clock!r:.60}.")
    weekday, hour, minute = match.groups()
    today = datetime.combine(now.date(), time(int(hour), int(minute)), now.tzinfo)
    days = (today + timedelta(days=ahead) for ahead in range(8))
    return next(
        day for day in days if day >= now and (not weekday or WEEKDAYS[day.weekday()] == weekday.lower())
    )


def _clock(text: str) -> str:
    next_time(text, datetime.min)
    return text


class Phrase(Documented):
    """A mapping with one main key and some that qualify it, or a bare word that stands for `word: true`."""

    BARE: ClassVar[tuple[str, ...]]
    QUALIFIERS: ClassVar[dict[str, tuple[str, ...]]]  # the main keys that each goes with; none for any
    NEEDS: ClassVar[dict[str, str]]

    @classmethod
    def _verbs(cls) -> list[str]:
        return [name for name in cls.model_fields if name not in cls.QUALIFIERS]

    @property
    def verb(self) -> str:
        return next(name for name in self._verbs() if getattr(self, name) is not None)

    @model_validator(mode="before")
    @classmethod
    def _spell_out(cls, data: Any) -> Any:
        if isinstance(data, str) and data not in cls.BARE:
            hint = f"Write `{data}: ...`." if data in cls.model_fields else did_you_mean(data, cls.BARE)
            raise ValueError(f"{data!r:.60} cannot stand alone. {hint}")
        return {data: True} if isinstance(data, str) else data

    @model_validator(mode="after")
    def _one_verb(self) -> Self:
        verbs = [name for name in self._verbs() if getattr(self, name) is not None]
        if len(verbs) != 1:
            found = f"not {' and '.join(verbs)}: start each with its own dash" if verbs else "not none"
            raise ValueError(f"give one of {', '.join(self._verbs())}, {found}.")
        for name in sorted(self.model_fields_set & self.QUALIFIERS.keys()):
            if self.QUALIFIERS[name] and self.verb not in self.QUALIFIERS[name]:
                raise OptionError(f"{name} goes with {' or '.join(self.QUALIFIERS[name])}.", name)
        if self.verb in self.NEEDS and not getattr(self, self.NEEDS[self.verb]):
            raise ValueError(f"{self.verb} needs {self.NEEDS[self.verb]!r} beside it.")
        return self

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: GetJsonSchemaHandler) -> dict[str, Any]:
        schema = handler(core)
        whole = handler.resolve_ref_schema(schema)
        whole |= {"type": ["object", "string"], "pattern": f"^({'|'.join(cls.BARE)})$"}
        return schema


class Expectation(Phrase):
    """A label is an item's id, name, category or keyword, or `anything`."""

    BARE = ("silent",)
    QUALIFIERS: ClassVar = {
        "at_least": ("suggests",),
        "because": ("silent",),
        "over": ("prefers",),
        "share": ("suggests", "never", "says", "silent", "at_most", "at_most_a_day", "prefers", "outcome"),
    }
    NEEDS: ClassVar = {"prefers": "over"}

    suggests: str | None = None
    """An item with this label was suggested."""
    at_least: int = Field(1, ge=1)
    never: str | None = None
    """No item with this label was suggested."""
    says: str | None = None
    """A suggestion held this text."""
    silent: Literal[True] | None = None
    """Nothing was suggested."""
    because: str | None = None
    """A reason for the silence held this text."""
    at_most: int | None = Field(None, ge=0)
    """No user got more suggestions than this."""
    at_most_a_day: int | None = Field(None, ge=0)
    """No user got more suggestions than this on one of their own days."""
    prefers: str | None = None
    """The last decision that weighed both labels expected more of this one."""
    over: str | None = None
    outcome: Literal["accepted", "refused", "ignored"] | None = None
    """How the last suggestion to settle ended."""
    regret_below: float | None = None
    """A bound on the regret of a decision, averaged over decisions and then over the seeds."""
    reward_above: float | None = None
    """A bound on the total reward, averaged over the seeds."""
    share: Share = 1
    """It has to hold on at least this share of the seeds."""

    def labels(self) -> Iterator[tuple[str, str]]:
        for key in ("suggests", "never", "prefers", "over"):
            if (label := getattr(self, key)) is not None:
                yield key, label

    def __str__(self) -> str:
        given = [self.verb, *(name for name in self.QUALIFIERS if name in self.model_fields_set)]
        words = (f"{name.replace('_', ' ')} {getattr(self, name)}" for name in given if name != "share")
        return " ".join(words).replace("silent True", "silent")


Features = Annotated[
    dict[str, Scalar | None], AfterValidator(lambda given: parse_context(given, keep_none=True))
]


class Step(Phrase):
    BARE = ("restart", "accept", "refuse", "ignore")
    QUALIFIERS: ClassVar = {
        "speed": ("travel", "track"),
        "accuracy": ("move", "travel", "track", "stay"),
        "lasts": ("context", "add"),
        "steps": ("repeat",),
        "until": ("repeat",),
    }
    NEEDS: ClassVar = {"repeat": "steps"}

    at: Annotated[str, AfterValidator(_clock)] | None = None
    """Wait until the user's clock next reads 08:30, or Sat 18:00."""
    wait: Duration | None = None
    move: str | Position | None = None
    """Report one fix at a spot, an item or [lat, lon]."""
    travel: str | Position | None = None
    """Go there in a straight line, with a fix each minute."""
    track: File | None = None
    """Follow a GPX file from now on, at its own pace unless `speed` is given."""
    stay: Duration | None = None
    """Stand still, with a fix each minute that is off by about `accuracy`."""
    speed: float | None = Field(None, ge=0.1, le=400)
    """Metres a second."""
    accuracy: float = Field(10, ge=0, le=1e6)
    """Metres."""
    context: Features | None = None
    lasts: Duration | None = None
    accept: Literal[True] | None = None
    refuse: Literal[True] | None = None
    rate: float | None = None
    """Answer with a reward."""
    ignore: Literal[True] | None = None
    """Say nothing until the suggestion lapses."""
    likes: dict[str, Share] | None = None
    """Answer by these chances from now on."""
    snooze: Duration | None = None
    opt_out: bool | None = None
    add: ItemEntry | None = None
    remove: str | None = None
    restart: Literal[True] | None = None
    """Save the agent and start a new one from what was saved."""
    repeat: int | None = Field(None, ge=1)
    steps: "list[Step]" = Field(default_factory=list)
    until: Expectation | None = None
    """End the repeats once this holds of them. It is a failure if it never does."""
    expect: Expectation | None = None
    """It is about the step before it. A whole `repeat` counts as one step."""

    def __str__(self) -> str:
        value = getattr(self, self.verb)
        if self.verb in ("wait", "stay", "snooze"):
            value = spell(value)
        elif isinstance(value, dict):
            value = ", ".join(f"{key}={entry}" for key, entry in value.items())
        value = self.add.id if self.add else self.track.name if self.track else value
        return self.verb if self.verb in self.BARE else f"{self.verb.replace('_', ' ')} {value}"


def walk(steps: list[Step], keys: Keys) -> Iterator[tuple[Keys, Step]]:
    """Every step once, with its place in the file."""
    for position, step in enumerate(steps):
        yield (*keys, position), step
        yield from walk(step.steps, (*keys, position, "steps"))


def _length(steps: list[Step]) -> int:
    return sum((step.repeat or 1) * (_length(step.steps) or 1) for step in steps)


class Script(Documented):
    timezone: Annotated[str, AfterValidator(zone_name)] | None = None
    """The agent's, unless given."""
    language: str | None = None
    profile: Features | None = None
    likes: dict[str, Share] | None = None
    """Answer every suggestion: yes with the chance of the first label that fits the item, else no."""
    timeline: list[Step] = Field(min_length=1)

    @model_validator(mode="after")
    def _playable(self) -> Self:
        for keys, step in walk(self.timeline, ["timeline"]):
            if step.expect and keys[-1] == 0:
                raise OptionError("an expectation is about the step before it, and there is none.", *keys)
            if (expected := step.expect or step.until) and expected.verb in AVERAGES:
                raise OptionError(
                    f"{expected.verb} belongs in the `expect` list of the whole scenario.", *keys
                )
        if _length(self.timeline) > MOST_STEPS:
            raise OptionError(f"with its repeats it is over the limit of {MOST_STEPS:,} steps.", "timeline")
        return self
