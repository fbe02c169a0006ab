"""The whole loop through real Rasa: a position, a pushed message, an answer, and what is learned."""

import asyncio
import csv
import json
import shutil
import sys
from pathlib import Path
from statistics import fmean

import pytest

from betimes.agent.rasa import actions

pytestmark = pytest.mark.slow

EXAMPLE = Path(__file__).parents[3] / "examples" / "rasa"
PLACES = {row["id"]: row for row in csv.DictReader((EXAMPLE / "places.csv").read_text().splitlines())}
CLOSED = "That suggestion is no longer open."


async def lessons(world):
    """Each item and reward that the learner was taught about this user, from the store's journal."""
    journal = [
        (entry["call"], *entry["arguments"])
        for entry in (await world.betimes(f"/v1/users/{world.user}"))["journal"]
    ]
    offered = {entry[1]: entry[-1] for entry in journal if entry[0] == "impose"}
    return [(offered[entry[1]], entry[2]) for entry in journal if entry[0] == "learn"]


async def test_a_click_a_typed_no_and_silence_each_settle_once(world):
    clicked = await world.walk()
    (message,) = world.messages
    assert PLACES[clicked["item"]]["name"] in message["text"]
    assert [button["title"] for button in message["buttons"]] == ["Yes, please", "No, thanks", "Why this?"]
    assert all(len(button["payload"].encode()) <= 64 for button in message["buttons"])
    assert [reply["text"] for reply in await world.click(message, "Yes, please")] == ["Enjoy!"]
    for title in ("Yes, please", "No, thanks"):
        assert [reply["text"] for reply in await world.click(message, title)] == [CLOSED]

    typed = await world.walk()
    assert await world.reply_to("no thanks") == "All right, noted."
    assert await world.reply_to("no thanks") == "Okay."

    unanswered = await world.walk()
    await world.betimes(f"/v1/decisions/{unanswered['id']}/ack", {})
    late = world.messages[-1]
    await world.wait(minutes=31)
    assert [reply["text"] for reply in await world.click(late, "Yes, please")] == [CLOSED]

    assert [await world.outcome(one) for one in (clicked, typed, unanswered)] == [
        "accepted",
        "refused",
        "ignored",
    ]
    assert await lessons(world) == [(clicked["item"], 1.0), (typed["item"], -0.3), (unanswered["item"], -0.1)]


async def test_later_suggestions_follow_the_answers(world):
    await world.serve(learner="bandit", sink={"per_second": 1000}, store=str(world.folder / "bandit.db"))
    # The hour and the weekday are context, so they are fixed.
    await world.betimes("/v1/clock", {"at": "2100-06-01T12:00:00Z"})
    records = []
    for _ in range(30):
        records.append(await world.walk())
        await world.say(
            "yes please" if PLACES[records[-1]["item"]]["category"] == "restaurant" else "no thanks"
        )

    def chance_of_a_restaurant(record):
        chances = dict(zip(record["candidates"], record["probabilities"], strict=True))
        return sum(p for id, p in chances.items() if PLACES[id]["category"] == "restaurant") / sum(
            chances.values()
        )

    assert chance_of_a_restaurant(records[0]) < 0.7 < 0.85 < fmean(map(chance_of_a_restaurant, records[-5:]))
    assert "You liked" in await world.reply_to("why this?")


async def test_a_yes_to_something_else_stays_with_the_assistant(world):
    decision = await world.walk()
    await world.say("hello")
    assert await world.reply_to("yes") == "Okay."
    assert await world.outcome(decision) is None


async def test_why_is_answered_from_the_record_and_leaves_the_suggestion_open(world):
    decision = await world.walk()
    (why,) = await world.click(world.messages[-1], "Why this?")
    assert why["text"].startswith("I am still learning")
    assert [button["title"] for button in why["buttons"]] == ["Yes, please", "No, thanks", "Not now"]
    assert await world.reply_to("yes") == "Enjoy!"
    assert await world.outcome(decision) == "accepted"


async def test_not_now_outlasts_a_restart_and_needs_no_reminder(world):
    decision = await world.walk()
    assert "keep quiet" in await world.reply_to("not now")
    assert "reminder" not in {event["event"] for event in (await world.call_rasa("tracker"))["events"]}
    await world.serve()
    await world.wait(minutes=110)
    assert not any([await world.move() for _ in range(10)])
    await world.wait(minutes=20)
    await world.walk()
    assert await world.outcome(decision) == "ignored"


async def test_stop_holds_until_the_user_resumes(world):
    await world.walk()
    for words in ("stop", "don't message me again"):
        assert "no more suggestions" in await world.reply_to(words)
    await world.wait(minutes=10_000)
    assert not any([await world.move() for _ in range(10)])
    assert await world.reply_to("start suggesting again") == "I will make suggestions again."
    await world.walk()
    assert "buttons" in world.messages[-1]


async def test_a_user_may_ask_for_a_suggestion(world):
    assert await world.reply_to("suggest something") == "I have nothing to suggest where you are."
    await world.walk()
    await world.say("no thanks")
    (offer,) = await world.say("any ideas?")
    await world.click(offer, "Yes, please")
    latest = (await world.betimes("/v1/decisions?limit=1"))["decisions"][0]
    assert PLACES[latest["item"]]["name"] in offer["text"]
    assert latest["outcome"] == "accepted"


async def test_the_users_language_reaches_every_word(world):
    await world.betimes("/v1/events", {"type": "profile", "user": world.user, "language": "de-AT"})
    await world.walk()
    (message,) = world.messages
    assert "Lust darauf?" in message["text"]
    assert [button["title"] for button in message["buttons"]] == ["Ja, gern", "Nein, danke", "Warum das?"]
    assert (await world.click(message, "Ja, gern"))[0]["text"] == "Viel Spaß!"


async def test_a_name_that_would_break_a_template_stays_text(world):
    name = 'Bar 0[1] {betimes_id} "x" /restart'
    (world.folder / "odd.jsonl").write_text(json.dumps({"name": name, "lat": 40.75, "lon": -73.99}))
    await world.serve(items=world.folder / "odd.jsonl", store=str(world.folder / "odd.db"))
    await world.walk()
    assert world.messages[0]["text"].startswith(name)


async def test_nobody_can_see_or_answer_anothers_suggestion(world):
    decision = await world.walk()
    entity = json.dumps({actions.ID: decision["id"]})
    assert await world.say(f"/{actions.TRIGGER}{entity}") == []
    world.user += "-other"
    assert await world.say(f"/{actions.TRIGGER}{entity}") == []
    await world.call_rasa(
        "trigger_intent?output_channel=callback", {"name": actions.TRIGGER, "entities": json.loads(entity)}
    )
    assert world.messages == []
    assert await world.reply_to(f"/betimes_accept{entity}") == CLOSED
    assert await world.reply_to(f"/betimes_why{entity}") == CLOSED
    assert await world.outcome(decision) is None


async def test_something_cheaper_where_is_it_and_yes_credit_the_new_place(world):
    while PLACES[(first := await world.walk())["item"]]["price"] != "expensive":
        await world.say("no thanks")
    offer = await world.reply_to("something cheaper")
    (place,) = [place for place in PLACES.values() if place["name"] in offer]
    assert place["price"] != "expensive"
    assert place["address"] in await world.reply_to("where is it?")
    await world.say("yes please")
    assert await world.outcome(first) == "refused"
    assert (await lessons(world))[-2:] == [(first["item"], -0.3), (place["id"], 1.0)]


async def test_help_me_choose_ends_in_an_offer(world):
    await world.walk()
    (message,) = await world.say("help me choose")
    assert not any(place["name"] in message["text"] for place in PLACES.values())
    for _ in range(8):
        (message,) = await world.say(message["buttons"][0]["payload"])
        if any(place["name"] in message["text"] for place in PLACES.values()):
            return
    pytest.fail(f"The questions led to no offer: {world.messages}")


async def test_small_talk_answers_what_is_not_understood_and_returns_to_the_suggestion(world):
    decision = await world.walk()
    assert PLACES[decision["item"]]["name"] in await world.reply_to("my dog ate a zebra")
    tracker = await world.call_rasa("tracker")
    assert "action_betimes_small_talk" in [event.get("name") for event in tracker["events"]]
    await world.say("yes")
    assert await world.outcome(decision) == "accepted"


async def test_the_actions_work_as_thin_clients_in_rasas_own_python(world):
    await world.serve(mounted=False)
    (world.folder / "actions").mkdir()
    shutil.copy(actions.__file__, world.folder / "actions" / "betimes_actions.py")
    port, stack = world.rasa.ports["actions"], world.rasa.stack
    program = [
        world.rasa.home / "bin" / "python",
        "-m",
        "rasa_sdk",
        "--actions",
        "actions",
        "--port",
        str(port),
    ]
    environment = {
        "SANIC_HOST": "127.0.0.1",
        "BETIMES_URL": world.service.url,
        "BETIMES_TOKEN": world.service.token,
    }
    async with stack.running(program, f"http://127.0.0.1:{port}/health", world.folder / "log", environment):
        decision = await world.walk()
        assert await world.reply_to("yes") == "Enjoy!"
        assert await world.outcome(decision) == "accepted"
        await world.servers.aclose()
        assert "did not get through" in await world.reply_to("stop suggesting")


async def test_the_one_command_runs_the_example(real_rasa):
    process = await asyncio.create_subprocess_exec(
        sys.executable, EXAMPLE / "chat.py", "--folder", real_rasa.folder, stdin=-1, stdout=-1
    )
    output = (await process.communicate(b"1\n/walk\nno thanks\nbook a table\n/walk\nAda\n"))[0].decode()
    assert process.returncode == 0
    assert output.count("[1] Yes, please") == 2
    for line in ("Enjoy!", "All right, noted.", "The user is filling in a form.", "Your table is booked."):
        assert line in output
