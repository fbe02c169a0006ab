"""The settings of a simulated world. Effects on appeal are in standard deviations of taste."""

import codecs
from typing import Annotated, Literal

from pydantic import AfterValidator, ConfigDict, Field

from betimes.agent.yamlfile import Section
from betimes.scenarios.fields import DAY, HOUR, Duration, File, Position, Share, Strength


class Documented(Section):
    """The text under each field reaches editors through the JSON Schema."""

    model_config = ConfigDict(use_attribute_docstrings=True)


def _known_encoding(name: str) -> str:
    try:
        return codecs.lookup(name).name
    except LookupError:
        raise ValueError(f"there is no encoding {name!r}. Try utf-8 or latin-1.") from None


class ReviewFile(Documented):
    file: File
    """A table with the columns `place`, `text` and, if known, `user`."""
    columns: tuple[str, ...] | None = None
    """The columns in order, for a file with no header."""
    quoted: bool = True
    """False where quotation marks are ordinary text."""
    encoding: Annotated[str, AfterValidator(_known_encoding)] = "utf-8-sig"


class CitySpec(Documented):
    map: File | None = None
    """An OpenStreetMap extract (.osm or .osm.pbf). Without one, streets and places are made up."""
    venues: list[str] = Field(
        ["restaurant", "cafe", "fast_food", "bar", "pub", "ice_cream", "bakery"], min_length=1
    )
    """The kinds of venue to take from the map."""
    reviews: ReviewFile | None = None
    """What the topics are fitted to. Without it, reviews are made up."""
    topics: int = Field(15, ge=2, le=200)
    keywords: int = Field(30, ge=0, le=1000)
    """How many bigrams are drawn for each place to show."""
    waypoints: int = Field(300, ge=9, le=100_000)
    places: int = Field(500, ge=1, le=100_000)
    width: float = Field(3000, ge=100, le=100_000)
    """Metres across a made-up city."""
    centre: Position = (48.0, 8.0)
    categories: bool = False
    """Whether a made-up place shows its main topic as its category."""
    quality: Strength = 0
    """How much places differ in ways that no keyword shows."""
    turnover: Share = 0
    """The share of places that change their topics and quality once."""
    announced: Share = 1
    """The share of those changes for which the agent gets the new keywords."""


class Drift(Documented):
    gradual: Share = 0
    """How far, by the end, every taste has slid toward another one."""
    sudden: Share = 0
    """The share of people whose taste is replaced once, in the middle half of their stay."""


class PeopleSpec(Documented):
    count: int = Field(50, ge=1, le=100_000)
    trips: int = Field(1000, ge=1, le=200_000)
    """Shortest-path walks, shared out at random and started between 08:00 and 21:00."""
    days: int = Field(28, ge=1, le=3660)
    longest_trip: float = Field(10_000, gt=0)
    """Metres."""
    fix_every: float = Field(100, gt=0)
    """A phone reports at the first waypoint in each stretch of this many metres."""
    stay: Duration | None = None
    """How long each person is in town. They arrive at random. Without it, all are there throughout."""
    answers: Literal["rating", "yes_no"] = "yes_no"
    """A rating is the dot product of taste and topics, plus noise."""
    noise: Strength = 0.1
    """The standard deviation of a rating."""
    reluctance: float = Field(1.5, ge=-100, le=100)
    """The log odds against a yes to an average place."""
    ignores: Share = 0
    """The share of ratings and refusals that are never given."""
    answer_after: Duration = 15
    focus: float = Field(0.15, ge=0.01, le=100)
    """The Dirichlet concentration of tastes. With a small one, a person likes few topics."""
    breadth: Share = 0
    """How much of a taste for a topic spreads over its family."""
    kinds: int = Field(0, ge=0, le=10_000)
    """How many kinds of person there are. With 0, each is their own."""
    likeness: Share = 0.8
    """How much of a taste comes from the person's kind."""
    profiles: Share = 0
    """The share of people whose profile states their kind."""
    vegetarians: Share = 0
    """The share of people who shun places that serve meat."""
    drift: Drift = Drift()
    influence: Share = 0
    """How far each suggestion that pleased moves a taste toward that place."""
    fatigue: Strength = 0
    """The appeal lost to each recent suggestion that did not please. One that did costs a quarter."""
    fatigue_half_life: Annotated[Duration, Field(gt=0)] = 6 * HOUR
    routine: Strength = 0
    """After a visit, the appeal gained by the family that comes next in a day out, and lost by its own."""
    routine_half_life: Annotated[Duration, Field(gt=0)] = 2 * DAY
    situations: dict[str, Annotated[dict[str, float], Field(min_length=1)]] = Field(default_factory=dict)
    """Context keys, their values, and what each value adds to all appeal. One is drawn for each trip."""
    moods: Strength = 0
    """How much a situation also favours some topics over others."""
    questions: int = Field(0, ge=0, le=20)
    """How many questions of "help me choose" each person answers on arriving."""
    facts: bool = False
    """Whether the agent is told the cuisine hierarchy, what serves meat, and who is vegetarian."""


class CheckinsSpec(Documented):
    file: File
    """A table of user, place, lat, lon and either a time, or a weekday and an hour."""
    users: int | None = Field(None, ge=1)
    """Replay only the first so many users."""
    accepts: Literal["place", "category"] = "place"
    """What a suggestion must share with the real visit to get a yes."""
    context: list[str] = Field(default_factory=list)
    """Columns to send as context."""
    approach: float = Field(150, ge=0, le=100_000)
    """How many metres from the place the user is when the agent may speak."""
