"""Real Ray nodes. The script that starts them puts everything in a namespace that has only loopback."""

import runpy
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from click.testing import CliRunner

from betimes.cli import main

SCRIPTS = Path(__file__).parents[3] / "scripts"
BETIMES = [sys.executable, "-c", "from betimes.cli import main; main()"]


@pytest.fixture
def namespace(monkeypatch):
    """The start of a command that runs with only loopback."""
    if not find_spec("ray"):
        pytest.skip("Ray is not installed.")
    monkeypatch.setenv("RAY_USAGE_STATS_ENABLED", "0")
    monkeypatch.syspath_prepend(SCRIPTS)
    isolated = runpy.run_path(str(SCRIPTS / "testbed.py"))["ISOLATED"]
    if not shutil.which("unshare") or subprocess.run([*isolated, "true"], capture_output=True).returncode:
        pytest.skip("No network namespace can be made here. It takes unshare, iproute2 and user namespaces.")
    return isolated


@pytest.fixture
def cluster(namespace, postgres):
    """The script starts a server of its own. `postgres` is asked for since it skips if there is none."""

    def run(*arguments):
        command = [sys.executable, SCRIPTS / "cluster.py", *arguments]
        result = subprocess.run(command, capture_output=True, text=True, timeout=900)
        assert result.returncode == 0, result.stdout + result.stderr
        return result.stdout

    return run


@pytest.mark.slow
def test_a_lost_node_and_new_shards_lose_and_repeat_nothing(cluster):
    assert "0 acknowledged events lost" in cluster("faults")


@pytest.mark.slow
def test_compare_gives_the_same_figures_on_ray(cluster, tmp_path, monkeypatch):
    shutil.copy(SCRIPTS / "tally.py", tmp_path)
    (tmp_path / "small.yaml").write_text(
        "city: {waypoints: 20, places: 20}\npeople: {count: 3, trips: 6}\nagent: {plugins: [tally.py]}"
    )
    monkeypatch.chdir(tmp_path)
    arguments = ["compare", "small.yaml", "--models", "tally", "--runs", "2", "--json"]
    arguments += ["--sweep", "agent.nearby.radius_metres=200,600"]
    there = cluster("run", *BETIMES, *arguments, "--ray", "auto")
    assert there == CliRunner().invoke(main, [*arguments, "--jobs", "1"]).stdout


@pytest.mark.slow
def test_a_wrong_address_is_named(namespace):
    command = [*namespace, *BETIMES, "compare", "--ray", "127.0.0.1:6379"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert result.returncode == 1 and "Cannot join a Ray cluster at '127.0.0.1:6379'" in result.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["serve", "--shards", "2"], "--shards needs --ray"),
        (["serve", "--ray", "auto"], "A cluster needs PostgreSQL"),
        (["compare", "--ray", "auto", "--jobs", "2"], "leave out --jobs"),
        (["compare", "--ray", "auto"], "pip install 'betimes[ray]'"),
    ],
)
def test_a_mistake_is_named_before_ray_is_joined(arguments, message, monkeypatch):
    monkeypatch.setitem(sys.modules, "ray", None)
    monkeypatch.setattr("betimes.agent.service.logs.log_as_json", lambda: None)
    result = CliRunner().invoke(main, arguments)
    assert result.exit_code and message in result.output
