import subprocess
import sys

import pytest

CASE = """
agent: {learner: random}
items: [{id: alarm, when: {smoke: true}, urgent: true}]
users:
  ana:
    timeline:
      - context: {smoke: true}
"""


@pytest.mark.slow
def test_scenario_files_are_collected_and_failures_show_their_timelines(tmp_path):
    for name, ending in {
        "good.scenario.yaml": "      - expect: {suggests: alarm}",
        "bad.scenario.yaml": "      - expect: silent",
        "typo.scenario.yaml": "      - expcet: silent",
        "vacuous.scenario.yml": "",
        "other.yaml": "",
    }.items():
        (tmp_path / name).write_text(CASE + ending)
    done = subprocess.run([sys.executable, "-m", "pytest"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "3 failed, 1 passed" in done.stdout
    for words in ("ana: context smoke=True", "Did you mean 'expect'?", "expects nothing"):
        assert words in done.stdout
    assert "Traceback" not in done.stdout and "scenarios/run.py" not in done.stdout


def test_loading_the_plugin_imports_nothing_heavy():
    code = "import sys, betimes.scenarios.pytest_plugin; print(*{'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == []
