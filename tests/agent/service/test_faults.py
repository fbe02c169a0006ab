import asyncio
import json
import os
import resource
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest
import requests

from betimes.agent.service.settings import ServiceSettings
from betimes.agent.settings import load_settings
from betimes.agent.store.database import Database, StoreTaken
from betimes.agent.store.lease import Lease
from betimes.agent.store.schema import BUCKETS

ROOT = Path(__file__).parents[3]

REFITTER = """
import os
from betimes import hookimpl
from betimes.plugins.contracts.learner import Taste
from betimes.policies.engagement.chance import Chance

def refit():
    return [os.getpid(), os.nice(0)]

class Refitter(Chance):
    due, fitted = True, []

    def take_refit(self):
        due, self.due = self.due, False
        return refit if due else None

    def finish_refit(self, result):
        self.fitted = result
        return True

    def tastes(self, user):
        return [Taste("", value, 0) for value in self.fitted]

@hookimpl
def betimes_learners():
    return {"refitter": Refitter}
"""


def test_the_documented_settings_load(tmp_path, example):
    (tmp_path / "settings.yaml").write_text(example("yaml"))
    assert load_settings(tmp_path / "settings.yaml", ServiceSettings).items == tmp_path / "places.csv"


async def test_a_fault_in_the_engine_undoes_its_round(client):
    id = (await client.suggestion())["id"]

    def spoil(engine):
        engine.learner.totals["ann"] = [99, 99]
        raise ZeroDivisionError

    with pytest.raises(Exception, match="nothing was changed"):
        await client.service.backend.call("ann", spoil)
    await client.post("/v1/feedback", {"decision": id, "reward": 1})
    assert await client.learned() == [1, 1]


async def test_an_engine_that_fails_on_a_timer_is_not_healthy(client, monkeypatch):
    await client.suggestion()
    tally = await client.service.backend.call("ann", lambda engine: type(engine.learner))
    with monkeypatch.context() as patch:
        patch.setattr(tally, "drop", None)
        client.service.now.at += 3600
        await client.until("/health", lambda health: health["status"] == "unavailable")
    await client.until("/health", lambda health: health["status"] == "ok")


async def test_a_service_that_lost_its_lease_stops(serve, store):
    with pytest.raises(StoreTaken):
        async with serve(store=store) as client:
            with Database(store) as database:
                Lease(database, BUCKETS)
            await asyncio.wait_for(client.service.stopped.wait(), 60)


@pytest.mark.slow
async def test_a_database_that_is_down_gives_503_and_comes_back(serve, postgres, postgres_url):
    async with serve(store=postgres_url) as client:
        answer = {"decision": (await client.suggestion())["id"], "reward": 1}
        postgres.crash()
        try:
            await client.until("/health", lambda health: health["status"] == "unavailable")
            await client.post("/v1/feedback", answer, status=503)
            await client.get("/v1/users/ann/acts", status=503)
        finally:
            postgres.start()
        await client.until("/health", lambda health: health["status"] == "ok")
        assert (await client.post("/v1/feedback", answer))["status"] == "settled"
        assert await client.learned() == [1, 1]


@pytest.mark.slow
async def test_refits_run_in_another_process_at_the_lowest_priority(serve, tmp_path):
    (tmp_path / "refitter.py").write_text(REFITTER)
    async with serve(learner="refitter", plugins=[str(tmp_path / "refitter.py")]) as client:
        await client.suggestion()
        await client.until("/v1/users/ann", lambda user: user["tastes"])
        process, niceness = await client.learned()
        assert process != os.getpid() and niceness == 19


@contextmanager
def served(folder, *arguments):
    command = [Path(sys.executable).with_name("betimes"), "serve", "--port", "0", *arguments]
    with subprocess.Popen(
        command, cwd=folder, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield process, line.split()[-1]
        finally:
            process.kill()


@pytest.mark.slow
def test_a_full_disk_gives_503_loses_nothing_and_passes(tmp_path, tally):
    (tmp_path / "settings.yaml").write_text(json.dumps(tally | {"guards": []}))
    with served(tmp_path, "settings.yaml") as (process, url):
        id = requests.post(
            f"{url}/v1/decide", json={"user": "ann", "candidates": ["steam"], "may_stay_silent": False}
        ).json()["id"]
        answer = {"decision": id, "reward": 1}
        soft, hard = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, hard))
        assert requests.post(f"{url}/v1/feedback", json=answer).status_code == 503
        health = requests.get(f"{url}/health")
        assert health.status_code == 503 and "disk" in health.json()["problems"][0]
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (soft, hard))
        assert any("takes writes again" in line for line in process.stderr)
        assert requests.post(f"{url}/v1/feedback", json=answer).json()["status"] == "settled"
        assert requests.get(f"{url}/v1/users/ann").json()["tastes"][0]["mean"] == 1


@pytest.mark.slow
def test_with_no_arguments_it_serves_the_demo_and_stops_cleanly(tmp_path, example):
    with served(tmp_path) as (process, url):
        script = example("sh").replace("http://127.0.0.1:8470", url)
        assert '"status":"settled"' in subprocess.check_output(["sh", "-ec", script], text=True)
        ask = {"user": "ann", "asked": True, "may_stay_silent": False}
        requests.post(
            f"{url}/v1/events", json={"type": "location", "user": "ann", "lat": 40.7512, "lon": -73.99}
        )
        assert requests.post(f"{url}/v1/decide", json=ask).json()["act"]["text"]
        requests.post(f"{url}/webhook?token=hush", data='{"lat": 40.7512')
        second = subprocess.run(process.args, cwd=tmp_path, capture_output=True, text=True)
        assert "Another process is using the store" in second.stderr and "Traceback" not in second.stderr
        process.send_signal(signal.SIGTERM)
        logs = process.stderr.read()
        assert process.wait() == 0
    assert all(json.loads(line)["message"] for line in logs.splitlines())
    assert "40.7512" not in logs and "hush" not in logs
    assert (tmp_path / ServiceSettings().store).is_file()


@pytest.mark.slow
def test_kills_lose_and_repeat_nothing(store):
    command = [sys.executable, ROOT / "scripts/kills.py", "--kills", "4", "--store", store]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
