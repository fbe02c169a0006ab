import pytest
import torch

from betimes.plugins.errors import InputError
from betimes.policies.smalltalk.pretrained import ChatModel
from betimes.policies.smalltalk.rewards import Blend

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def backbone(from_hub):
    return from_hub(ChatModel, "HuggingFaceTB/SmolLM2-135M-Instruct")


def test_the_first_candidate_is_greedy_and_the_others_follow_the_seed(backbone):
    history = ["Hello!", "Hi! How are you?", "I just came back from a long run."]
    first, again, other = (backbone.propose([history], 3, seed)[0] for seed in (1, 1, 2))
    assert first == again != other
    assert first[0] == other[0] != ""


def test_scores_from_the_shared_cache_equal_those_of_a_plain_pass(backbone):
    prefixes = ["A: Do you like music?\nB:", "A: Hi.\nB:", "A: Do you like music?\nB:"]
    turns = ["Yes, mostly jazz and blues.", "Hello!", "No."]
    expected = []
    for head, tail in zip(backbone.split(prefixes), backbone.turn_tokens(turns), strict=True):
        tokens = torch.tensor([head + tail], device=backbone.network.device)
        labels = tokens.clone()
        labels[0, : len(head)] = -100
        expected.append(-backbone.network(tokens, labels=labels).loss.item())
    assert backbone.likelihood(prefixes, turns).per_token == pytest.approx(expected, abs=0.15)


@pytest.mark.parametrize(
    ("reward", "better", "worse"),
    [
        ("coherence", "How long have you played the piano?", "Seven turnips and a lorry."),
        ("mmi", "How long have you played the piano?", "How long have you owned the lorry?"),
        ("flow", "How long have you played the piano?", "What are your hobbies?"),
        ("ease", "What is your name?", "Nobody knows."),
    ],
)
def test_the_rewards_rank_its_replies(backbone, registry, reward, better, worse):
    history = ["What are your hobbies?", "I play the piano."]
    scores = Blend(registry, {reward: 1})(backbone, [history] * 2, [better, worse])
    assert scores[0] > scores[1]


def test_a_folder_without_a_model_is_named(tmp_path):
    with pytest.raises(InputError, match=tmp_path.name):
        ChatModel(str(tmp_path))
