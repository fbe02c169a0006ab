import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml
from click.testing import CliRunner

from betimes.agent.rasa.actions import ID, MAX_PAYLOAD, TRIGGER, payload
from betimes.agent.rasa.assistant import ACTION_NAMES, INTENTS, Assistant
from betimes.agent.rasa.doctor import NOT_FOR_FORMS, check_files
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.settings import load_settings
from betimes.cli import main

SERVICE = "http://127.0.0.1:8470"
HOST = {
    "config.yml": "language: en\npolicies:\n",
    "domain.yml": "intents: [yes, decline]\nactions: [utter_hello]\n",
    "data/nlu.yml": "nlu:\n- intent: decline\n  examples: |\n    - No\n    - Not now!\n",
    "endpoints.yml": "action_endpoint:\n\n  # url: old\n"
    "tracker_store:\n  type: SQL\n  port: 5432\n  password: ${SECRET}\n",
    "credentials.yml": "rest:\ncallback:\n  url: http://127.0.0.1:5034\n",
}
FORM = "forms: {booking: {required_slots: [guest]%s}}\nslots: {guest: {mappings: [{type: from_text%s}]}}\n"


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def init(folder):
    result = CliRunner().invoke(main, ["rasa", "init", str(folder)])
    assert result.exit_code == 0, result.output
    return result.output


def load(path):
    return yaml.safe_load(path.read_bytes())


def faults(folder):
    return [
        f"{found} {mend}"
        for level, found, mend in check_files(Assistant(folder), SERVICE)
        if level == "fault"
    ]


def test_a_new_assistant_is_complete_and_a_second_run_changes_nothing(tmp_path):
    assert "\n  rasa train\n" in init(tmp_path / "bot")
    before = contents(tmp_path)
    assert faults(tmp_path / "bot") == []
    assert "wrote" not in init(tmp_path / "bot")
    assert contents(tmp_path) == before


def test_an_existing_assistant_only_gains_files(tmp_path):
    write(tmp_path, HOST | {"betimes.yml": "mine: true\n"})
    before = contents(tmp_path)
    output = init(tmp_path)
    after = contents(tmp_path)
    assert before.items() <= after.items()
    assert after.keys() - before.keys() == {"data/betimes.yml", "domain/betimes.yml", "endpoints.betimes.yml"}
    assert "rasa train --domain ." in output and "--endpoints endpoints.betimes.yml" in output
    assert load(tmp_path / "endpoints.betimes.yml") == {
        "tracker_store": {"type": "SQL", "port": 5432, "password": "${SECRET}"},
        "action_endpoint": {"url": f"{SERVICE}/webhook"},
    }
    assert faults(tmp_path) == []


def test_the_assistants_own_yes_and_no_are_used_and_its_examples_not_contradicted(tmp_path):
    write(tmp_path, HOST)
    init(tmp_path)
    data = load(tmp_path / "data" / "betimes.yml")
    examples = {block["intent"]: block["examples"] for block in data["nlu"]}
    assert "- no thanks\n" in examples["decline"] and "- yes please\n" in examples["yes"]
    assert "- not now\n" not in examples["betimes_not_now"]
    steps = [{"action": "action_betimes_suggest"}, {"intent": "yes"}, {"action": "action_betimes_accept"}]
    assert steps in [rule["steps"] for rule in data["rules"]]


def test_no_slot_steers_rules_and_no_response_has_a_variable(tmp_path):
    init(tmp_path)
    domain = load(tmp_path / "domain.yml")
    assert all(
        slot["type"] == "any" or not slot["influence_conversation"] for slot in domain["slots"].values()
    )
    assert not any(
        "{" in variation["text"] for variations in domain["responses"].values() for variation in variations
    )


def test_every_button_fits_telegram():
    assert max(len(payload(intent, ID, "x" * 22)) for intent in INTENTS if intent != TRIGGER) <= MAX_PAYLOAD


def test_an_action_server_gets_a_copy_that_needs_nothing_but_the_sdk(tmp_path):
    write(tmp_path, HOST | {"domain.yml": "actions: [action_weather]\n"})
    assert "SANIC_HOST=127.0.0.1 rasa run actions" in init(tmp_path)
    assert not (tmp_path / "endpoints.betimes.yml").exists()
    script = (
        "import pickle, sys; from rasa_sdk.executor import ActionExecutor;"
        "e = ActionExecutor(); e.register_package('actions');"
        "pickle.dumps(e); print(*sorted(e.actions), *{'betimes', 'torch'} & set(sys.modules))"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.split() == sorted(ACTION_NAMES), result.stderr


def test_the_installed_actions_import_nothing_heavy():
    script = (
        "import sys, betimes.agent.rasa.actions; print(*{'torch', 'numpy', 'sqlalchemy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == ""


def test_a_python_environment_is_kept_out_of_the_domain(tmp_path):
    write(tmp_path, HOST | {"venv/pyvenv.cfg": "", "venv/lib/domain.yml": "intents: [mood]"})
    assert "mv domain.yml domain/ && rasa train --domain domain" in init(tmp_path)


@pytest.mark.parametrize(
    ("files", "says"),
    [
        ({"domain/betimes.yml": ""}, "The domain lacks EXTERNAL_betimes_suggest"),
        ({"data/betimes.yml": ""}, "No rule leads from"),
        ({"config.yml": "policies: [{name: TEDPolicy}]"}, "Add `- name: RulePolicy`"),
        ({"credentials.yml": "socketio:"}, "session_persistence: true"),
        ({"endpoints.betimes.yml": ""}, f'action_endpoint: {{url: "{SERVICE}/webhook"}}'),
        ({"domain/more.yml": "actions: [action_weather]"}, "sends action_weather to Betimes"),
        ({"domain/more.yml": FORM % ("", "")}, f"ignored_intents: [{TRIGGER}"),
        ({"domain/more.yml": FORM % ("", f", not_intent: {TRIGGER}")}, "a click on one"),
    ],
)
def test_each_fault_in_the_files_is_found_alone_with_its_mend(tmp_path, files, says):
    write(tmp_path, HOST)
    init(tmp_path)
    write(tmp_path, files)
    (fault,) = faults(tmp_path)
    assert says in fault


@pytest.mark.parametrize(
    "guard", [(", ignored_intents: {}", ""), ("", ", not_intent: {}"), ("", ", intent: inform")]
)
def test_a_guarded_form_is_no_fault(tmp_path, guard):
    init(tmp_path)
    write(tmp_path, {"domain/more.yml": FORM % tuple(part.format(list(NOT_FOR_FORMS)) for part in guard)})
    assert faults(tmp_path) == []


def test_a_socket_library_that_mutes_rasa_is_found(tmp_path, monkeypatch):
    init(tmp_path / "bot")
    metadata = "env/lib/python3.10/site-packages/python_socketio-5.11.0.dist-info/METADATA"
    write(tmp_path, {"env/bin/rasa": "", metadata: "Name: python-socketio\nVersion: 5.11.0\n"})
    (tmp_path / "env/bin/rasa").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "env/bin"))
    (fault,) = faults(tmp_path / "bot")
    assert "pip install 'python-socketio<5.10'" in fault


def test_the_copy_of_the_endpoints_is_as_private_as_they_are(tmp_path):
    write(tmp_path, HOST)
    (tmp_path / "endpoints.yml").chmod(0o600)
    init(tmp_path)
    assert (tmp_path / "endpoints.betimes.yml").stat().st_mode & 0o777 == 0o600


def test_the_manuals_settings_are_valid_and_its_commands_are_those_printed(tmp_path):
    manual = (Path(__file__).parents[3] / "docs" / "rasa.md").read_text(encoding="utf-8")
    write(tmp_path, HOST | {"manual/betimes.yml": re.search(r"```yaml\n(sinks:.*?)```", manual, re.S)[1]})
    commands = [
        line.strip() for line in init(tmp_path).splitlines() if line.startswith(("  rasa", "  betimes"))
    ]
    assert len(commands) == 4 and all(command in manual for command in commands)
    for path in ("betimes.yml", "manual/betimes.yml"):
        assert load_settings(tmp_path / path, ServiceSettings).sinks[0]["channel"] == "callback"


def test_broken_yaml_is_named_and_nothing_is_written(tmp_path):
    write(tmp_path, {"domain.yml": "intents: [a\nslots: {"})
    result = CliRunner().invoke(main, ["rasa", "init", str(tmp_path)])
    assert "domain.yml is not valid YAML" in result.output
    assert list(contents(tmp_path)) == ["domain.yml"]
