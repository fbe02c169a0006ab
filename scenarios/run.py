"""One run of one scenario with one seed. Jobs and results pickle, so any executor can map `run`."""

import asyncio
from collections import Counter
from collections.abc import Callable
from contextlib import AsyncExitStack
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from betimes.plugins.errors import InputError, OptionError
from betimes.scenarios.cast import Cast
from betimes.scenarios.ground import Floats
from betimes.scenarios.live import LiveStage, Service
from betimes.scenarios.play import Play
from betimes.scenarios.scenario import Scenario
from betimes.scenarios.scene import Scene, sketch
from betimes.scenarios.script import AVERAGES
from betimes.scenarios.stage import Stage, local_stage
from betimes.scenarios.timeline import Moment, Verdict, judge

CURVE_POINTS = 201

Progress = Callable[[float], None]


class Job(NamedTuple):
    scenario: Scenario
    variant: str
    seed: int
    scene: bool = False  # whether to bring back what a report draws
    service: Service | None = None


@dataclass(frozen=True)
class Result:
    """Regret is what the best unvetoed candidate, or silence, is worth on average, less what was chosen."""

    variant: str
    seed: int
    occasions: int
    decisions: int
    judged: int  # decisions for users whose tastes are known, which are those with a regret
    suggestions: int
    accepted: int
    rewards: Floats  # cumulative, at evenly spaced occasions
    regrets: Floats
    favourites: list[tuple[str, int]]  # the most accepted items by name
    verdicts: list[Verdict]
    timelines: dict[str, list[Moment]]  # of scripted users, with the scene
    scene: Scene | None

    @property
    def reward(self) -> float:
        return float(self.rewards[-1])

    @property
    def regret(self) -> float:
        return float(self.regrets[-1])


def run(job: Job, progress: Progress = lambda share: None) -> Result:
    try:
        play = asyncio.run(_play(job, progress))
    except OptionError as error:
        raise InputError(f"{job.scenario.where(error.keys)}: {error}") from None
    scores, actors = list(play.scores.values()), play.cast.actors
    done = np.searchsorted(
        [score.occasion for score in scores], np.linspace(0, play.occasions, CURVE_POINTS), side="right"
    )
    verdicts = [verdict for actor in actors.values() for verdict in actor.verdicts]
    verdicts += [
        judge(("expect", position), expected, play.moments, play.moments)
        for position, expected in enumerate(job.scenario.expect)
        if expected.verb not in AVERAGES
    ]
    accepted = Counter(score.item.name or score.item.id for score in scores if score.accepted and score.item)
    return Result(
        variant=job.variant,
        seed=job.seed,
        occasions=play.occasions,
        decisions=len(scores),
        judged=sum(score.regret is not None for score in scores),
        suggestions=sum(score.item is not None for score in scores),
        accepted=accepted.total(),
        rewards=np.cumsum([0.0, *(score.reward for score in scores)])[done],
        regrets=np.cumsum([0.0, *(score.regret or 0.0 for score in scores)])[done],
        favourites=accepted.most_common(8),
        verdicts=verdicts,
        timelines={user: actor.moments for user, actor in actors.items()} if job.scene else {},
        scene=sketch(play) if job.scene else None,
    )


async def _play(job: Job, progress: Progress) -> Play:
    settings = job.scenario.agent
    start = job.scenario.start.replace(tzinfo=settings.zone)
    async with AsyncExitStack() as stack:
        stage: Stage
        if job.service:
            stage = await stack.enter_async_context(LiveStage(job.service))
            start = await stage.begin(start)
            cast = Cast(job.scenario, start, job.seed)
            await stage.set_up(cast)
        else:
            cast = Cast(job.scenario, start, job.seed)
            stage = await stack.enter_async_context(local_stage(settings, cast.items, cast.facts, job.seed))
        play, first = Play(cast, stage, start), start.timestamp()
        span = max(crowd.ends for crowd in cast.crowds) - first
        await play.run(lambda now: progress(min((now - first) / span, 1) if span > 0 else 0))
    return play
