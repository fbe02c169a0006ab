import threading

import pytest

from betimes import hookimpl
from betimes.agent.conversation.host import CANNED, Host
from betimes.agent.conversation.notes import Notes
from betimes.agent.conversation.settings import DialogSettings
from betimes.plugins.contracts.dialog import Message
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import InputError
from betimes.plugins.registry import Registry
from betimes.policies.dialog.ontology import Ontology
from betimes.policies.dialog.reader import Reader

ITEMS = [Item("p", "Salvia", attributes={"address": "1 Sage Lane"})]


def talking(words, seconds=30):
    class Talker:
        def reply(self, turns):
            return words(turns)

        @hookimpl
        def betimes_dialog_policies(self):
            return {"mine": Talker}

    registry, notes = Registry(), Notes(["p"], suggested="p")
    registry.add("mine", Talker())
    host = Host(DialogSettings(smalltalk="mine", smalltalk_seconds=seconds), registry)

    async def say(text, **options):
        reply, _ = await host.respond(
            "u", Message(text), notes, ITEMS, {}, Reader(Ontology.of(ITEMS)), **options
        )
        return reply.text

    return say


async def test_small_talk_sees_only_small_talk_and_returns_to_the_suggestion():
    seen = []
    say = talking(lambda turns: seen.append(turns) or "Quite.")
    assert await say("nice weather") == "Quite. Would you like Salvia?"
    assert "1 Sage Lane" in await say("where is it?")
    assert (await say("hello", small_talk=False)).startswith(CANNED)
    await say("tell a joke")
    assert seen == [["nice weather"], ["nice weather", "Quite.", "tell a joke"]]


async def test_a_slow_talker_is_not_waited_for_nor_called_again():
    release, calls = threading.Event(), []
    say = talking(lambda turns: calls.append(turns) or (release.wait(60) and "Late."), seconds=0.01)
    try:
        assert [await say("hello"), await say("hello?")] == [f"{CANNED} Would you like Salvia?"] * 2
    finally:
        release.set()
    assert len(calls) <= 1


async def test_a_failing_talker_gives_the_canned_reply():
    assert (await talking(lambda turns: 1 / 0)("hello")).startswith(CANNED)


def test_wrong_settings_stop_the_start(tmp_path):
    with pytest.raises(InputError, match="not a Manager"):
        Host(DialogSettings(manager="information-gain"), Registry())
    with pytest.raises(InputError, match="holds no trained"):
        Host(DialogSettings(trained=tmp_path), Registry())
