"""Memory and item vectors."""

import numpy as np

from betimes.plugins.featurizers.topics import Topics
from betimes.plugins.inputs.memory import CONTEXT, DISLIKED, FACT, LIKED, MEMORY, SLOTS, remember


def test_memory_spans_a_long_history_and_keeps_the_latest_of_each_kind():
    entries, memories = np.zeros(10_000, MEMORY), np.zeros((1, SLOTS), MEMORY)
    entries["turn"] = np.arange(10_000)
    entries["kind"] = np.random.default_rng(0).choice([LIKED, DISLIKED], 10_000)
    entries["kind"][[0, 40]] = FACT, CONTEXT
    remember(memories, np.zeros(10_000, np.int32), entries)
    turns = memories[0]["turn"]
    latest = {entries["turn"][entries["kind"] == kind].max() for kind in (LIKED, DISLIKED, CONTEXT, FACT)}
    assert latest <= set(turns) and (np.diff(turns) > 0).all()
    assert np.histogram(10_000 - turns, [1, 10, 100, 1000, 10_001])[0].all()


def test_topics_tell_families_of_items_apart_and_place_a_new_item():
    rng = np.random.default_rng(0)
    items = [[f"{n % 12}-{word}" for word in rng.choice(8, 5, replace=False)] for n in range(240)]
    topics = Topics()
    topics.fit(items)
    main = topics.transform([*items, ["3-0", "never seen"]])[:, :-1].argmax(1)
    assert len(set(main[:12])) == 12 and (main[:240].reshape(20, 12) == main[:12]).all()
    assert main[-1] == main[3] and topics.labels()[main[3]].startswith("3-")


def test_a_few_words_are_a_topic_each():
    topics = Topics()
    topics.fit([["jazz"], ["ramen"], []])
    assert topics.labels() == ["jazz", "ramen"]
    assert topics.transform([["ramen"], []]).tolist() == [[0, 1], [0, 0]]
