"""Plays a scenario in one process and, on the same seeds, on the shards of a cluster.

It starts PostgreSQL and Ray itself, in a network namespace that has only loopback.
"""

import asyncio
import json
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing

import click
from testbed import isolate, testbed

from betimes.agent.cluster import engine, routing
from betimes.agent.cluster.catalog import change_items
from betimes.agent.cluster.plan import digest, settle
from betimes.agent.cluster.trainer import Trainer
from betimes.agent.service.settings import ServiceSettings
from betimes.agent.store.database import Database
from betimes.plugins.contracts.events import ItemChange
from betimes.scenarios.cast import Cast
from betimes.scenarios.compare import Estimate
from betimes.scenarios.live import Service
from betimes.scenarios.play import Play
from betimes.scenarios.run import Job, run
from betimes.scenarios.scenario import load_scenario
from betimes.scenarios.stage import Choice


class SteppedCluster:
    """The cluster's own shards and trainer, which hear from each other once in `lag` decisions.

    A refit takes as long again. So the result does not depend on the speed of the machine.
    """

    def __init__(self, stack, settings, items, shards, lag):
        engine.ADOPTING_SHARE = math.inf
        self.lag, self.due, self.owners = lag, lag, {}
        self.database = stack.enter_context(Database(settings.store))
        change_items(self.database, [ItemChange(items)])
        self.plan = settle(self.database, digest(settings), shards)
        self.shards = [
            stack.enter_context(closing(engine.ShardEngine(settings, self.plan, shard)))
            for shard in range(shards)
        ]
        self.refits = stack.enter_context(ThreadPoolExecutor(1))
        self.trainer = Trainer(self.database, settings, self.plan, self.refits)

    def exchange(self):
        for shard in self.shards:
            shard.commit()
        self.trainer.advance()
        self.refits.submit(int).result()
        for shard in self.shards:
            shard.follow()

    async def send(self, at, events):
        if changes := [event for event in events if isinstance(event, ItemChange)]:
            change_items(self.database, changes)
        if changes or len(self.owners) >= self.due:
            self.due = len(self.owners) + self.lag
            self.exchange()
        parts, heard = routing.split(events, self.plan.shard_of, self.owners), []
        for number, shard in enumerate(self.shards):
            if number in parts or (shard.engine.deadline or math.inf) <= at:
                shard.load(parts[number].events)
                step = shard.engine.step(at, parts[number].events)
                self.owners |= {decision.id: decision.user for decision in step.decisions}
                heard += [Choice(d.id, d.user, d.item, d.candidates, d.record) for d in step.decisions]
                heard += [*step.holds, *step.acts, *step.settlements]
        return heard

    async def restart(self):
        return False


async def stepped(scenario, settings, shards, lag):
    start = scenario.start.replace(tzinfo=scenario.agent.zone)
    cast = Cast(scenario, start, settings["seed"])
    if cast.facts:
        raise click.ClickException("A scenario with people.facts cannot be played on a cluster.")
    with ExitStack() as stack:
        play = Play(cast, SteppedCluster(stack, ServiceSettings(**settings), cast.items, shards, lag), start)
        await play.run(lambda now: None)
    return sum(score.regret or 0 for score in play.scores.values()), len(play.scores)


async def served(bed, scenario, settings, shards):
    # With no catalog the service would add its demo's places. An item without a position is never near.
    (catalog := bed.folder / "items.json").write_text('[{"id": "nowhere"}]')
    async with bed.serve(settings | {"items": str(catalog)}, "--virtual-clock", "--shards", shards) as front:
        job = Job(scenario, "cluster", settings["seed"], service=Service(front.url))
        result = await asyncio.to_thread(run, job)
    return result.regret, result.decisions


@click.command(help=__doc__)
@click.argument("scenario", default="paper")
@click.option("--runs", type=click.IntRange(1), default=5, show_default=True)
@click.option("--shards", type=click.IntRange(1), default=4, show_default=True)
@click.option("--lag", type=click.IntRange(1), default=20, show_default=True, help="In decisions.")
@click.option("--ray", is_flag=True, help="Play over HTTP against real nodes, whose lag is what it is.")
def main(scenario, runs, shards, lag, ray):
    isolate()
    scenario, shares = load_scenario(scenario).variant(), []
    with testbed(nodes=2 * ray) as bed:
        for seed in range(runs):
            settings = json.loads(scenario.agent.model_dump_json(exclude_unset=True))
            # Nothing is killed here, so no commit need wait for the disk.
            settings |= {
                "seed": seed,
                "store": f"{bed.postgres.new_database()}?options=-csynchronous_commit=off",
            }
            alone = run(Job(scenario, "one process", seed))
            regret, decisions = asyncio.run(
                served(bed, scenario, settings, shards) if ray else stepped(scenario, settings, shards, lag)
            )
            shares.append(100 * regret / alone.regret)
            click.echo(
                f"Seed {seed}: regret {alone.regret:.1f} over {alone.decisions:,} decisions in one process, "
                f"{regret:.1f} over {decisions:,} on {shards} shards"
            )
    click.echo(f"The cluster's regret is {Estimate.of(shares).spelt()} percent of one process's.")


if __name__ == "__main__":
    main()
