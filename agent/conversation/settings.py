"""The `dialog` section of the settings."""

from pydantic import Field

from betimes.agent.settings import PickSetting
from betimes.agent.yamlfile import LocalPath, Section


class DialogSettings(Section):
    # The folder that `betimes dialog train` wrote. Its policies answer unless others are picked.
    trained: LocalPath | None = None
    manager: PickSetting | None = None
    questioner: PickSetting | None = None
    smalltalk: PickSetting | None = None
    smalltalk_seconds: float = Field(3.0, gt=0, le=60)
    questions: int = Field(5, ge=1, le=20)
    idle_minutes: float = Field(30.0, gt=0, le=1440)
    learn_every: int | None = Field(200, ge=30, le=2000)  # real conversations; None turns that learning off

    @property
    def idle_seconds(self) -> float:
        return self.idle_minutes * 60
