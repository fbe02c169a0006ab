"""The conformance checks, which the built-in plugins pass too."""

import importlib
import traceback
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from betimes.plugins.checks.subject import Check, Subject
from betimes.plugins.errors import BetimesError, PluginError
from betimes.plugins.registry import Pick, Registry

# Each is a module of this package that lists its CHECKS. Plugins of other kinds are only loaded.
CHECKED_KINDS = ("models", "posteriors", "featurizers", "explorers", "learners", "guards")


class Result(NamedTuple):
    check: str
    fault: str | None  # what was found, and how to mend it


def loading(subject: Subject) -> None:
    name, _ = subject.registry.check(subject.kind, subject.pick)
    if not callable(subject.registry.factory(subject.kind, name)):
        raise PluginError(
            "The hook gave something that cannot be called. Hand over the class, not an instance."
        )


def checks_of(kind: str) -> list[Check]:
    return [loading, *(importlib.import_module(f"{__name__}.{kind}").CHECKS if kind in CHECKED_KINDS else ())]


def run_check(check: Check, subject: Subject) -> Result:
    fault = None
    try:
        check(subject)
    except BetimesError as error:
        fault = str(error)
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        place = [frame for frame in frames if "torch" not in Path(frame.filename).parts][-1]
        fault = f"{place.filename}, line {place.lineno}, raised {type(error).__name__}: {error}"
    return Result(check.__name__.replace("_", " "), fault)


def run_checks(registry: Registry, kind: str, pick: Pick) -> Iterator[Result]:
    """Stops after a fault in the first three, which would make the others fail for the wrong reason."""
    for place, check in enumerate(checks_of(kind)):
        result = run_check(check, Subject(registry, kind, pick))
        yield result
        if result.fault and place < 3:
            return


def assert_conforms(kind: str, pick: Pick, registry: Registry | None = None) -> None:
    """For a plugin's own tests: raise PluginError, listing every fault."""
    results = run_checks(registry or Registry(), kind, pick)
    if faults := [f"{result.check}: {result.fault}" for result in results if result.fault]:
        raise PluginError("\n".join(faults))
