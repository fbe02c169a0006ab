import pickle

import pytest
import torch

from betimes.plugins.errors import InputError
from betimes.policies.training import load_tensors, save_tensors, train


def test_a_model_file_comes_back_as_it_was_saved(tmp_path):
    save_tensors(tmp_path / "new" / "model.npz", "toy", {"width": 3}, {"layer.weight": torch.eye(3)})
    about, tensors = load_tensors(tmp_path / "new" / "model.npz", "toy")
    assert about == {"width": 3}
    torch.testing.assert_close(tensors, {"layer.weight": torch.eye(3)})


@pytest.mark.parametrize("spoil", [lambda data: data[:-40], lambda data: b"", lambda data: pickle.dumps({})])
def test_an_unreadable_file_is_refused(tmp_path, spoil):
    path = tmp_path / "model.npz"
    save_tensors(path, "toy", {}, {"weight": torch.eye(3)})
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(InputError, match=r"Cannot read .*model\.npz"):
        load_tensors(path, "toy")


def test_a_model_of_another_kind_is_refused(tmp_path):
    save_tensors(tmp_path / "model.npz", "toy", {}, {})
    with pytest.raises(InputError, match="holds a toy"):
        load_tensors(tmp_path / "model.npz", "questioner")


def test_a_checkpoint_is_not_resumed_under_other_settings(tmp_path):
    module = torch.nn.Linear(1, 1)
    run = {"label": "toy", "module": module, "checkpoint": tmp_path / "toy.checkpoint", "seed": 0}
    optimizer = torch.optim.Adam(module.parameters())
    train(lambda number: {}, 2, optimizer=optimizer, settings={"rate": 1}, **run)
    with pytest.raises(InputError, match="differs in rate"):
        train(lambda number: {}, 2, optimizer=optimizer, settings={"rate": 2}, **run)
