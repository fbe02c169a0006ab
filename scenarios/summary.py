"""The outcome of `simulate` or `compare`: tables for the terminal and the report alike, and JSON."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from betimes.scenarios.compare import Comparison, Difference, Estimate
from betimes.scenarios.findings import Finding
from betimes.scenarios.run import Result
from betimes.scenarios.scenario import Scenario

RUN_FIGURES = ("seed", "occasions", "decisions", "suggestions", "accepted", "reward", "regret")


class Table(NamedTuple):
    title: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]
    numeric: range  # the columns of figures


@dataclass(frozen=True)
class Summary:
    scenario: Scenario
    comparison: Comparison
    featured: str  # the variant whose first run is shown in detail
    findings: Sequence[Finding] = ()

    @property
    def first_run(self) -> Result:
        return self.comparison.results[self.featured][0]

    @property
    def failures(self) -> list[Finding]:
        return [finding for finding in self.findings if not finding.holds]

    @property
    def seeds(self) -> str:
        first, *others = self.comparison.seeds
        return f"seeds {first} to {others[-1]}" if others else f"seed {first}"

    def tables(self) -> Iterator[Table]:
        several = len(self.comparison.seeds) > 1
        yield Table(
            f"Means over {self.seeds}, with 95% intervals" if several else f"Totals for {self.seeds}",
            ("policy", "reward", "regret", "decisions", "suggestions", "accepted"),
            [
                (
                    row.variant,
                    row.reward.spelt(),
                    row.regret.spelt() if self.comparison.figures(row.variant, "judged").any() else "-",
                    f"{row.decisions:,.0f}",
                    f"{row.suggestions:,.0f}",
                    f"{row.acceptance:.0%}",
                )
                for row in self.comparison.rows()
            ],
            range(1, 6),
        )
        if several and (differences := self.comparison.differences()):
            yield Table(
                "Paired differences, seed by seed",
                ("policy", "against", "reward", "regret", "it earns"),
                [
                    (d.variant, d.baseline, d.reward.spelt("+"), d.regret.spelt("+"), _sense(d))
                    for d in differences
                ],
                range(2, 4),
            )
        if self.findings:
            yield Table(
                f"{len(self.findings) - len(self.failures)} of {len(self.findings)} expectations hold",
                ("", "user", "expected", "found"),
                [("ok" if f.holds else "FAILED", f.about, f.expected, f.found) for f in self.findings],
                range(0),
            )

    def record(self) -> dict[str, Any]:
        """It holds no timing, so the same seeds give the same bytes."""
        return {
            "scenario": self.scenario.name,
            "seeds": self.comparison.seeds,
            "policies": [
                _record(row) | {"runs": [*map(_run_record, self.comparison.results[row.variant])]}
                for row in self.comparison.rows()
            ],
            "differences": [*map(_record, self.comparison.differences())],
            "expectations": [*map(_record, self.findings)],
            "passed": not self.failures,
        }


def _sense(difference: Difference) -> str:
    return "unclear" if not difference.reward.clear else "more" if difference.reward.mean > 0 else "less"


def _record(row: Any) -> dict[str, Any]:
    return {
        key: _record(value) if isinstance(value, Estimate) else value for key, value in row._asdict().items()
    }


def _run_record(result: Result) -> dict[str, Any]:
    return {name: getattr(result, name) for name in RUN_FIGURES} | {"favourites": dict(result.favourites)}
