"""The engine's settings, and what the service adds to them."""

from collections.abc import Iterator

from pydantic import Field, NonNegativeInt, PositiveFloat, PositiveInt, SecretStr

from betimes.agent.conversation.settings import DialogSettings
from betimes.agent.settings import PickSetting, Settings
from betimes.agent.store import DEFAULT_STORE
from betimes.agent.yamlfile import Keys, LocalPath, Section


class Limits(Section):
    body_bytes: PositiveInt = 2**21  # after decompression
    batch: PositiveInt = 1000  # entries in a list
    nesting: PositiveInt = 32
    user_rate: PositiveFloat = 10  # requests a second for each user's token
    rate: PositiveFloat = 50_000  # requests a second for the operator
    queue: PositiveInt = 20_000  # events that wait for the engine
    queue_bytes: PositiveInt = 2**26  # in their bodies
    uploads: PositiveInt = 256  # bodies that are still arriving
    sends: PositiveInt = 1000  # suggestions that wait for a sink
    streams: PositiveInt = 10_000  # open streams and long polls


class ServiceSection(Section):
    host: str = "127.0.0.1"
    port: int = Field(8470, ge=0, le=65535)
    token: SecretStr | None = None
    retention_days: PositiveFloat | None = 180
    limits: Limits = Limits()


class ServiceSettings(Settings):
    store: str = DEFAULT_STORE
    items: LocalPath | None = None
    seed: NonNegativeInt = 0
    sinks: list[PickSetting] = Field(default_factory=list)
    sources: list[PickSetting] = Field(default_factory=list)
    service: ServiceSection = ServiceSection()
    dialog: DialogSettings = DialogSettings()

    def picks(self) -> Iterator[tuple[Keys, str, PickSetting]]:
        yield from super().picks()
        for kind in ("sinks", "sources"):
            yield from (([kind, index], kind, pick) for index, pick in enumerate(getattr(self, kind)))
