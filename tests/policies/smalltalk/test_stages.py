import numpy as np
import pytest
import torch

from betimes.plugins.errors import InputError
from betimes.policies import training
from betimes.policies.smalltalk.corpus import exchanges
from betimes.policies.smalltalk.lstm import LstmBackbone
from betimes.policies.smalltalk.policy import best_replies
from betimes.policies.smalltalk.reinforce import DISCOUNT, advantages, converse
from betimes.policies.smalltalk.rewards import MUTUAL_INFORMATION, SELF_PLAY, Blend
from betimes.policies.smalltalk.stages import Course, perplexity


def test_supervised_training_lowers_both_held_out_perplexities(folder, held_out):
    trained = LstmBackbone.load(folder / "supervised.npz")
    untrained = LstmBackbone(trained.vocabulary, trained.width)
    assert max(perplexity(trained, held_out)) < 2 < 20 < min(perplexity(untrained, held_out))


@pytest.mark.parametrize(
    ("stage", "weights", "turns"), [("mmi", MUTUAL_INFORMATION, 1), ("selfplay", SELF_PLAY, 4)]
)
def test_reinforcement_raises_its_own_held_out_reward(folder, registry, held_out, stage, weights, turns):
    def rewards(name):
        torch.manual_seed(0)
        backbone = LstmBackbone.load(folder / f"{name}.npz")
        played = converse(backbone, Blend(registry, weights), [dialog[:1] for dialog in held_out], turns)
        return np.mean([turn.rewards for turn in played], axis=(0, 2))

    gains = rewards(stage) - rewards("supervised")
    assert gains.mean() > 3 * gains.std() / len(gains) ** 0.5


def test_reinforcement_leaves_the_models_behind_the_rewards_alone(folder, held_out):
    first, last = (LstmBackbone.load(folder / name) for name in ("supervised.npz", "selfplay.npz"))
    assert perplexity(first, held_out) == perplexity(last, held_out)


def test_reranking_by_mutual_information_replaces_dull_replies_with_ones_on_topic(folder, registry):
    backbone = LstmBackbone.load(folder / "supervised.npz")
    histories = [["I love jazz."], ["I love soup."]]
    candidates = [["I don't know.", "I miss jazz.", "I miss soup."]] * 2
    likeliest = best_replies(backbone, Blend(registry, {"mmi": {"backward": 0}}), histories, candidates)
    assert likeliest == ["I don't know."] * 2
    reranked = best_replies(backbone, Blend(registry, MUTUAL_INFORMATION), histories, candidates)
    assert reranked == ["I miss jazz.", "I miss soup."]


def test_a_score_does_not_depend_on_the_rest_of_the_batch(folder, held_out):
    backbone = LstmBackbone.load(folder / "supervised.npz")
    histories, replies = exchanges(held_out[:4])
    alone = [backbone.forward([h], [reply]).total[0] for h, reply in zip(histories, replies, strict=True)]
    assert backbone.forward(histories, replies).total == pytest.approx(alone, abs=0.1)


def test_only_the_reply_that_was_continued_answers_for_the_future():
    rewards = np.zeros((2, 2, 2))
    rewards[1, 0] = 1
    assert advantages(rewards).tolist() == [[[DISCOUNT / 2, 0], [-DISCOUNT / 2, 0]], [[0, 0], [0, 0]]]


def test_interrupted_training_ends_exactly_as_unbroken_training(tmp_path, registry, dialogs, monkeypatch):
    def run(folder):
        course = Course(dialogs[:30], folder, seed=3)
        course.supervise(vocabulary=100, width=8, epochs=1)
        return course.reinforce("mmi", folder / "supervised.npz", Blend(registry, {"mmi": 1}), steps=3)

    def save_and_stop(*arguments):
        save(*arguments)
        raise KeyboardInterrupt

    unbroken, save = run(tmp_path / "unbroken"), training.save_tensors
    monkeypatch.setattr(training, "CHECKPOINT_SECONDS", -1)
    monkeypatch.setattr(training, "save_tensors", save_and_stop)
    for _ in range(3 + 3 + 3):
        with pytest.raises(KeyboardInterrupt):
            run(tmp_path / "broken")
    resumed = run(tmp_path / "broken")
    torch.testing.assert_close(resumed.networks.state_dict(), unbroken.networks.state_dict(), rtol=0, atol=0)
    assert sorted(path.name for path in (tmp_path / "broken").iterdir()) == ["mmi.npz", "supervised.npz"]


def test_a_finished_model_is_not_overwritten_by_another_run(folder, dialogs):
    before = (folder / "supervised.npz").read_bytes()
    with pytest.raises(InputError, match="differs in dialogs"):
        Course(dialogs[1:], folder, seed=0).supervise(vocabulary=200, width=32, epochs=8)
    assert (folder / "supervised.npz").read_bytes() == before
