"""The `dialog` section of the settings."""

from pathlib import Path

from pydantic import BaseModel, ConfigDict, Field

from betimes.plugins.registry import Pick


class DialogSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # The folder that `betimes dialog train` wrote. Its policies answer unless others are picked.
    trained: Path | None = None
    manager: Pick | None = None
    questioner: Pick | None = None
    smalltalk: Pick | None = None
    smalltalk_seconds: float = Field(3.0, gt=0, le=60)
    questions: int = Field(5, ge=1, le=20)
    idle_minutes: float = Field(30.0, gt=0, le=1440)
    learn_every: int = Field(200, ge=0)
