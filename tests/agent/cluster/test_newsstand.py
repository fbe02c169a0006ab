from betimes.agent.cluster import newsstand
from betimes.agent.cluster.newsstand import Newsstand
from betimes.agent.service.shard import News


def test_one_front_end_sends_an_act_and_the_others_hear_of_it():
    stand = Newsstand()
    stand.hear(News(2, 1, [("act", True)], ["settlement"]))
    assert stand.take(0, bool) == News(2, 1, [("act", True)], ["settlement"])
    assert stand.take(0, bool) == News(0, 0, [("act", False)], [])
    assert stand.take(stand.count, bool) == News(0, 0, [], [])


def test_an_act_that_a_front_end_took_with_it_is_offered_once_more(monkeypatch):
    stand = Newsstand()
    stand.hear(News(3, 3, [("lost", True), ("delivered", True), ("for a test user", False)], []))
    stand.take(0, bool)
    monkeypatch.setattr(newsstand, "SECOND_OFFER_SECONDS", 0)
    assert stand.take(stand.count, lambda act: act != "delivered").acts == [("lost", True)]
    assert stand.take(stand.count, bool).acts == []
