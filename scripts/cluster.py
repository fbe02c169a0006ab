"""Puts `betimes serve --ray` to the test on a Ray cluster of several nodes, all on this machine.

It starts Ray and PostgreSQL itself, in a network namespace that has only loopback.
"""

import asyncio
import os
import random
import subprocess
import sys
import time
from contextlib import AsyncExitStack

import aiohttp
import click
import sqlalchemy as sa
from kills import CLIENTS, WINDOW_SECONDS, Witness, audit
from testbed import isolate, testbed

from betimes.agent.store import schema
from betimes.agent.store.database import Database


class Balancer:
    """Stands in for a session, and sends each request to one of the front ends."""

    def __init__(self, session):
        self.session, self.urls = session, []

    def request(self, method, path, **options):
        return self.session.request(method, random.choice(self.urls) + path, **options)

    async def well(self):
        for url in self.urls:
            async with self.session.get(f"{url}/health") as response:
                if (await response.json())["status"] != "ok":
                    return False
        return True


def actors():
    """The node of each living one, by name. Ray's public way to ask needs its dashboard."""
    from ray._private import state

    return {a["Name"]: a["Address"]["NodeID"] for a in state.actors().values() if a["State"] == "ALIVE"}


async def until(condition):
    deadline = time.monotonic() + 180
    while not await condition():
        if time.monotonic() > deadline:
            raise click.ClickException(f"After three minutes the cluster is still not {condition.__name__}.")
        await asyncio.sleep(0.1)


def traces(store, word):
    """The rows, of any table, that hold the word."""
    with Database(store) as database, database.reading() as connection:
        tables = schema.metadata.tables.values()
        return sum(
            word in repr(tuple(row)) for table in tables for row in connection.execute(sa.select(table))
        )


async def try_routes(witness, store):
    """What reaches more than one shard: the catalog, lists, and erasure."""
    call, users = witness.call, [f"guest{number}" for number in range(12)]
    await call("POST", "/v1/items", [{"id": "new"}, {"id": "diary of Zebedee", "user": "Zebedee"}])
    asking = {"candidates": ["new"], "may_stay_silent": False}
    decisions = await call("POST", "/v1/decide", [asking | {"user": user} for user in [*users, "Zebedee"]])
    answers = await call("POST", "/v1/feedback", [{"decision": d["id"], "reward": 1} for d in decisions])
    wrong = [asking | {"user": "latecomer"}, {"user": users[0], "candidates": ["no such item"]}]
    async with witness.session.request("POST", "/v1/decide", json=wrong) as response:
        refused = response.status == 400 and not await asyncio.to_thread(traces, store, "latecomer")
    export = await call("GET", "/v1/users/Zebedee")
    await call("DELETE", "/v1/users/Zebedee")
    return {
        "entries of a list answered wrongly or out of order": sum(
            (decision["user"], decision["item"], answer["status"]) != (user, "new", "settled")
            for decision, answer, user in zip(decisions, answers, [*users, "Zebedee"], strict=True)
        ),
        "lists with a mistake that were taken in part": int(not refused),
        "parts missing from an export": sum(not export[part] for part in ("items", "decisions", "journal")),
        "rows left of an erased user": await asyncio.to_thread(traces, store, "Zebedee"),
    }


async def torment(bed, learner):
    store = bed.postgres.new_database()
    async with AsyncExitStack() as stack:
        balancer = Balancer(await stack.enter_async_context(aiohttp.ClientSession()))
        witness = Witness(balancer, seed=0)
        settings = await stack.enter_async_context(witness.listening(store, learner))

        async def join(*options):
            front = await stack.enter_async_context(bed.serve(settings, *options))
            balancer.urls.append(front.url)
            return front

        async def carry_on(what):
            await until(balancer.well)
            enough, seconds = len(witness.events) + 300, time.monotonic() - began

            async def served():
                return len(witness.events) >= enough

            await until(served)
            click.echo(f"{what}: whole after {seconds:.0f} s, {len(witness.events):,} events so far")

        async def moved():
            placed = await asyncio.to_thread(actors)
            return len(placed) == 5 and node.node_id not in placed.values()

        async def learning():
            """A decision's number leaves its shard when divided by the number of shards."""
            return len({r["number"] % 3 for r in witness.decisions if r["version"] > version}) == 3

        began = time.monotonic()
        first = await join("--shards", 4)
        await join()
        clients = [asyncio.create_task(witness.play()) for _ in range(CLIENTS)]
        await carry_on("4 shards behind 2 front ends")

        placed, began = await asyncio.to_thread(actors), time.monotonic()
        held = {node: [a for a in placed if placed[a] == node.node_id] for node in bed.cluster.worker_nodes}
        # The trainer's, as long as it has a shard too.
        node = max(held, key=lambda node: (len(held[node]) > 1, "trainer" in str(held[node])))
        await asyncio.to_thread(bed.cluster.remove_node, node, allow_graceful=False)
        await until(moved)
        await carry_on(
            f"Killed the node of {', '.join(sorted(name.partition(' of ')[0] for name in held[node]))}"
        )

        began = time.monotonic()
        await join("--shards", 3)
        await carry_on("Changed to 3 shards")
        version = max(record["version"] for record in witness.decisions)
        await until(learning)

        began = time.monotonic()
        await asyncio.to_thread(bed.postgres.crash)
        await asyncio.to_thread(bed.postgres.start)
        await carry_on("PostgreSQL crashed and started again")

        began = time.monotonic()
        balancer.urls.remove(first.url)
        first.kill()
        await carry_on("A front end killed")

        witness.stopping = True
        await asyncio.gather(*clients)
        await asyncio.sleep(2 * WINDOW_SECONDS)  # a receipt that comes late starts the window again
        breaches = await audit(witness, learner) | await try_routes(witness, store)
        breaches["actors too many or too few"] = abs(len(await asyncio.to_thread(actors)) - 4)
    return witness, breaches


@click.group(help=__doc__)
def main():
    isolate()


@main.command()
@click.option("--learner", default="tally", show_default=True, help="tally can be audited exactly.")
def faults(learner):
    """Under load, kill a node, change the number of shards, crash PostgreSQL and kill a front end. Audit."""
    import ray

    with testbed(nodes=2) as bed, ray.init(bed.cluster.address, log_to_driver=False, logging_level="error"):
        witness, breaches = asyncio.run(torment(bed, learner))
    witness.report(breaches)


@main.command(context_settings={"ignore_unknown_options": True})
@click.argument("command", nargs=-1, required=True)
def run(command):
    """Run COMMAND beside two nodes, which `--ray auto` finds, and the empty database $STORE."""
    with testbed(nodes=2) as bed:
        there = {"RAY_ADDRESS": bed.cluster.address, "STORE": bed.postgres.new_database()}
        code = subprocess.call(command, env=os.environ | there)
    sys.exit(code)


if __name__ == "__main__":
    main()
