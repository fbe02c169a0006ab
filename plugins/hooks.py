"""The hooks. Each only hands over named factories; settings pick a factory by its name.

A factory is a callable, or a "module:attribute" string that is imported when first used. Its keyword
arguments are its settings.
"""

from collections.abc import Callable, Mapping
from typing import Any

import pluggy

hookspec = pluggy.HookspecMarker("betimes")
hookimpl = pluggy.HookimplMarker("betimes")

Factories = Mapping[str, Callable[..., Any] | str]


@hookspec
def betimes_models() -> Factories:
    """Reward models: torch modules from a batch to features."""
    return {}


@hookspec
def betimes_posteriors() -> Factories:
    """Posteriors: the head, the likelihood and the uncertainty over a model's features."""
    return {}


@hookspec
def betimes_featurizers() -> Factories:
    """Featurizers: vectors for the items of a catalog."""
    return {}


@hookspec
def betimes_explorers() -> Factories:
    """Explorers: from expected rewards and their uncertainty to action probabilities."""
    return {}


@hookspec
def betimes_learners() -> Factories:
    """Whole learners, for those that are not made of a model and a posterior."""
    return {}


@hookspec
def betimes_guards() -> Factories:
    """Guards: reasons not to speak, or not to suggest an item."""
    return {}


@hookspec
def betimes_sources() -> Factories:
    """Event sources, which publish to the bus."""
    return {}


@hookspec
def betimes_sinks() -> Factories:
    """Act sinks, which deliver suggestions."""
    return {}


@hookspec
def betimes_dialog_policies() -> Factories:
    """Dialog policies, which carry a conversation on after a suggestion."""
    return {}


@hookspec
def betimes_chat_backbones() -> Factories:
    """Language models that propose small-talk replies."""
    return {}


@hookspec
def betimes_chat_rewards() -> Factories:
    """Rewards that train and rank small-talk replies."""
    return {}
