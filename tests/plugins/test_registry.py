import pickle

import pytest

from betimes.plugins.errors import InputError, PluginError
from betimes.plugins.registry import Registry

GOOD = """
from __future__ import annotations
from dataclasses import dataclass
from betimes import hookimpl

@dataclass
class Mine:
    width: int
    seed: int = 0

@hookimpl
def betimes_models():
    return {"mine": Mine, "lazy": "no_such_module:Model"}
"""
HOOK = "from betimes import hookimpl\n@hookimpl\ndef {}():\n    return {}"


@pytest.fixture
def good(tmp_path):
    (tmp_path / "good.py").write_text(GOOD)
    return tmp_path / "good.py"


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("def broken(:", "SyntaxError"),
        ("raise SystemExit(1)", "SystemExit"),
        (HOOK.format("betimes_modles", "{}"), "betimes_modles"),
        (HOOK.format("betimes_models", "1 / 0"), "ZeroDivisionError"),
        (HOOK.format("betimes_guards", "{'new': dict, 'daily_cap': dict}"), "already"),
    ],
)
def test_a_broken_plugin_is_named_and_harms_no_other(tmp_path, good, source, why):
    (tmp_path / "bad.py").write_text(source)
    registry = Registry([tmp_path / "bad.py", good])
    assert why in registry.broken[str(tmp_path / "bad.py")]
    assert registry.create("models", {"name": "mine", "width": 2}).width == 2
    assert registry.create("guards", "daily_cap").limit == 3
    with pytest.raises(InputError, match=r"bad\.py is broken"):
        registry.create("guards", "new")


def test_options_follow_the_annotations_and_only_what_is_asked_for_is_supplied(good):
    registry = pickle.loads(pickle.dumps(Registry([good])))
    made = registry.create("models", {"name": "mine", "width": "4"}, seed=7, unwanted=1)
    assert (made.width, made.seed) == (4, 7)
    for options, message in [({"width": "wide"}, "integer"), ({"widht": 1}, "mean 'width'"), ({}, "needs")]:
        with pytest.raises(InputError, match=message):
            registry.create("models", {"name": "mine", **options})
    with pytest.raises(PluginError, match=r"good\.py cannot load lazy"):
        registry.create("models", "lazy")
