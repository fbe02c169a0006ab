import json
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import jsonschema
import pytest
import yaml

from betimes.agent.yamlfile import Loader
from betimes.plugins.errors import InputError
from betimes.scenarios.scenario import Scenario, bundled, load_scenario, overlay
from betimes.scenarios.script import next_time

SCHEMA = json.loads((Path(__file__).parents[2] / "docs" / "scenario.schema.json").read_text())
TIMELINE = "users:\n  ana:\n    timeline:\n      - move: [1, 2]\n      - "


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("people:\n  trps: 5", r"case.yaml, line 2: people.trps: .* Did you mean 'trips'\?"),
        ("people: {}\nagent:\n  guards: [min_gapp]", r"line 3: agent.guards.0: .*Did you mean 'min_gap'"),
        ("people: {}\nvariants:\n  a: {people: {cont: 1}}", r"line 3: variants.a: .*Did you mean 'count'"),
        ("people: {}\nsweep:\n  people.count: [1, 0]", r"line 3: sweep.people.count: .*greater than"),
        ("people: {}\ncity: {map: $NO_SUCH_FOLDER/a.osm}", r"line 2: city.map: .*variable NO_SUCH_FOLDER"),
        ("people: {}\ncity: {map: a.osm}", r"there is no file .*a.osm"),
        ("people: {noise: .nan}", "line 1: people.noise"),
        ("description: empty", "nobody is in this scenario"),
        (TIMELINE + "wiat: 1d", r"line 5: .*Did you mean 'wait'"),
        (TIMELINE + "wait: 5", "line 5: .*like 90s"),
        (TIMELINE + "wait: 2 months", "line 5: .*like 90s"),
        (TIMELINE + "at: 25:00", "line 5: .*like 08:30"),
        (TIMELINE + "restrat", "line 5: .*Did you mean 'restart'"),
        (TIMELINE + "{wait: 1d, move: [1, 2]}", "line 5: .*its own dash"),
        (TIMELINE + "{wait: 1d, speed: 3}", "speed goes with travel or track"),
        (TIMELINE + "repeat: 2", "repeat needs 'steps'"),
        (TIMELINE + "expect: {prefers: a}", "prefers needs 'over'"),
        (TIMELINE + "expect: {regret_below: 1}", "belongs in the `expect` list"),
        (TIMELINE + "{repeat: 999, steps: [{repeat: 999, steps: [restart]}]}", "over the limit"),
        ("users: {ana: {timeline: [{expect: silent}]}}", "there is none"),
    ],
)
def test_a_mistake_is_named_with_its_place(written, text, message):
    with pytest.raises(InputError, match=message):
        written(text)


def test_an_unknown_name_gets_the_nearest():
    with pytest.raises(InputError, match="Did you mean 'commute'"):
        load_scenario("comute")


@pytest.mark.parametrize(
    ("text", "seconds"), [("90s", 90), ("1h 30m", 5400), ("2 Days", 172_800), ("1.5 min", 90)]
)
def test_durations(written, text, seconds):
    assert written(f"{TIMELINE}wait: {text}").users["ana"].timeline[1].wait == seconds


def test_clock_times_follow_the_users_zone_through_a_change_of_the_clocks():
    saturday = datetime(2026, 3, 28, 9, tzinfo=ZoneInfo("Europe/Paris"))
    assert next_time("09:00", saturday) == saturday
    assert next_time("8:00", saturday).timestamp() - saturday.timestamp() == 22 * 3600
    assert next_time("Saturday 08:00", saturday).date().isoformat() == "2026-04-04"


def test_paths_are_beside_the_file_or_from_the_environment_also_in_variants(written, tmp_path, monkeypatch):
    (tmp_path / "a.osm").touch()
    monkeypatch.setenv("MAPS", str(tmp_path))
    for path in ("a.osm", "${MAPS}/a.osm"):
        scenario = written(f"people: {{}}\ncity:\n  map: {path}")
        assert scenario.city.map == scenario.variant({"seeds": 2}).city.map == tmp_path / "a.osm"


def test_changes_tune_a_plugin_or_replace_it_with_its_options():
    assert overlay("camn", {"hops": 2}) == {"name": "camn", "hops": 2}
    assert overlay({"name": "camn", "hops": 2}, {"name": "fcnn"}) == {"name": "fcnn"}
    assert overlay({"a": {"b": 1, "c": 2}}, {"a": {"b": None}}) == {"a": {"c": 2}}


def test_the_published_schema_is_current():
    assert Scenario.model_json_schema() == SCHEMA, (
        "Run: betimes simulate --schema > docs/scenario.schema.json"
    )


def test_the_schema_takes_the_bundled_scenarios_and_refuses_mistakes():
    editor = jsonschema.Draft202012Validator(SCHEMA)
    for path in bundled().values():
        editor.validate(yaml.load(path.read_text(), Loader))
    for step in ("wiat: 1d", "restrat", "expect: {sugests: a}"):
        assert not editor.is_valid(yaml.safe_load(TIMELINE + step))
