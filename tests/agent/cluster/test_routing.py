import pytest

from betimes.agent.cluster import routing
from betimes.agent.cluster.plan import Plan
from betimes.agent.service.shard import Result
from betimes.agent.store.schema import BUCKETS, bucket_of
from betimes.plugins.contracts.events import Credit, Feedback, ItemChange, Location, Request

SHARD_OF = {"ann": 0, "bob": 1, "": 0}.__getitem__


@pytest.mark.parametrize("shards", [1, 3, 7, 1000, 1024])
def test_a_user_goes_to_the_shard_that_holds_their_bucket(shards):
    users = {bucket_of(f"user{number}"): f"user{number}" for number in range(20_000)}
    assert len(users) == len(BUCKETS)
    for bucket, user in users.items():
        shard = Plan("", shards, "").shard_of(user)
        assert shard * len(BUCKETS) // shards <= bucket < (shard + 1) * len(BUCKETS) // shards


def test_an_answer_without_a_user_follows_its_decision():
    events = [Feedback("d1", 1.0), ItemChange(), Location("ann", 0, 0), Feedback("d2", 1.0, user="bob")]
    assert routing.unaddressed(events) == ["d1"]
    parts = routing.split(events, SHARD_OF, {"d1": "bob"})
    assert {shard: part.places for shard, part in parts.items()} == {0: [2], 1: [0, 3]}


def test_results_come_back_in_the_order_of_the_list():
    events = [Request("bob"), Request("ann"), Feedback("d9", 1.0), Request("bob")]
    parts = routing.split(events, SHARD_OF, {})
    results = [
        Result([{"user": "ann", "id": "b"}], [(1, "not open")], {}),
        Result([{"user": "bob", "id": "a"}, {"user": "bob", "id": "c"}], [], {}),
    ]
    merged = routing.merge([parts[0], parts[1]], results)
    assert [record["id"] for record in merged.decisions] == ["a", "b", "c"]
    assert merged.skipped == [(2, "not open")]


def test_requests_and_credits_name_items():
    events = [Request("ann", ["a", "b"]), Request("bob"), Credit("bob", "c"), Location("ann", 0, 0)]
    assert routing.named_items(events) == {"a", "b", "c"}
