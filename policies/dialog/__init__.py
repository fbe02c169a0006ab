"""Dialog policies for what people say after a suggestion: managers and questioners."""

from betimes.plugins.hooks import Factories, hookimpl

# In the folder that `betimes dialog train` writes.
MANAGER_FILE = "manager.npz"
QUESTIONER_FILE = "questioner.npz"


@hookimpl
def betimes_dialog_policies() -> Factories:
    return {
        "rules": f"{__name__}.manager.rules:RuleManager",
        "neural": f"{__name__}.manager.network:load_manager",
        "information-gain": f"{__name__}.questioner.greedy:InformationGain",
        "drqn": f"{__name__}.questioner.network:load_questioner",
    }
