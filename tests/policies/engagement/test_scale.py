import numpy as np
import pytest

from betimes.plugins.inputs.memory import MEMORY
from betimes.policies.engagement import learning, sheet, trainer
from betimes.policies.engagement.archive import pack, unpack

ARRAYS = {
    "records": np.array([[(1, 0.5, 2, 3, 1)], [(10, -1, 2, 3, 2)]], MEMORY),
    "one record": np.array([(1, 0.5, 2, 3, 1)], MEMORY)[0],
    "strided": np.arange(12.0).reshape(3, 4).T[::2],
    "empty": np.zeros((4, 0), MEMORY),
    "words": np.array(["jazz", "thé\n"]),
    "flag": np.array(True),
}


@pytest.mark.parametrize("kind", [bytes, bytearray])
def test_arrays_come_back_as_they_were_and_writable(kind):
    back = unpack(kind(pack(group=ARRAYS)))["group"]
    for name, array in ARRAYS.items():
        assert (back[name].dtype, back[name].shape) == (array.dtype, array.shape)
        assert (
            back[name].tolist() == array.tolist() and back[name].flags.writeable and back[name].flags.aligned
        )


@pytest.mark.parametrize("spoil", [lambda data: data[:-1], lambda data: data + b"x", lambda data: data[1:]])
def test_a_spoilt_archive_is_refused(spoil):
    with pytest.raises(ValueError):
        unpack(spoil(pack(group=ARRAYS)))


@pytest.mark.parametrize("leave", [False, True])
def test_the_answers_of_users_who_have_left_do_not_put_off_the_next_refit(new_trial, monkeypatch, leave):
    for module in (learning, trainer):
        monkeypatch.setattr(module, "WINDOW", 20)
    trial = new_trial(background=True)
    for number in range(200):
        trial.tell(f"u{number % 20}", "jazz0", number % 2)
    for number in range(20 * leave):
        trial.bandit.park(f"u{number}")
    assert trial.bandit.take_refit()
    trial.bandit.finish_refit(None)
    for number in range(10):
        trial.tell("new", "jazz0", number % 2)
    assert (trial.bandit.take_refit() is not None) == leave


def test_a_users_rows_are_found_among_sorted_new_and_blanked_ones(monkeypatch):
    monkeypatch.setattr(sheet, "UNSORTED", 30)
    log, rng = sheet.Sheet(), np.random.default_rng(0)
    for _ in range(60):
        first = log.extend(7)
        log.headers["user"][first : log.length] = rng.integers(1, 9, 7)
        user = int(rng.integers(1, 9))
        assert log.rows_of(user).tolist() == np.flatnonzero(log.users == user).tolist()
        if rng.random() < 0.3:
            log.blank(log.rows_of(user))
