"""Chat with a real Rasa assistant that speaks first:  python examples/rasa/chat.py

It installs Rasa if need be, trains the assistant, and runs Rasa and Betimes on free local ports.
"""

import asyncio
import json
import random
import secrets
import subprocess
import sys
from contextlib import AsyncExitStack
from itertools import chain
from pathlib import Path
from threading import Thread
from typing import Any

import aiohttp
import click
import yaml
from aiohttp import web
from stack import HERE, QUIET, free_port, rasa_command, running, train

from betimes.plugins.errors import BetimesError

USER = "you"
HELP = """
Type a button's number, or words: "no thanks", "why this?", "something cheaper", "where is it?",
"help me choose", "book a table". /walk moves you on, and /quit ends.
"""
SETTINGS = {
    "items": str(HERE.absolute() / "places.csv"),
    # No caps or quiet hours, so that every step of the walk may bring a suggestion.
    "guards": [],
}


class Chat:
    """The user's side: a phone that sends its position, and a chat window on Rasa's callback channel."""

    def __init__(self, session: aiohttp.ClientSession, betimes: str, rasa: str) -> None:
        self.session, self.betimes, self.rasa = session, betimes, rasa
        self.buttons: list[dict[str, str]] = []

    async def post(self, url: str, body: object) -> Any:
        async with self.session.post(url, json=body, raise_for_status=True) as response:
            return await response.text()

    async def show(self, request: web.Request) -> web.Response:
        message = await request.json()
        self.buttons = message.get("buttons", [])
        choices = "  ".join(f"[{n}] {button['title']}" for n, button in enumerate(self.buttons, 1))
        print(f"bot> {message['text']}" + (f"\n     {choices}" if choices else ""), flush=True)
        if self.buttons and "betimes_id" in (payload := self.buttons[0]["payload"]):
            # The receipt. Without it, no answer would not be learned as ignored.
            decision = json.loads(payload[payload.index("{") :])["betimes_id"]
            await self.post(f"{self.betimes}/v1/decisions/{decision}/ack", {})
        return web.Response()

    async def say(self, text: str) -> None:
        if text.isdecimal() and 0 < int(text) <= len(self.buttons):
            text = self.buttons[int(text) - 1]["payload"]
        await self.post(f"{self.rasa}/webhooks/callback/webhook", {"sender": USER, "message": text})

    async def walk(self) -> None:
        """Send positions until Betimes speaks, and wait to hear what became of the suggestion."""
        for _ in range(20):
            lat, lon = random.gauss(40.75, 0.0005), random.gauss(-73.99, 0.0005)
            event = {"type": "location", "user": USER, "lat": lat, "lon": lon}
            decisions = json.loads(await self.post(f"{self.betimes}/v1/events", event))["decisions"]
            if spoken := [decision["id"] for decision in decisions if decision["item"]]:
                await self._follow(spoken[0])
                return
        print("(You walk on, and Betimes stays silent.)")

    async def _follow(self, decision: str) -> None:
        while True:
            async with self.session.get(f"{self.betimes}/v1/decisions/{decision}") as response:
                record = await response.json()
            if record["delivery"] == "undelivered":
                print(f"(Betimes held back. {record['delivery_detail']})")
            if record["delivery"] in ("delivered", "undelivered"):
                return
            await asyncio.sleep(0.1)


def keyboard() -> asyncio.Queue[str]:
    """Lines as they are typed. A thread reads them, so that a message can arrive meanwhile."""
    loop, lines = asyncio.get_running_loop(), asyncio.Queue[str]()

    def read() -> None:
        with open(sys.stdin.fileno(), closefd=False) as typed:
            for line in chain(typed, ["/quit"]):
                loop.call_soon_threadsafe(lines.put_nowait, line.strip())

    Thread(target=read, daemon=True).start()
    return lines


async def converse(rasa: Path, model: Path, folder: Path) -> None:
    ports = {name: free_port() for name in ("betimes", "rasa", "window")}
    url = {name: f"http://127.0.0.1:{port}" for name, port in ports.items()}
    token, settings = secrets.token_urlsafe(), folder / "service.yml"
    sink = {"name": "rasa", "url": url["rasa"], "token": token, "channel": "callback"}
    settings.write_text(yaml.safe_dump(SETTINGS | {"sinks": [sink], "service": {"port": ports["betimes"]}}))
    actions, channels = {"url": f"{url['betimes']}/webhook"}, {"callback": {"url": url["window"]}}
    servers = {
        "betimes": [str(Path(sys.executable).with_name("betimes")), "serve", str(settings)],
        "rasa": rasa_command(rasa, model, ports["rasa"], token, actions, channels),
    }
    async with AsyncExitStack() as stack:
        chat = Chat(await stack.enter_async_context(aiohttp.ClientSession()), url["betimes"], url["rasa"])
        window = web.Application()
        window.router.add_post("/", chat.show)
        runner = web.AppRunner(window)
        await runner.setup()
        stack.push_async_callback(runner.cleanup)
        await web.TCPSite(runner, "127.0.0.1", ports["window"]).start()
        async with asyncio.TaskGroup() as starting:
            for name, program in servers.items():
                server = running(program, url[name], folder / f"{name}.log", QUIET | {"BETIMES_TOKEN": ""})
                starting.create_task(stack.enter_async_context(server))
        print(f"The console is at {url['betimes']}.\n{HELP}")
        line, typed = "/walk", keyboard()
        while line != "/quit":
            if line:
                await (chat.walk() if line == "/walk" else chat.say(line))
            print("you> ", end="", flush=True)
            line = await typed.get()


@click.command(help=__doc__)
@click.option(
    "--folder", default="out/rasa", type=click.Path(path_type=Path), help="Where it keeps its files."
)
def main(folder: Path) -> None:
    installer = subprocess.run([HERE / "install-rasa.sh"], stdout=subprocess.PIPE, text=True)
    if installer.returncode:
        raise SystemExit(installer.returncode)
    rasa = Path(installer.stdout.strip()).absolute() / "bin" / "rasa"
    print("Training and starting the assistant, which takes a minute the first time.", flush=True)
    try:
        asyncio.run(converse(rasa, train(rasa, folder.absolute()), folder.absolute()))
    except* BetimesError as errors:
        raise click.ClickException(str(errors.exceptions[0])) from None


if __name__ == "__main__":
    main()
