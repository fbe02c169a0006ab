"""Holds what a shard has committed until the front ends have heard of it."""

import time
from collections import deque
from collections.abc import Callable
from itertools import takewhile

from betimes.agent.service.shard import News
from betimes.plugins.contracts.act import Act

# A front end may die with an act in hand, so one that is not delivered by then is handed out once more.
SECOND_OFFER_SECONDS = 10


class Newsstand:
    """The next front end to call gets the news. All get the acts for their outboxes' sake."""

    def __init__(self) -> None:
        self._unread: list[News] = []
        self._recent: deque[tuple[float, Act, bool]] = deque()
        self.count = 0  # of all acts so far

    def hear(self, news: News) -> None:
        self._unread.append(news)
        self._recent.extend((time.monotonic(), *each) for each in news.acts)
        self.count += len(news.acts)

    def take(self, seen: int, undelivered: Callable[[Act], bool]) -> News:
        """For a front end to which `count` was `seen` at its last call."""
        unread, self._unread = self._unread, []
        acts = [each for news in unread for each in news.acts]
        latest = zip(range(self.count - seen), reversed(self._recent), strict=False)
        others = [(act, False) for age, (_, act, _) in latest if age >= len(acts)]
        due = time.monotonic() - SECOND_OFFER_SECONDS
        for _, act, pushable in list(takewhile(lambda each: each[0] <= due, self._recent)):
            self._recent.popleft()
            if pushable and undelivered(act):
                others.append((act, True))
        return News(
            sum(news.decisions for news in unread),
            sum(news.suggestions for news in unread),
            acts + others,
            [settlement for news in unread for settlement in news.settlements],
        )
