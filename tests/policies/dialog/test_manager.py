import copy
from random import Random

import pytest
import torch
from torch.nn.utils import parameters_to_vector

from betimes.plugins.contracts.dialog import Belief, Move
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError
from betimes.policies.dialog import MANAGER_FILE
from betimes.policies.dialog.manager import camrest, online, training
from betimes.policies.dialog.manager.enac import explore, scores
from betimes.policies.dialog.manager.network import NeuralManager, load_manager
from betimes.policies.dialog.manager.rules import RuleManager
from betimes.policies.dialog.manager.simulation import Simulator
from betimes.policies.dialog.manager.user import garble
from betimes.policies.dialog.tracker import UserAct, hear


@pytest.fixture(scope="module")
def simulator(restaurants):
    return Simulator(restaurants)


@pytest.fixture
def untrained(simulator):
    torch.manual_seed(0)
    return NeuralManager(simulator.ontology.slots, simulator.ontology.fields)


def test_the_rules_satisfy_users_who_are_heard_and_noise_costs_turns(simulator):
    clean, noisy = (simulator.score(RuleManager(), error, 300) for error in (0, 0.3))
    assert clean.success == 1 > noisy.success > 0.8
    assert noisy.turns > clean.turns


@pytest.mark.parametrize("move", [Move("bye"), Move("offer"), Move("request", "food")])
def test_no_fixed_move_succeeds(simulator, move):
    class Stubborn:
        def choose(self, beliefs):
            return [move] * len(beliefs)

    assert simulator.score(Stubborn(), 0, 300).success < 0.03


def test_the_channel_errs_at_its_stated_rate(simulator):
    random, act = Random(0), UserAct("inform", "food", "thai")
    heard = [garble([act], simulator.domains[0], 0.3, random) for _ in range(4000)]
    wrong = [not acts or acts[0][:3] != act[:3] for acts in heard]
    assert sum(wrong) / len(wrong) == pytest.approx(0.3, abs=0.02)


def test_a_catalog_with_nothing_to_ask_about_is_refused():
    with pytest.raises(InputError, match="nothing to talk about"):
        Simulator([Item("a"), Item("b")])


def test_scores_are_each_dialogs_own_gradient(simulator, untrained):
    episodes = explore(untrained, simulator, [0.3] * 5, "seed")
    turns = episodes.turns
    logs = untrained.log_probability(untrained(turns.features), turns).split(episodes.lengths.tolist())
    for log, score in zip(logs, scores(untrained, episodes), strict=True):
        gradient = torch.autograd.grad(log.sum(), list(untrained.parameters()), retain_graph=True)
        torch.testing.assert_close(score, parameters_to_vector(gradient), atol=1e-4, rtol=1e-4)


def test_moves_are_drawn_with_the_probabilities_that_learning_assumes(simulator, untrained):
    belief = Belief(simulator.domains[0])
    hear(belief, [UserAct("inform", "food", "thai", 0.5), UserAct("inform", "food", "greek", 0.2)])
    turns = untrained.decide([belief] * 5000, torch.Generator().manual_seed(0))
    moves, chances = untrained.moves(turns), untrained.log_probability(untrained(turns.features), turns).exp()
    for move in set(moves):
        assert moves.count(move) / 5000 == pytest.approx(chances[moves.index(move)].item(), abs=0.02)


def test_real_conversations_are_kept_across_restarts_and_a_left_one_is_a_failure(
    simulator, untrained, tmp_path
):
    untrained.save(tmp_path / MANAGER_FILE)
    apprentice, beliefs = online.Apprentice(tmp_path, 30, idle_seconds=60), [Belief(simulator.domains[0])]
    for conversation, at in (("left", 0), ("won", 50), ("won", 100)):
        apprentice.manager_for(conversation, at).choose(beliefs)
    apprentice.finish("won", success=True)
    apprentice.save_pool()
    pool = online.Apprentice(tmp_path, 30, 60).pool
    assert [(len(dialog.turns.act), dialog.rewards.item()) for dialog in pool] == [(1, -1), (2, 18)]


def test_a_better_manager_is_adopted_and_a_worse_one_is_not(
    restaurants, simulator, untrained, tmp_path, monkeypatch
):
    monkeypatch.setattr(online, "TEST_DIALOGS", 100)
    untrained.save(tmp_path / MANAGER_FILE)
    apprentice = online.Apprentice(tmp_path, 300, 60)
    real = [explore(untrained, simulator, [0.0] * 100, f"real {n}") for n in range(6)]
    assert apprentice.study(real, restaurants).passed
    adopted = load_manager(tmp_path / MANAGER_FILE)
    assert not torch.equal(adopted.heads.weight, untrained.heads.weight)

    mute = copy.deepcopy(adopted)
    mute.heads.bias.data[-len(mute.fields) :] = -5
    monkeypatch.setattr(online, "candidate_from", lambda *_: mute)
    assert not apprentice.study(real, restaurants).passed
    for kept in (apprentice.network, load_manager(tmp_path / MANAGER_FILE)):
        assert torch.equal(kept.heads.bias, adopted.heads.bias)


@pytest.mark.slow
def test_on_cambridge_reinforcement_halves_the_failures_of_supervision(public_data, tmp_path):
    items = camrest.restaurants(public_data / "camrest676")
    simulator, corpus = Simulator(items), camrest.transcripts(public_data / "camrest676", items)
    reinforced = training.train_manager(simulator, tmp_path, corpus=corpus, dialogs=25_000)
    supervised = load_manager(tmp_path / "manager-supervised.npz")
    before, after = (simulator.score(manager, 0.3, 2000) for manager in (supervised, reinforced))
    assert 1 - after.success < min(0.08, (1 - before.success) / 2)
