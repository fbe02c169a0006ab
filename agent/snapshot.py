"""The saved form of an engine: named parts, and a zip file of them."""

import os
import tempfile
import zipfile
import zlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import orjson

from betimes.plugins.errors import InputError

FORMAT = 1
ENGINE, LEARNER = "engine.json", "learner/"


def pack(engine: Mapping[str, Any], learner: Mapping[str, bytes]) -> dict[str, bytes]:
    parts = {LEARNER + name: content for name, content in learner.items()}
    return {ENGINE: orjson.dumps({"format": FORMAT, **engine}), **parts}


def unpack(parts: Mapping[str, bytes]) -> tuple[dict[str, Any], dict[str, bytes]]:
    try:
        engine = orjson.loads(parts[ENGINE])
        found = engine["format"]
    except (KeyError, TypeError, orjson.JSONDecodeError):
        raise InputError("This is not a saved agent, or it is damaged.") from None
    if found != FORMAT:
        raise InputError(f"The agent was saved in format {found!r}, and this release reads format {FORMAT}.")
    return engine, {
        name.removeprefix(LEARNER): part for name, part in parts.items() if name.startswith(LEARNER)
    }


def write_parts(path: Path, parts: Mapping[str, bytes]) -> None:
    """The file is replaced whole or not at all, and only its owner can read it."""
    try:
        with tempfile.TemporaryDirectory(dir=path.parent) as folder:
            draft = Path(folder, "draft")
            draft.touch(0o600)
            with draft.open("wb") as file:
                with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
                    for name, content in parts.items():
                        archive.writestr(name, content)
                file.flush()
                os.fsync(file.fileno())
            draft.replace(path)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}.") from None


def read_parts(path: Path) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(path) as archive:
            return {name: archive.read(name) for name in archive.namelist()}
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    except (zipfile.BadZipFile, zlib.error, EOFError):
        raise InputError(f"{path} is not a saved agent, or it is damaged.") from None
