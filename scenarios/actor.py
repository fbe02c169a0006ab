"""A scripted user, who acts out a timeline and checks its expectations on the way."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np

from betimes.agent.yamlfile import Keys
from betimes.plugins.contracts.events import ContextChange, Feedback, ItemChange, Location, Outcome, Profile
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import OptionError
from betimes.scenarios.crowd import Crowd, Part, Reply, Restart, expected_reward, stream
from betimes.scenarios.fields import LONGEST, Position
from betimes.scenarios.ground import Floats, offset
from betimes.scenarios.scenario import Scenario
from betimes.scenarios.script import Step, next_time
from betimes.scenarios.timeline import Moment, Verdict, fits, judge
from betimes.scenarios.tracks import Waypoint, fix_times, read_track, straight


class Actor(Crowd):
    def __init__(
        self, user: str, scenario: Scenario, spots: Mapping[str, Position], start: datetime, seed: int
    ) -> None:
        self.user, self.users, self.script = user, [user], scenario.users[user]
        self.settings, self.spots = scenario.agent, spots
        self.zone = ZoneInfo(self.script.timezone or scenario.agent.timezone)
        self.now, self.likes = start.timestamp(), self.script.likes
        self.limit = self.now + LONGEST
        self.whims, self.jitter = stream(seed, f"whims {user}"), stream(seed, f"jitter {user}")
        self.position: Position | None = None
        self.trail: list[Position] = []
        self.verdicts: list[Verdict] = []
        # Whoever plays the scenario keeps these two up to date.
        self.moments: list[Moment] = []
        self.open: str | None = None

    def _chance(self, item: Item) -> float:
        return next((chance for label, chance in (self.likes or {}).items() if fits(item, label)), 0.0)

    def worth(self, user: str, items: Sequence[Item], at: float) -> Floats | None:
        if self.likes is None:
            return None
        return expected_reward(np.array([*map(self._chance, items)]), self.settings.rewards)

    def reply(self, user: str, item: Item, at: float) -> Reply | None:
        if self.likes is None:
            return None
        return Reply("accepted" if self.whims.random() < self._chance(item) else "refused", after=0)

    def play(self) -> Part:
        script = self.script
        yield Profile(self.user, timezone=self.zone.key, language=script.language, features=script.profile)
        yield from self._steps(script.timeline, ("users", self.user, "timeline"))

    def _steps(self, steps: Sequence[Step], keys: Keys) -> Part:
        since = len(self.moments)
        for position, step in enumerate(steps):
            here = (*keys, position)
            if step.expect:
                self.verdicts.append(
                    judge((*here, "expect"), step.expect, self.moments[since:], self.moments)
                )
                continue
            since = len(self.moments)
            yield from self._repeat(step, here) if step.repeat else self._do(step, here)
            yield self.now

    def _repeat(self, step: Step, keys: Keys) -> Part:
        since, verdict = len(self.moments), None
        for _ in range(step.repeat or 0):
            yield from self._steps(step.steps, (*keys, "steps"))
            verdict = step.until and judge((*keys, "until"), step.until, self.moments[since:], self.moments)
            if verdict and verdict.holds:
                break
        if verdict:
            self.verdicts.append(verdict)

    def _do(self, step: Step, keys: Keys) -> Part:
        local = datetime.fromtimestamp(self.now, self.zone)
        if step.at is None:
            self.moments.append(Moment(local, self.user, "step", str(step)))
        if step.at is not None:
            # Or a repeat of `at` and a step that takes no time would never leave its first day.
            earliest = local + timedelta(microseconds=1) if self.moments else local
            yield from self._wait(next_time(step.at, earliest).timestamp() - self.now)
        elif step.wait is not None:
            yield from self._wait(step.wait)
        elif step.verb in ("move", "travel", "track", "stay"):
            yield from self._go(step, keys)
        elif step.verb in ("accept", "refuse", "rate", "ignore"):
            yield from self._answer(step, keys)
        elif step.likes is not None:
            self.likes = step.likes
        elif step.context is not None:
            yield ContextChange(self.user, step.context, step.lasts)
        elif step.snooze is not None:
            yield Profile(self.user, snooze_until=self.now + step.snooze)
        elif step.opt_out is not None:
            yield Profile(self.user, opt_out=step.opt_out)
        elif step.add is not None:
            yield ItemChange([replace(step.add, expires=self.now + step.lasts) if step.lasts else step.add])
        elif step.remove is not None:
            yield ItemChange(remove=[step.remove])
        else:
            yield Restart()

    def _wait(self, seconds: float) -> Part:
        self.now += seconds
        if self.now > self.limit:
            raise OptionError("this timeline runs for over ten years.", "users", self.user)
        yield self.now

    def _route(self, step: Step, keys: Keys) -> list[Waypoint]:
        if step.track:
            return read_track(step.track, step.speed)
        goal = step.move or step.travel
        goal = self.spots[goal] if isinstance(goal, str) else goal
        if goal and step.move:
            return [Waypoint(1, goal)]  # the same fix at the same instant would be a duplicate
        if self.position is None:
            raise OptionError(f"{self.user} is nowhere yet. Begin with a `move`.", *keys)
        if goal:
            return straight(self.position, goal, step.speed)
        return [Waypoint(after, self.position) for after in fix_times(step.stay or 0)]

    def _go(self, step: Step, keys: Keys) -> Part:
        departure = self.now
        for after, position in self._route(step, keys):
            yield from self._wait(departure + after - self.now)
            self.position = reported = position
            if step.stay:
                reported = offset(reported, self.jitter.normal(0, step.accuracy / 2, 2)).tolist()
            self.trail.append(self.position)
            yield Location(self.user, *reported, accuracy=step.accuracy, speed=step.speed)

    def _answer(self, step: Step, keys: Keys) -> Part:
        if self.open is None:
            self.verdicts.append(Verdict(tuple(keys), False, "no suggestion was open", list(self.moments)))
        elif step.ignore:
            yield from self._wait(self.settings.answers.window_minutes * 60)
        else:
            outcome: Outcome | None = "accepted" if step.accept else "refused" if step.refuse else None
            yield Feedback(self.open, step.rate, outcome)
