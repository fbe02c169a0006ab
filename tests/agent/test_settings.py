import re
from pathlib import Path

import pytest

from betimes import InputError
from betimes.agent.settings import Settings, load_settings
from betimes.agent.wording import Wording
from betimes.plugins.contracts.item import Item

PAGE = (Path(__file__).parents[2] / "docs/settings.md").read_text()


@pytest.fixture
def load(tmp_path):
    def load(text, encoding="utf-8"):
        (tmp_path / "s.yaml").write_text(text, encoding=encoding)
        return load_settings(tmp_path / "s.yaml", Settings)

    return load


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("shadow: true\nmodle: fcnn", "line 2: modle: .*Did you mean 'model'"),
        ("nearby:\n  radius_meters: 5", "line 2: nearby.radius_meters: .*'radius_metres'"),
        ("\nholdout: 1.5", "line 2: holdout: .*less than 1"),
        ("rewards:\n  accepted: .nan", "line 2: rewards.accepted: .*finite"),
        ("rewards: {accepted: -1}", "nothing is worth saying"),
        ("learner: randon", "line 1: learner: .*Did you mean 'random'"),
        ("guards:\n- jitter\n- name: daily_cap\n  limt: 2", "line 4: guards.1.limt: .*Did you mean 'limit'"),
        ("guards:\n  daily_cap:\n    limit: 0", "line 3: guards.daily_cap.limit: .*greater than 0"),
        ("guards:\n  quiet_hours:\n    end: 25:00", "line 3: guards.quiet_hours.end"),
        ("guards:\n  quiet_hour: false", "line 2: guards.quiet_hour: .*'quiet_hours'"),
        ("guards:\n  daily_cap: 5", "line 2: guards.daily_cap: "),
        ("guards:\n- limit: 2", "line 2: guards.0: Say which"),
        ("wording:\n  en:\n    nearby: $nmae", "line 3: wording.en.nearby: .*'name'"),
        ("timezone: Mars/Base", "line 1: timezone"),
        ("plugins: [nowhere.py]", "line 1: plugins.0: There is no file"),
        ("shadow: true\nshadow: false", "line 2: shadow is given twice"),
        ("a: b\n c: d", "line 2: this is not valid YAML"),
        ("- a", "should be a mapping"),
        ("a: &a [*a]", "levels"),
        pytest.param("[" * 600, "nested", id="deep"),
    ],
)
def test_a_mistake_gets_file_line_and_key(load, text, message):
    with pytest.raises(InputError, match=f"s.yaml.*{message}") as error:
        load(text)
    assert "\n" not in str(error.value)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_are_read_as_editors_save_them(load, tmp_path, encoding):
    assert load("facts: é.csv\r\n", encoding).facts == tmp_path / "é.csv"


def test_a_mapping_of_guards_keeps_the_other_defaults(load):
    picks = load("guards: {quiet_hours: {start: 21:30}, jitter: false}").guard_picks()
    assert picks["quiet_hours"] == {"name": "quiet_hours", "start": "21:30"}
    assert "daily_cap" in picks
    assert "jitter" not in picks


def test_wording_falls_back_phrase_by_phrase(load):
    wording = Wording(
        load("wording: {pt-BR: {accept: Quero}, pt: {suggestion: 'Que tal $name?'}}").wording, "fr"
    )
    assert [wording.language(wanted) for wanted in ("pt_BR", "pt-PT", "xx", None)] == [
        "pt-br",
        "pt",
        "fr",
        "fr",
    ]
    assert wording.text("pt-br", Item("X"), None) == "Que tal X?"
    assert wording.buttons("pt-br", "d1")[0].title == "Quero"


def test_the_manual_has_valid_examples_and_every_setting(load):
    for example in re.findall(r"```yaml\n(.*?)```", PAGE, re.S):
        assert load(example).model_fields_set
    for name, value in Settings().model_dump().items():
        keys = [f"{name}.{key}" for key in value] if isinstance(value, dict) and value else [name]
        assert all(f"`{key}`" in PAGE for key in keys), keys
