"""Collects each `*.scenario.yaml` as a test. Every pytest run loads this, so it imports lazily."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addini(
        "betimes_scenarios",
        "patterns of the scenario files to run as tests",
        type="args",
        default=["*.scenario.yaml", "*.scenario.yml"],
    )
    parser.getgroup("betimes").addoption(
        "--betimes-url", help="play scenarios against this `betimes serve --virtual-clock`"
    )


def pytest_collect_file(file_path: Path, parent: pytest.Collector) -> pytest.Collector | None:
    if any(map(file_path.match, parent.config.getini("betimes_scenarios"))):
        return ScenarioFile.from_parent(parent, path=file_path)
    return None


class ScenarioFile(pytest.File):
    def collect(self) -> Iterator[pytest.Item]:
        yield ScenarioTest.from_parent(self, name=self.path.name.partition(".")[0])


class ScenarioTest(pytest.Item):
    def runtest(self) -> None:
        check_scenario(self.path, self.config.getoption("betimes_url"))

    def repr_failure(self, excinfo: pytest.ExceptionInfo[BaseException], style: Any = None) -> Any:
        from betimes.plugins.errors import BetimesError

        if isinstance(excinfo.value, BetimesError):
            return str(excinfo.value)
        return super().repr_failure(excinfo, style)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, f"scenario {self.name}"


def check_scenario(name: str | Path, url: str | None = None) -> None:
    """Fail the calling test, with the timelines, unless the scenario's expectations hold."""
    from betimes.scenarios.findings import findings
    from betimes.scenarios.live import Service
    from betimes.scenarios.run import Job, run
    from betimes.scenarios.scenario import load_scenario

    scenario = load_scenario(name)
    if not any(scenario.expectations()):
        pytest.fail(f"{name} expects nothing, so it could never fail. Add an `expect`.", pytrace=False)
    service = Service(url, os.environ.get("BETIMES_TOKEN")) if url else None
    results = [run(Job(scenario, "agent", seed, service=service)) for seed in range(scenario.seeds)]
    if failures := [str(finding) for finding in findings(scenario, results) if not finding.holds]:
        pytest.fail("\n\n".join(failures), pytrace=False)
