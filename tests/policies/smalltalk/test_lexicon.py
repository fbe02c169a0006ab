import pytest
import torch

from betimes.policies.smalltalk.corpus import words
from betimes.policies.smalltalk.lstm import LstmBackbone
from betimes.policies.smalltalk.reinforce import converse
from betimes.policies.smalltalk.rewards import Blend
from betimes.policies.smalltalk.stages import Course
from betimes.policies.smalltalk.vocabulary import END

DIALOGS = [
    ("The train hesitates at every well-known station.", "Trainers don't hesitate, do they?"),
    ("My caf\u00e9 opens at 7:30 a.m.", 'She said "unbelievable" and paid $3.50!'),
]
TURNS = [turn for dialog in DIALOGS for turn in dialog]
REAL = set(words(" ".join(TURNS)))


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Barely trained, and with short pieces: it would join them at random, up to the length limit."""
    folder = tmp_path_factory.mktemp("babbler")
    Course(DIALOGS, folder, seed=0).supervise(vocabulary=100, width=8, epochs=1)
    return folder / "supervised.npz"


@pytest.fixture
def backbone(saved):
    return LstmBackbone.load(saved)


def test_a_model_says_the_words_of_its_dialogs_and_no_others(backbone):
    [replies] = backbone.propose([["Hello."]], 200, seed=0)
    said = set(words(" ".join(replies)))
    assert said <= REAL
    assert len(said) > len(REAL) / 2


def test_no_invented_word_reaches_a_reward_in_self_play(backbone):
    said = set()

    def listen(backbone, histories, replies):
        said.update(words(" ".join(replies)))
        return torch.zeros(len(replies)).numpy()

    converse(backbone, listen, [["Hello."]] * 20, turns=2)
    assert set() < said <= REAL


def test_every_training_turn_can_still_be_said(backbone):
    assert backbone.lexicon.words() == REAL
    for tokens in backbone.vocabulary.split(TURNS).values():
        forbidden = backbone.lexicon.forbidden([tokens[:length] for length in range(len(tokens) + 1)])
        assert not forbidden[range(len(forbidden)), [*tokens, END]].any()


def test_a_reply_that_is_cut_off_loses_its_unfinished_word(backbone):
    tokens = backbone.vocabulary.split(["my hesitates"])["my hesitates"]
    assert backbone.lexicon.text(tokens) == "My hesitates"
    cut = {backbone.lexicon.text(tokens[:length]) for length in range(1, len(tokens))}
    assert "My" in cut <= {"", "My", "My hesitate"}


def test_the_policy_gradient_scores_the_distribution_that_is_sampled(backbone):
    """The allowed pieces share all the probability, at the start of a reply and within a word."""
    lexicon, speaker = backbone.lexicon, backbone.speaker
    for begun in ([], [*max(lexicon.spellings, key=len)[:1]]):
        replies = [[*begun, int(token)] for token in (~lexicon.forbidden([begun])[0]).nonzero()[0]]
        encoded = speaker.encode([[END]] * len(replies))
        scores = speaker.log_likelihood(encoded, replies, 0.7, lexicon)
        assert scores[:, -1].exp().sum().item() == pytest.approx(1, abs=1e-4)


def test_reinforcement_on_other_dialogs_adds_their_words(saved, registry, tmp_path):
    course = Course([("The rain stops.", "Then paint!")], tmp_path, seed=0)
    course.reinforce("mmi", saved, Blend(registry, {"survival": 1}), steps=1)
    added = LstmBackbone.load(tmp_path / "mmi.npz").lexicon.words() - REAL
    assert added == {"rain", "stops", "then", "paint"}
