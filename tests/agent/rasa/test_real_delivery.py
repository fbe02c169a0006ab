"""Each way in which real Rasa loses, mangles or misplaces a push, and what `rasa doctor` says of it."""

import asyncio
import json

import pytest
import yaml
from click.testing import CliRunner

from betimes.agent.rasa.actions import ID
from betimes.agent.rasa.api import RasaApi
from betimes.agent.rasa.sink import IN_FORM, PAUSED
from betimes.cli import main

pytestmark = pytest.mark.slow


async def assert_teaches_nothing(world, decision):
    await world.wait(minutes=31)
    record = await world.record(decision)
    assert (record["outcome"], record["reward"]) == ("undelivered", None)


async def age_conversation(world, hours):
    events = (await world.call_rasa("tracker"))["events"]
    older = [event | {"timestamp": event["timestamp"] - 3600 * hours} for event in events]
    await world.call_rasa("tracker/events", older, "PUT")


@pytest.fixture
def form_begins_after_the_check(monkeypatch):
    real = RasaApi.tracker

    async def stale(self, user):
        return await real(self, user) | {"active_loop": {}}

    monkeypatch.setattr(RasaApi, "tracker", stale)


async def test_a_form_in_progress_is_left_alone(world):
    assert await world.reply_to("book a table") == "In whose name shall I book?"
    before = await world.call_rasa("tracker")
    decision = await world.walk()
    assert (decision["outcome"], decision["delivery_detail"]) == ("undelivered", IN_FORM.detail)
    assert await world.call_rasa("tracker") == before
    assert await world.reply_to("Ada") == "Your table is booked."
    assert (await world.call_rasa("tracker"))["slots"]["guest"] == "Ada"


async def test_a_form_that_begins_after_the_check_goes_on(world, form_begins_after_the_check):
    await world.say("book a table")
    assert (await world.walk())["delivery_detail"] == IN_FORM.detail
    assert len(world.messages) == 1
    assert await world.reply_to("Ada") == "Your table is booked."


async def test_a_careless_form_that_took_the_trigger_asks_again(world, form_begins_after_the_check):
    await world.say("/complain")
    assert "A form took the trigger for complaint" in (await world.walk())["delivery_detail"]
    assert await world.reply_to("by phone") == "What went wrong?"


async def test_a_form_abandoned_in_an_expired_session_blocks_nothing(world):
    await world.say("book a table")
    await age_conversation(world, hours=2)
    await world.walk()
    assert "buttons" in world.messages[-1]


@pytest.mark.parametrize("hours", [0, 2])
async def test_a_hand_off_stays_paused_even_after_its_session_expired(world, hours):
    await world.say("hello")
    await world.call_rasa("tracker/events", {"event": "pause"})
    await age_conversation(world, hours)
    assert (await world.walk())["delivery_detail"] == PAUSED.detail
    assert (await world.call_rasa("tracker"))["paused"]
    assert len(world.messages) == 1


async def test_a_callback_that_fails_is_not_learned_as_ignored(world):
    world.window_status = 500
    decision = await world.walk()
    assert decision["delivery"] == "unconfirmed"
    await assert_teaches_nothing(world, decision)


async def test_an_offline_socket_is_not_learned_as_ignored(world):
    await world.serve(sink={"channel": "socketio"})
    decision = await world.walk()
    assert (decision["delivery"], world.messages) == ("unconfirmed", [])
    await assert_teaches_nothing(world, decision)


async def test_a_misspelt_channel_is_a_fault_even_if_it_is_trusted(world):
    await world.serve(sink={"channel": "telegarm", "confirmed": ["telegarm"]})
    decision = await world.walk()
    assert "no channel 'telegarm'" in json.dumps(await world.betimes("/health"))
    await assert_teaches_nothing(world, decision)


async def test_a_stopped_action_server_is_undelivered_and_recovers(world):
    await world.serve(mounted=False)
    decision = await world.walk()
    assert (decision["outcome"], world.messages) == ("undelivered", [])
    assert "the action said nothing" in json.dumps(await world.betimes("/health"))
    await world.serve()
    await world.walk()
    assert len(world.messages) == 1


async def test_on_the_rest_channel_it_waits_in_the_outbox_and_a_typed_answer_counts(world):
    await world.serve(sink={"channel": None})
    await world.say("hello", "rest")
    decision = await world.walk()
    (act,) = (await world.betimes(f"/v1/users/{world.user}/acts"))["acts"]
    assert act["decision"] == decision["id"]
    assert (await world.say("yes", "rest"))[0]["text"] == "Enjoy!"
    assert await world.outcome(decision) == "accepted"


async def test_the_channel_outlasts_a_restart_and_the_loss_of_the_conversation(world):
    await world.serve(sink={"channel": None})
    await world.say("hello")
    await world.say("/restart")
    await world.walk()
    await world.say("no thanks")
    await world.call_rasa("tracker/events", [{"event": "action", "name": "action_listen"}], "PUT")
    assert (await world.call_rasa("tracker"))["latest_input_channel"] is None
    await world.walk()
    assert sum("buttons" in message for message in world.messages) == 2


@pytest.mark.parametrize("user", ["+4915112345", "%2B4915112345", "ada@example.org", "team/ada", "a%zz:b"])
async def test_an_odd_id_reaches_exactly_that_person(world, user):
    world.user = user
    decision = await world.walk()
    assert list(world.window) == [user]
    await world.say("where is it?")
    await world.say("yes")
    assert await world.outcome(decision) == "accepted"


async def test_rasa_is_told_one_id_and_no_position(world):
    decision = await world.walk()
    tracker = await world.call_rasa("tracker")
    assert tracker["latest_message"]["entities"] == [{"entity": ID, "value": decision["id"]}]
    assert "-73.99" not in json.dumps(tracker)


async def test_a_trigger_sent_twice_says_it_once(world):
    decision = await world.walk()
    rasa = RasaApi(world.rasa.url, world.rasa.token)
    await rasa.trigger(world.user, decision["id"], "callback")
    await rasa.close()
    assert len(world.messages) == 1


async def test_a_burst_reaches_every_user_once(world):
    await world.serve(sink={"per_second": 1000})
    events = [{"type": "location", "user": f"burst{n}", "lat": 40.75, "lon": -73.99} for n in range(30)]
    spoken = [one["user"] for one in (await world.betimes("/v1/events", events))["decisions"] if one["item"]]
    async with asyncio.timeout(60):
        while len(world.window) < len(spoken):
            await asyncio.sleep(0.05)
    assert {user: len(messages) for user, messages in world.window.items()} == dict.fromkeys(spoken, 1)


async def doctor(world, folder=None, token=None, **sink):
    sink = {"name": "rasa", "url": world.rasa.url, "token": world.rasa.token, "channel": "callback"} | sink
    (world.folder / "settings.yml").write_text(yaml.safe_dump({"sinks": [sink]}))
    arguments = [
        "rasa",
        "doctor",
        str(folder or world.folder),
        "--config",
        str(world.folder / "settings.yml"),
    ]
    environment = {"BETIMES_URL": world.service.url, "BETIMES_TOKEN": token or world.service.token}
    result = await asyncio.to_thread(CliRunner().invoke, main, arguments, env=environment)
    faults = [line for line in result.output.splitlines() if line.startswith("fault")]
    assert result.exit_code == bool(faults), result.output
    assert world.rasa.token not in result.output and world.service.token not in result.output
    return len(faults), result.output


async def test_the_doctor_passes_a_sound_assistant_and_tells_no_user(world):
    CliRunner().invoke(main, ["rasa", "init", str(world.folder)])
    for _ in range(2):
        faults, output = await doctor(world)
        assert faults == 0, output
        assert "A trigger reaches the action" in output
    assert not world.window


@pytest.mark.parametrize(
    ("options", "says"),
    [
        ({"channel": "calback"}, "no channel 'calback' that can push"),
        ({"channel": "rest"}, "no channel 'rest' that can push"),
        ({"channel": "socketio"}, "Rasa can push on socketio"),
        ({"token": "wrong"}, "Set BETIMES_TOKEN here"),
    ],
)
async def test_the_doctor_judges_each_setting(world, options, says):
    assert says in (await doctor(world, **options))[1]


async def test_the_doctor_finds_a_service_without_the_sink_and_a_rasa_without_its_api(world):
    await world.serve(sinks=[])
    _, output = await doctor(world, url=f"{world.rasa.url}/off")
    assert "has no Rasa sink" in output and "Start Rasa with --enable-api" in output


async def test_the_doctor_finds_a_wrong_token_a_careless_form_and_a_lost_action_server(world, monkeypatch):
    assert "The form careless would take a suggestion" in (await doctor(world))[1]
    await world.serve(mounted=False)
    assert "Rasa could not run the action" in (await doctor(world))[1]
    monkeypatch.setattr(world.rasa, "token", "another-token")
    assert "Rasa refused the token" in (await doctor(world))[1]
