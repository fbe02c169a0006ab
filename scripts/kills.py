"""Kills `betimes serve` again and again under load, then checks that nothing was lost or repeated.

python scripts/kills.py --kills 200 [--store URL] [--learner bandit]
"""

import asyncio
import itertools
import json
import random
import socket
import sys
import tempfile
import time
from collections import Counter
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from pathlib import Path

import aiohttp
import click
from aiohttp import web

BETIMES = [sys.executable, "-c", "from betimes.cli import main; main()"]
CAP = 3
CLIENTS = 8
WINDOW_SECONDS = 6
REWARDS = {"accepted": 1, "refused": -0.5, "ignored": -0.25}


class Witness:
    """Plays the users and the webhook's receiver, and remembers all that the service told them."""

    def __init__(self, session, seed):
        self.session, self.random = session, random.Random(seed)
        self.events, self.decisions, self.answers = [], [], {}
        self.settled, self.received = Counter(), []
        self.names = (f"user{number}" for number in itertools.count())
        self.users = []
        self.stopping, self.progress = False, asyncio.Event()

    async def receive(self, request):
        self.received.append(await request.json())
        await asyncio.sleep(self.random.random() / 50)
        return web.Response()

    @asynccontextmanager
    async def listening(self, store, learner):
        """Gives the settings of a service that sends its suggestions here."""
        receiver = web.ServerRunner(web.Server(self.receive, access_log=None))
        await receiver.setup()
        await web.TCPSite(receiver, "127.0.0.1", 0).start()
        yield {
            "learner": learner,
            "plugins": [str(Path(__file__).with_name("tally.py"))],
            "store": store,
            "guards": [{"name": "daily_cap", "limit": CAP}],
            "answers": {"window_minutes": WINDOW_SECONDS / 60},
            "rewards": REWARDS,
            "sinks": [
                {"name": "webhook", "url": f"http://127.0.0.1:{receiver.addresses[0][1]}", "secret": "s" * 16}
            ],
        }
        await receiver.cleanup()

    def report(self, breaches):
        """Print them, and exit with 1 if there are any or if nothing was put to the test."""
        click.echo(
            f"{len(self.events):,} events, {len(self.received):,} suggestions sent, "
            f"{len(self.answers):,} answers"
        )
        for promise, count in breaches.items():
            click.echo(f"{count:6} {promise}")
        sys.exit(any(breaches.values()) or not self.received or not self.answers)

    async def call(self, method, path, body=None):
        """Send until it is acknowledged, as a careful client does."""
        for _ in range(3000):
            with suppress(aiohttp.ClientError):
                async with self.session.request(method, path, json=body) as response:
                    if response.status == 200:
                        return await response.json()
                    if response.status not in (429, 503):
                        raise RuntimeError(f"{path} answered {response.status}: {await response.text()}")
            await asyncio.sleep(0.1)
        raise RuntimeError(f"{path} was not acknowledged in five minutes.")

    async def answer(self, decision):
        outcome = self.random.choice(["accepted", "refused"])
        for _ in range(self.random.choice([1, 1, 2])):
            result = await self.call("POST", "/v1/feedback", {"decision": decision, "outcome": outcome})
            self.settled[decision] += result["status"] == "settled"
            self.answers.setdefault(decision, result["outcome"])

    async def play(self):
        while not self.stopping:
            self.users.append(user := next(self.names))
            for step in range(2 * CAP):
                lat = 40.75 + self.random.random() / 1000
                event = {"type": "location", "user": user, "lat": lat, "lon": -73.99, "id": str(step)}
                taken = await self.call("POST", "/v1/events", event)
                self.events.append(event)
                self.progress.set()
                self.decisions += taken["decisions"]
                await asyncio.sleep(self.random.random() / 25)
                for decision in taken["decisions"]:
                    if decision["item"] and self.random.random() < 0.7:
                        await self.answer(decision["id"])
            if self.random.random() < 0.05:  # an erasure writes a snapshot, so kills also hit those
                await self.call("DELETE", "/v1/users/nobody")


async def audit(witness, learner):
    """The number of breaches of each promise."""
    exports = {user: await witness.call("GET", f"/v1/users/{user}") for user in witness.users}
    stored = {record["id"]: record for export in exports.values() for record in export["decisions"]}
    taken_again = 0
    for start in range(0, len(witness.events), 1000):
        again = await witness.call("POST", "/v1/events", witness.events[start : start + 1000])
        taken_again += len(again["skipped"]) - sum(skip["reason"] == "duplicate" for skip in again["skipped"])
        taken_again += again["accepted"]

    def mislearned(export):
        rewards = {record["number"]: record["reward"] for record in export["decisions"] if record["reward"]}
        taught = [tuple(entry["arguments"][:2]) for entry in export["journal"] if entry["call"] == "learn"]
        tally = [taste["mean"] for taste in export["tastes"]]
        return sorted(taught) != sorted(rewards.items()) or (
            learner == "tally" and tally != [len(rewards), sum(rewards.values())]
        )

    def differs(told):
        return any(stored.get(told["id"], {}).get(key) != told[key] for key in ("user", "item", "at"))

    sent = Counter(act["decision"] for act in witness.received)
    daily = Counter(act["user"] for act in witness.received)
    return {
        "acknowledged events lost": taken_again,
        "acknowledged decisions lost or changed": sum(map(differs, witness.decisions)),
        "acknowledged answers lost": sum(
            stored.get(id, {}).get("outcome") != o for id, o in witness.answers.items()
        ),
        "answers counted twice": sum(count > 1 for count in witness.settled.values()),
        "suggestions sent twice": sum(count > 1 for count in sent.values()),
        "suggestions sent and not recorded": len(sent.keys() - stored.keys()),
        "users over their cap": sum(count > CAP for count in daily.values()),
        "timers that never fired": sum(bool(r["item"]) and r["outcome"] is None for r in stored.values()),
        "unsent suggestions learned as ignored": sum(
            r["outcome"] == "ignored" and id not in sent for id, r in stored.items()
        ),
        "users whose learning differs from the log": sum(map(mislearned, exports.values())),
    }


async def torment(folder, kills, store, learner, seed):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    async with AsyncExitStack() as stack:
        session = await stack.enter_async_context(aiohttp.ClientSession(f"http://127.0.0.1:{port}"))
        witness = Witness(session, seed)
        settings = await stack.enter_async_context(
            witness.listening(store or str(folder / "store.db"), learner)
        )
        (folder / "settings.yaml").write_text(json.dumps(settings))
        command = [*BETIMES, "serve", folder / "settings.yaml", "--port", str(port)]
        clients = [asyncio.create_task(witness.play()) for _ in range(CLIENTS)]
        start_seconds = 0.0
        for life in range(kills + 1):
            started = time.monotonic()
            service = await asyncio.create_subprocess_exec(*command, stdout=asyncio.subprocess.PIPE)
            try:
                if life % 10 == 2 and life < kills:  # while it opens the store
                    await asyncio.sleep(start_seconds * witness.random.uniform(0.5, 1))
                    continue
                if not await service.stdout.readline():
                    raise click.ClickException(f"The service did not start after {life} kills.")
                start_seconds = time.monotonic() - started
                witness.progress.clear()
                await asyncio.wait_for(witness.progress.wait(), 300)
                await asyncio.sleep(witness.random.uniform(0, 0.8))
                if life == kills:
                    witness.stopping = True
                    await asyncio.gather(*clients)
                    # A receipt that comes late starts the window again.
                    await asyncio.sleep(2 * WINDOW_SECONDS)
                    breaches = await audit(witness, learner)
            finally:
                with suppress(ProcessLookupError):
                    service.kill()
                await service.wait()
    return witness, breaches


@click.command(help=__doc__)
@click.option("--kills", default=200, show_default=True)
@click.option("--store", help="The URL of an empty database. A temporary SQLite file by default.")
@click.option(
    "--learner", default="tally", show_default=True, help="tally starts fast and can be audited exactly."
)
@click.option("--seed", default=0)
def main(kills, store, learner, seed):
    with tempfile.TemporaryDirectory() as folder:
        witness, breaches = asyncio.run(torment(Path(folder), kills, store, learner, seed))
    click.echo(f"{kills} kills")
    witness.report(breaches)


if __name__ == "__main__":
    main()
