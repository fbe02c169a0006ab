"""Errors that a user can mend. The command line prints them without a traceback."""

import difflib
from collections.abc import Iterable


class BetimesError(Exception):
    """The message says where, what was found and what to do."""


class InputError(BetimesError, ValueError):
    """A setting, file, event or argument is wrong. Nothing was changed."""


class OptionError(InputError):
    """A mistake that lies under the given keys of the settings being checked."""

    def __init__(self, message: str, *keys: str | int) -> None:
        super().__init__(message)
        self.keys = keys


class PluginError(BetimesError):
    """A plugin cannot be loaded or does not keep its contract."""


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that offers the nearest known word, or else lists a few of them."""
    names = sorted(known)
    if close := difflib.get_close_matches(word.lower(), names, n=1):
        return f"Did you mean {close[0]!r}?"
    return f"Known: {', '.join(names)}." if 0 < len(names) <= 20 else ""
