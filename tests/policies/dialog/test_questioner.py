import numpy as np
import pytest
import torch

from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.questioner.board import ASK, GUESS, NO, UNKNOWN, Board
from betimes.policies.dialog.questioner.game import Deck, Games, Wordings, score
from betimes.policies.dialog.questioner.greedy import InformationGain
from betimes.policies.dialog.questioner.network import load_questioner
from betimes.policies.dialog.questioner.training import DISCOUNT, TRACE, returns, train_questioner

# Question 1 halves the four items, and question 0 singles out the first.
FACTS = np.array([[1, 1, 1], [0, 1, 1], [0, 0, 1], [0, 0, 1]], bool)


@pytest.fixture(scope="module")
def deck(restaurants):
    return Deck.of(Ontology.of(restaurants).domain(restaurants))


def test_information_gain_halves_then_guesses():
    player = InformationGain()
    assert player.ask(FACTS, []) == ([], 1)
    assert player.ask(FACTS, [(1, "yeah")]) == (["yes"], 0)
    assert player.ask(FACTS, [(1, "no idea")]) == (["unknown"], 0)
    assert player.ask(FACTS, [(1, "nope")]) == (["no"], None)


def test_an_answer_that_nothing_fits_leaves_the_best_fits_in_the_lead():
    board = Board(FACTS, np.ones((1, 4), bool))
    for action in (ASK + 1, NO, ASK + 2, NO):
        board.step(np.array([action]))
    assert [int(board.step(np.array([GUESS]))[0]) for _ in range(3)] == [2, 3, 0]


def test_the_rewards_and_the_limit_of_ten_guesses(restaurants, deck):
    games = Games(deck, Wordings("all"), 2000, np.random.default_rng(0))
    totals = sum(games.step(np.full(2000, GUESS)) for _ in range(10))
    assert not games.live.any()
    assert set(totals[~games.won]) == {9 * -5 - 30}
    assert (totals[games.won] == 30 - 5 * (games.board.guesses[games.won] - 1)).all()
    assert (games.truth == UNKNOWN).mean() == pytest.approx(0.05, abs=0.01)


def test_held_out_wordings_are_never_trained_on():
    training, held_out = (
        {core for cores in Wordings(part).cores for core in cores} for part in ("training", "held-out")
    )
    assert len(held_out) > 40
    assert not training & held_out


def test_a_trace_is_cut_at_an_action_that_is_not_greedy():
    rewards, values = torch.tensor([[0.0], [0.0], [1.0]]), torch.tensor([[9.0], [0.2], [0.5]])
    targets = returns(
        rewards, values, torch.tensor([[True], [False], [True]]), torch.ones(3, 1, dtype=torch.bool)
    )
    assert targets[:, 0].tolist() == pytest.approx([DISCOUNT * 0.2, DISCOUNT * (0.5 + TRACE * 0.5), 1])


@pytest.mark.parametrize("variant", ["modular", "reinforced"])
def test_a_saved_network_plays_the_same(deck, tmp_path, variant):
    trained = train_questioner(deck, tmp_path / "q.npz", variant=variant, games=128)
    players = (trained, load_questioner(tmp_path / "q.npz"))
    assert len({score(player, deck, Wordings("all"), 20) for player in players}) == 1


@pytest.mark.slow
def test_the_hybrid_learns_to_read_and_to_win(deck, tmp_path):
    hybrid = train_questioner(deck, tmp_path / "q.npz", variant="hybrid", games=12_000)
    result = score(hybrid, deck, Wordings("held-out"), 1000)
    assert result.wins > 0.95
    assert result.read_right > 0.8
    assert hybrid.ask(FACTS, [(1, "oh, yes"), (0, "not at all")])[0] == ["yes", "no"]
