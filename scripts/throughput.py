"""Loads one process, and then a cluster. The client, Ray and PostgreSQL share the same cores.

It starts Ray and PostgreSQL itself, in a network namespace that has only loopback.
"""

import asyncio
import os
import time
from collections import Counter
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import click
import sqlalchemy as sa
import uvloop
from testbed import isolate, testbed

from betimes.agent.engine import make_learner
from betimes.agent.journal import replay
from betimes.agent.settings import Settings
from betimes.agent.store.database import Database
from betimes.agent.store.entries import ENTRIES, entries_in
from betimes.agent.store.schema import journal
from betimes.plugins.registry import Registry
from betimes.scenarios.benchmarks.client import Client
from betimes.scenarios.benchmarks.events import arrive, fixes
from betimes.scenarios.benchmarks.inputs import Region, Walkers
from betimes.scenarios.benchmarks.servers import write_catalog

# Each is known by a part of its command line. The first that fits is taken.
ROLES = {
    "client": "throughput.py",
    "shards": "ray::ShardActor",
    "trainer": "ray::TrainerActor",
    "HTTP": "betimes.cli",
    "refits": "multiprocessing",
    "PostgreSQL": "postgres",
    "Ray": "",
}
USERS = PLACES = 10_000
LIST = 100


def usage():
    """Seconds of CPU and bytes of memory, by role. Every process in sight is one of ours."""
    seconds, memory = Counter(), Counter()
    for process in Path("/proc").glob("[0-9]*"):
        with suppress(OSError):
            line, stat = (process / "cmdline").read_text(), (process / "stat").read_text()
            role, fields = (
                next(r for r, mark in ROLES.items() if mark in line),
                stat.rpartition(")")[2].split(),
            )
            seconds[role] += (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")
            memory[role] += int(fields[21]) * os.sysconf("SC_PAGE_SIZE")
    return seconds, memory


def stored(database):
    """Bytes in the database, bytes of its write-ahead log so far, and entries in the journal."""
    sizes = "pg_database_size(current_database()), pg_current_wal_lsn() - '0/0', count(*)"
    with database.transaction() as connection:
        return [*map(int, connection.execute(sa.text(f"SELECT {sizes} FROM journal")).one())]


@asynccontextmanager
async def timed(what, count, client, database):
    decided, before = await client.metric("betimes_decisions_total"), stored(database)
    (spent, _), began = usage(), time.perf_counter()
    yield
    seconds, spent = time.perf_counter() - began, usage()[0] - spent
    decided = await client.metric("betimes_decisions_total") - decided
    kept, logged, entries = ((now - then) / count for now, then in zip(stored(database), before, strict=True))
    click.echo(f"  {what}: {count / seconds:,.0f} a second")
    click.echo("    CPU for each, in us: " + ", ".join(f"{r} {spent[r] / count * 1e6:.0f}" for r in spent))
    click.echo(
        f"    for each, {decided / count:.3f} decisions, {entries:.3f} journal entries, "
        f"{kept:,.0f} bytes kept, {logged:,.0f} bytes of write-ahead log"
    )


async def converse(client, walkers, lists):
    """Ask for suggestions among the places nearby, and answer them."""
    region, waiting = walkers.region, iter(range(lists))

    async def work():
        for _ in waiting:
            users = region.random.sample(walkers.users, LIST)
            asking = [{"user": user, "asked": True, "may_stay_silent": False} for user in users]
            made = [decision for decision in await client.call("/v1/decide", asking) if decision["item"]]
            answers = [{"decision": d["id"], "outcome": region.outcome(d["user"], d["item"])} for d in made]
            await client.call("/v1/feedback", answers)

    await asyncio.gather(*(work() for _ in range(8)))


async def load(bed, store, shards, scale):
    region = Region(PLACES)
    walkers = Walkers(region, USERS, seconds=30)
    settings = {"store": store, "items": str(write_catalog(bed.folder, region))}
    options = ("--virtual-clock", *(("--shards", shards) if shards else ()))
    singles, lists, rounds = (max(1, int(scale * count)) for count in (20_000, 2000, 200))
    async with bed.serve(settings, *options, ray=bool(shards)) as service:
        client = Client(int(service.url.rpartition(":")[2]))
        with Database(store) as database:
            await arrive(client, walkers)
            for what, requests, each in (("one a request", singles, 1), (f"in lists of {LIST}", lists, LIST)):
                ready = list(fixes(walkers, requests, each))
                async with timed(f"positions, {what}", requests * each, client, database):
                    await client.flood(ready)
            async with timed(
                f"suggestions with answers, in lists of {LIST}", rounds * LIST, client, database
            ):
                await converse(client, walkers, rounds)
        click.echo("  memory in MB: " + ", ".join(f"{r} {size / 1e6:,.0f}" for r, size in usage()[1].items()))
        client.close()


def time_replay(store):
    """The trainer reads the journal like this, and so does a shard that has no snapshot."""
    learner = make_learner(Settings(), Registry(), seed=0, background=True)
    with Database(store) as database, database.reading() as connection:
        for part in (journal.c.user_id.is_(None), journal.c.user_id.is_not(None)):
            began = time.perf_counter()
            rows = connection.execute(ENTRIES.where(part)).all()
            replay(learner, entries_in(rows))
            learner.share()  # or the catalog's topics would be learned, and timed, with the first answer
    click.echo(f"Replaying the journal: {len(rows) / (time.perf_counter() - began):,.0f} entries a second")


@click.command(help=__doc__)
@click.option("--cores", type=click.IntRange(1), default=2, show_default=True, help="And as many shards.")
@click.option("--scale", default=1.0, show_default=True, help="Multiplies the number of requests.")
def main(cores, scale):
    isolate()
    if cores > len(ours := sorted(os.sched_getaffinity(0))):
        raise click.BadParameter(f"There are only {len(ours)}.", param_hint="--cores")
    os.sched_setaffinity(0, ours[:cores])
    with testbed(nodes=1) as bed:
        for shards in (0, cores):
            click.echo(f"One front end, with --shards {shards}" if shards else "One process")
            uvloop.run(load(bed, store := bed.postgres.new_database(), shards, scale))
        time_replay(store)


if __name__ == "__main__":
    main()
