"""Small talk, after Li et al. 2016, "Deep Reinforcement Learning for Dialogue Generation"."""

from betimes.plugins.hooks import Factories, hookimpl


@hookimpl
def betimes_dialog_policies() -> Factories:
    return {"smalltalk": f"{__name__}.policy:SmallTalk"}


@hookimpl
def betimes_chat_backbones() -> Factories:
    return {"lstm": f"{__name__}.lstm:LstmBackbone.load", "pretrained": f"{__name__}.pretrained:ChatModel"}


@hookimpl
def betimes_chat_rewards() -> Factories:
    return {
        "ease": f"{__name__}.rewards:EaseOfAnswering",
        "flow": f"{__name__}.rewards:InformationFlow",
        "coherence": f"{__name__}.rewards:Coherence",
        "mmi": f"{__name__}.rewards:MutualInformation",
        "survival": f"{__name__}.rewards:Survival",
        "variety": f"{__name__}.rewards:Variety",
    }
