"""Betimes decides whether an assistant should speak first and what to suggest, and learns from the answer."""

from typing import TYPE_CHECKING, Any

from betimes.plugins.errors import BetimesError, InputError
from betimes.plugins.hooks import hookimpl

if TYPE_CHECKING:
    from betimes.agent.library import Agent

__all__ = ["Agent", "BetimesError", "InputError", "hookimpl"]


def __getattr__(name: str) -> Any:
    # Imported when first used, so that the command line and the Rasa thin clients start at once.
    if name == "Agent":
        from betimes.agent.library import Agent

        return Agent
    raise AttributeError(f"module 'betimes' has no attribute {name!r}")
