"""What happened to each user, and whether it is what a scenario expects."""

from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import groupby
from statistics import fmean
from typing import Literal, NamedTuple

from betimes.agent.yamlfile import Keys
from betimes.plugins.contracts.item import Item
from betimes.scenarios.script import Expectation

ANYTHING = "anything"
REASON_LINES = 16
TOLD = {
    "step": "{0.user}: {0.text}",
    "suggestion": '  agent to {0.user}: "{0.text}"',
    "outcome": "  settled as {0.text}",
}

Kind = Literal["step", "suggestion", "silence", "outcome"]


class Moment(NamedTuple):
    at: datetime  # in the user's zone
    user: str
    kind: Kind
    text: str
    item: Item | None = None
    why: str = ""
    means: Sequence[tuple[Item, float]] = ()  # the reward expected of each candidate


class Verdict(NamedTuple):
    """How one expectation fared, once."""

    keys: tuple[str | int, ...]
    holds: bool
    found: str
    timeline: Sequence[Moment] = ()  # what led up to a failure


def labels(item: Item) -> set[str]:
    return {
        label.casefold() for label in (ANYTHING, item.id, item.name, item.category, *item.keywords) if label
    }


def fits(item: Item | None, label: str) -> bool:
    return item is not None and label.casefold() in labels(item)


def judge(keys: Keys, expected: Expectation, window: Sequence[Moment], history: Sequence[Moment]) -> Verdict:
    """`window` is what the expectation is about, and `history` is all that has happened so far."""
    holds, found, culprit = _check(expected, window, history)
    if holds:
        return Verdict(tuple(keys), True, found)
    if culprit:
        history = [moment for moment in history if moment.user == culprit.user and moment.at <= culprit.at]
    return Verdict(tuple(keys), False, found, list(history))


def _check(
    expected: Expectation, window: Sequence[Moment], history: Sequence[Moment]
) -> tuple[bool, str, Moment | None]:
    """Whether it holds, what was found, and the moment that is to blame if there is one."""
    said = [moment for moment in window if moment.kind == "suggestion"]
    if expected.suggests is not None:
        count = sum(fits(moment.item, expected.suggests) for moment in said)
        return count >= expected.at_least, _suggested(said), None
    if expected.says is not None:
        return (
            any(expected.says.casefold() in moment.text.casefold() for moment in said),
            _suggested(said),
            None,
        )
    if expected.never is not None:
        wrong = [moment for moment in said if fits(moment.item, expected.never)]
        return not wrong, _suggested(wrong or said), next(iter(wrong), None)
    if expected.silent:
        if said or expected.because is None:
            return not said, _suggested(said), next(iter(said), None)
        silences = [moment for moment in window if moment.kind == "silence"]
        reasons = dict.fromkeys(moment.text for moment in silences)
        holds = any(expected.because.casefold() in f"{m.text} {m.why}".casefold() for m in silences)
        return holds, f"silent: {'; '.join(list(reasons)[:3]) or 'there was no occasion to speak'}", None
    if expected.at_most is not None:
        return _at_most(expected.at_most, said, "")
    if expected.at_most_a_day is not None:
        return _at_most(expected.at_most_a_day, said, " on %a %d %b %Y")
    if expected.prefers is not None and expected.over is not None:
        return _prefers(expected.prefers, expected.over, history)
    last = next((moment for moment in reversed(history) if moment.kind == "outcome"), None)
    return bool(last and last.text == expected.outcome), last.text if last else "nothing has settled", last


def _suggested(said: Sequence[Moment]) -> str:
    counts = Counter(moment.item.name or moment.item.id for moment in said if moment.item)
    names = [name if count == 1 else f"{name} {count} times" for name, count in counts.most_common(4)]
    return f"suggested {', '.join(names) or 'nothing'}{' and more' if len(counts) > len(names) else ''}"


def _at_most(limit: int, said: Sequence[Moment], day: str) -> tuple[bool, str, Moment | None]:
    groups: dict[str, list[Moment]] = {}
    for moment in said:
        groups.setdefault(f"to {moment.user}{moment.at.strftime(day)}", []).append(moment)
    if not groups:
        return True, _suggested(said), None
    where, most = max(groups.items(), key=lambda group: len(group[1]))
    return len(most) <= limit, f"suggested {len(most)} {where}", most[-1]


def _prefers(better: str, worse: str, history: Sequence[Moment]) -> tuple[bool, str, Moment | None]:
    for moment in reversed(history):
        high, low = ([mean for item, mean in moment.means if fits(item, label)] for label in (better, worse))
        if high and low:
            found = f"expected {fmean(high):.2f} of {better} and {fmean(low):.2f} of {worse}"
            return fmean(high) > fmean(low), found, moment
    return False, f"no decision had both {better} and {worse} among its candidates", None


def _told(timeline: Sequence[Moment]) -> Iterator[tuple[datetime, str]]:
    for silent, run in groupby(timeline, lambda moment: moment.kind == "silence"):
        moments = list(run)
        if silent:
            reasons = Counter(moment.text for moment in moments).most_common()
            counted = (reason if count == 1 else f"{reason} (x{count})" for reason, count in reasons)
            yield moments[0].at, f"  agent is silent: {'; '.join(counted)}"
        else:
            yield from ((moment.at, TOLD[moment.kind].format(moment)) for moment in moments)


def lines(timeline: Sequence[Moment], shown: int = 20) -> Iterator[str]:
    """The end of a timeline, with each run of silences as one line."""
    told = list(_told(timeline))
    if len(told) > shown:
        yield f"({len(told) - shown:,} earlier lines)"
    yield from (f"{at:%a %d %b %H:%M}  {words}" for at, words in told[-shown:])


def last_reason(timeline: Sequence[Moment]) -> Iterator[str]:
    if last := next((moment for moment in reversed(timeline) if moment.why), None):
        yield f"The last decision, on {last.at:%a %d %b at %H:%M}:"
        yield from (f"  {line}" for line in last.why.splitlines()[:REASON_LINES])
