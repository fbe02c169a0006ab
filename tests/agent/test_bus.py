import asyncio

import pytest

from betimes.agent.bus import Bus, Overloaded
from betimes.agent.engine import Engine
from betimes.agent.runner import Runner
from betimes.agent.settings import Settings
from betimes.plugins.contracts.act import Settlement
from betimes.plugins.contracts.item import Item
from betimes.plugins.contracts.sink import Receipt


def collect(bus, kind):
    batches = []

    async def handler(batch):
        batches.append(batch)

    return batches, bus.subscribe(kind, handler)


async def test_messages_come_by_type_in_order_and_in_batches():
    bus = Bus(batch=3)
    (numbers, stop), (both, _) = collect(bus, int), collect(bus, int | str)
    await bus.publish(1, "a", 2, 3, 4, 5.0)
    await bus.drain()
    stop()
    await bus.publish(6)
    await bus.close()
    assert numbers == [[1, 2, 3], [4]]
    assert both == [[1, "a", 2], [3, 4], [6]]


async def test_a_failing_subscriber_harms_no_other_and_goes_on():
    async def failing(batch):
        raise RuntimeError

    bus = Bus(batch=1)
    bus.subscribe(int, failing)
    numbers, _ = collect(bus, int)
    await bus.publish(1, 2)
    await bus.drain()
    assert (numbers, bus.failures) == ([[1], [2]], 2)


async def test_a_full_queue_holds_publishers_back_in_their_order():
    bus, gate, seen = Bus(capacity=2, batch=1), asyncio.Event(), []

    async def slow(batch):
        await gate.wait()
        seen.extend(batch)

    bus.subscribe(int, slow)
    publishers = [asyncio.create_task(bus.publish(n, n + 1)) for n in range(0, 10, 2)]
    for _ in range(20):
        await asyncio.sleep(0)
    assert sum(task.done() for task in publishers) == 1
    with pytest.raises(Overloaded):
        bus.offer(99)
    gate.set()
    await asyncio.gather(*publishers)
    await bus.drain()
    assert seen == list(range(10))


async def test_subscribers_that_feed_each_other_do_not_block():
    bus = Bus(capacity=1)
    bus.subscribe(int, lambda batch: bus.publish(*[str(n - 1) for n in batch if n] * 2))
    bus.subscribe(str, lambda batch: bus.publish(*map(int, batch)))
    numbers, _ = collect(bus, int)
    await bus.publish(4)
    await asyncio.wait_for(bus.drain(), 30)
    assert sum(map(len, numbers)) == 31


class Post:
    def takes(self, act):
        return True

    async def deliver(self, act):
        if act.user == "broken":
            raise ConnectionError
        return Receipt(act.user)


async def test_a_file_of_events_runs_through_engine_and_sink_on_a_real_clock(tmp_path):
    users = ["delivered", "undelivered", "unconfirmed", "broken"]
    lines = [f'{{"type": "context", "user": "{user}", "context": {{"fire": true}}}}' for user in users]
    (tmp_path / "events.jsonl").write_text("\n".join(["{not json", "", *lines]))
    settings = Settings(learner="random", answers={"window_minutes": 0.001})
    engine, bus = Engine(settings, items=[Item("alarm", when={"fire": True}, urgent=True)]), Bus()
    runner, outcomes, done = Runner(engine, bus), {}, asyncio.Event()
    runner.add_sink(Post())

    async def settled(batch):
        outcomes.update((each.user, each.outcome) for each in batch)
        if len(outcomes) == 4:
            done.set()

    bus.subscribe(Settlement, settled)
    # The clock stands still until the sink has answered, so that a slow machine ends no window early.
    running, runner.clock = runner.clock, lambda: 1.0
    await runner.pump(
        engine.registry.create("sources", {"name": "file", "path": str(tmp_path / "events.jsonl")})
    )
    await runner.tick()
    assert outcomes == {"undelivered": "undelivered"}
    start = running()
    runner.clock = lambda: 1 + running() - start
    timers = asyncio.create_task(runner.keep_time())
    await asyncio.wait_for(done.wait(), 30)
    timers.cancel()
    assert outcomes == dict.fromkeys(users, "undelivered") | {"delivered": "ignored"}
