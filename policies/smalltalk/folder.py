"""The folder that training fills: one complete model for each stage."""

from pathlib import Path

STAGES = ("supervised", "mmi", "selfplay")


def model_path(folder: Path, stage: str) -> Path:
    return folder / f"{stage}.npz"


def trained_models(folder: Path, before: str | None = None) -> list[Path]:
    """The models that are there, in the order of the stages."""
    stages = STAGES[: STAGES.index(before)] if before else STAGES
    return [path for stage in stages if (path := model_path(folder, stage)).exists()]
