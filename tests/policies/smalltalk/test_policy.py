import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from betimes.plugins.errors import InputError
from betimes.plugins.hooks import hookimpl
from betimes.plugins.registry import Registry
from betimes.policies.smalltalk.restraint import restrain


def scripted(*replies):
    """The policy over a backbone plugin that proposes these replies, and a reward for length."""

    class Plugin:
        @hookimpl
        def betimes_chat_backbones(self):
            return {"script": lambda: self}

        @hookimpl
        def betimes_chat_rewards(self):
            return {"length": lambda: lambda backbone, histories, replies: [len(reply) for reply in replies]}

        def propose(self, histories, count, seed):
            return [list(replies)]

    registry = Registry()
    registry.add("test", Plugin())
    pick = {"name": "smalltalk", "model": "", "backbone": "script", "rewards": {"length": 1}}
    return registry.create("dialog_policies", pick, registry=registry)


def test_the_best_rewarded_of_the_harmless_fresh_and_lively_replies_is_given():
    policy = scripted(
        "The kitchen stays open until midnight every day.",
        "I love running in autumn with my dog.",
        "Oh, well, thank you very much.",
        "Do you run often?",
        "Why?",
    )
    assert policy.reply(["I love running in autumn with my dog."]) == "Do you run often?"


def test_it_says_nothing_rather_than_a_fact():
    assert scripted("They have a garden.").reply(["Nice weather today."]) == ""


def test_it_leaves_questions_about_a_place_alone():
    assert scripted("I hope so.").reply(["Is it still open?"]) == ""


@pytest.fixture(scope="module")
def policy(registry, folder):
    return registry.create("dialog_policies", {"name": "smalltalk", "model": str(folder)}, registry=registry)


def test_a_trained_folder_talks_on_topic(policy):
    assert "jazz" in policy.reply(["I love jazz."])


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.lists(st.text() | st.sampled_from(["<end><pad>", "cats " * 300]), max_size=4))
def test_any_text_gets_the_same_harmless_reply_each_time(policy, turns):
    reply = policy.reply(turns)
    assert reply == restrain(reply) == policy.reply(turns)


def test_a_missing_model_file_stops_start_up(registry, tmp_path):
    with pytest.raises(InputError, match=r"lost\.npz"):
        registry.create(
            "dialog_policies", {"name": "smalltalk", "model": str(tmp_path / "lost.npz")}, registry=registry
        )


@pytest.mark.slow
@pytest.mark.parametrize("model", ["model.npz", "publisher/model"])
def test_without_the_extra_the_error_names_it(model):
    code = "import sys; sys.modules.update(tokenizers=None, transformers=None)"
    code += "; from betimes.cli import main; main()"
    command = [sys.executable, "-c", code, "dialog", "chat", "smalltalk", model]
    error = subprocess.run(command, capture_output=True, text=True, input="").stderr
    assert "pip install 'betimes[chat]'" in error
    assert "Traceback" not in error
