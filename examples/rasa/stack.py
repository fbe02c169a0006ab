"""Trains the example assistant and runs Rasa with it."""

import asyncio
import hashlib
import os
import shutil
import socket
import subprocess
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from pathlib import Path

import aiohttp
import yaml

from betimes.agent.rasa.scaffold import add_betimes
from betimes.plugins.errors import BetimesError

HERE = Path(__file__).parent
QUIET = {"RASA_TELEMETRY_ENABLED": "false", "TF_CPP_MIN_LOG_LEVEL": "3", "PYTHONWARNINGS": "ignore"}


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def train(rasa: Path, folder: Path) -> Path:
    """Copy the assistant into `folder`, add Betimes as `betimes rasa init` does, and train if it changed."""
    shutil.copytree(HERE / "assistant", folder, dirs_exist_ok=True)
    for stale in folder.glob("*/betimes.yml"):
        stale.unlink()
    add_betimes(folder)
    sources = sorted([*folder.glob("d*/*.yml"), folder / "domain.yml", folder / "config.yml"])
    name = hashlib.sha256(b"".join(path.read_bytes() for path in sources)).hexdigest()[:12]
    model = folder / "models" / f"{name}.tar.gz"
    if not model.exists():
        command = [str(rasa), "train", "--domain", ".", "--fixed-model-name", name]
        result = subprocess.run(command, cwd=folder, env=os.environ | QUIET, capture_output=True, text=True)
        if not model.exists():
            raise BetimesError(f"Rasa could not train the assistant:\n{result.stdout}{result.stderr}")
    return model


@asynccontextmanager
async def running(
    program: list[str], ready: str, log: Path, environment: Mapping[str, str] = QUIET
) -> AsyncIterator[None]:
    """Run a server until the block ends. It is ready when the URL `ready` answers."""
    with log.open("w") as output:
        process = subprocess.Popen(
            program, cwd=log.parent, env={**os.environ, **environment}, stdout=output, stderr=output
        )
    try:
        async with aiohttp.ClientSession() as session:
            while True:
                if process.poll() is not None:
                    raise BetimesError(f"{Path(program[0]).name} stopped:\n{log.read_text()[-2000:]}")
                try:
                    async with session.get(ready):
                        break
                except aiohttp.ClientError:
                    await asyncio.sleep(0.2)
        yield
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()


def rasa_command(
    rasa: Path, model: Path, port: int, token: str, actions: Mapping[str, str], channels: Mapping[str, object]
) -> list[str]:
    """`actions` is Rasa's action_endpoint, and `channels` its credentials."""
    folder = model.parent / str(port)
    folder.mkdir(exist_ok=True)
    command = [str(rasa), "run", "--enable-api", "--interface", "127.0.0.1", "--port", str(port)]
    for name, content in {"endpoints": {"action_endpoint": dict(actions)}, "credentials": channels}.items():
        (folder / f"{name}.yml").write_text(yaml.safe_dump(content))
        command += [f"--{name}", str(folder / f"{name}.yml")]
    return [*command, "--model", str(model), f"--auth-token={token}"]
