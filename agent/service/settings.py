"""The `service` section of the settings."""

from pydantic import BaseModel, ConfigDict, Field, PositiveFloat, PositiveInt, SecretStr


class Limits(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    body_bytes: PositiveInt = Field(2**21, description="Largest request body, after decompression.")
    batch: PositiveInt = Field(1000, description="Most events, decisions, answers or items in one request.")
    nesting: PositiveInt = Field(32, description="Deepest nesting of JSON arrays and objects.")
    user_rate: PositiveFloat = Field(10, description="Requests a second that one user's token may make.")
    rate: PositiveFloat = Field(50_000, description="Requests a second that the operator may make.")
    queue: PositiveInt = Field(20_000, description="Events that may wait for the engine.")
    sends: PositiveInt = Field(1000, description="Suggestions that may wait for a sink.")
    streams: PositiveInt = Field(10_000, description="Outbox streams and long polls that may be open.")


class ServiceSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    host: str = Field("127.0.0.1", description="Any address but loopback needs a token.")
    port: int = Field(8470, ge=0, le=65535, description="0 picks a free port.")
    token: SecretStr | None = Field(
        None, min_length=16, description="The operator's token. BETIMES_TOKEN takes precedence."
    )
    retention_days: PositiveFloat | None = Field(
        180, description="Decisions and idle users older than this are erased. Null keeps them for ever."
    )
    limits: Limits = Limits()
