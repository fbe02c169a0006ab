"""Finds the candidates of an occasion and lets the guards strike them out."""

import logging
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from betimes.agent.catalog import Catalog, Found, unfit
from betimes.agent.settings import Settings
from betimes.agent.users import User
from betimes.plugins.contracts.act import Settlement
from betimes.plugins.contracts.guard import Guard, Occasion
from betimes.plugins.contracts.item import Item
from betimes.plugins.registry import Registry

# How many times `max_candidates` places are looked at before giving up on finding enough that pass.
SEARCH_DEPTH = 4

log = logging.getLogger(__name__)


class Shortlist(NamedTuple):
    passed: list[Found]
    vetoes: dict[str, str]
    hold: str | None  # the first reason to say nothing; what passed in spite of it was spared
    until: float = 0  # when that reason may cease


class Guards:
    def __init__(self, settings: Settings, registry: Registry, catalog: Catalog) -> None:
        self._catalog, self._nearby = catalog, settings.nearby
        self._guards: dict[str, Guard] = {}
        for pick in settings.guard_picks().values():
            name = pick if isinstance(pick, str) else str(pick.get("name"))
            while name in self._guards:  # one guard may be listed twice, with other settings
                name += "'"
            self._guards[name] = registry.create("guards", pick)
        self.any = bool(self._guards)
        self._holding, self._vetoing, self._noting, self._settling = (
            [(name, guard) for name, guard in self._guards.items() if _overrides(guard, method)]
            for method in ("hold", "veto", "decided", "settled")
        )

    def shortlist(
        self,
        user: User,
        occasion: Occasion,
        named: Sequence[str] | None,
        *,
        requested: bool,
        limit: int | None = None,
    ) -> Shortlist:
        """Of the named items, or else of those that are near or cued."""
        if not occasion.asked and (user.opt_out or occasion.at < user.snooze_until):
            # Consent is no plugin, so no list of guards can leave it out by mistake.
            reason = "the user has opted out" if user.opt_out else "the user has snoozed suggestions"
            return Shortlist([], dict.fromkeys(named or (), reason), reason)
        items, radius = self._catalog.items, self._nearby.radius_metres
        limit = limit or self._nearby.max_candidates
        if named is None:
            found = self._catalog.cued(occasion, radius)
        else:
            found = [(items[id], None) for id in named if id in items]
        holds, until = ([], 0.0) if occasion.asked else self._holds(user, occasion, only_first=not found)
        shortlist = Shortlist([], {}, holds[0][1] if holds else None, until)
        if named is not None:
            shortlist.vetoes.update((id, "not in the catalog") for id in named if id not in items)
            limit = len(named)
        self._sift(user, occasion, found, holds, shortlist, limit)
        if named is None and not holds:
            if fix := occasion.fix:
                near = self._catalog.near(fix.lat, fix.lon, radius, limit + limit // 2)
                self._sift(user, occasion, near, holds, shortlist, limit)
                if len(near) == limit + limit // 2 and len(shortlist.passed) < limit:
                    seen = {item.id for item, _ in near}
                    wider = self._catalog.near(fix.lat, fix.lon, radius, limit * SEARCH_DEPTH)
                    self._sift(
                        user,
                        occasion,
                        (hit for hit in wider if hit[0].id not in seen),
                        holds,
                        shortlist,
                        limit,
                    )
            if requested:
                anywhere = ((item, None) for item in self._catalog.on_request())
                self._sift(user, occasion, anywhere, holds, shortlist, len(items))
        return shortlist

    def _holds(
        self, user: User, occasion: Occasion, *, only_first: bool
    ) -> tuple[list[tuple[Guard, str]], float]:
        holds: list[tuple[Guard, str]] = []
        until = 0.0
        for name, guard in self._holding:
            memo = user.memos.get(name, {})
            try:
                reason = guard.hold(occasion, memo)
                if reason and not holds:
                    until = guard.holds_until(occasion, memo)
            except Exception as error:
                reason = _failed(name, error)
            if memo:
                user.memos[name] = memo
            if reason:
                holds.append((guard, reason))
                if only_first:
                    break
        return holds, until

    def _sift(
        self,
        user: User,
        occasion: Occasion,
        found: Iterable[Found],
        holds: list[tuple[Guard, str]],
        shortlist: Shortlist,
        limit: int,
    ) -> None:
        vetoing = [(name, guard, user.memos.get(name, {})) for name, guard in self._vetoing] if found else []
        conditional = self._catalog.conditional
        for hit in found:
            if len(shortlist.passed) >= limit:
                break
            item = hit[0]
            reason = unfit(item, occasion) if item.id in conditional else None
            name = "holding"
            try:
                if holds and not reason:
                    reason = next((why for guard, why in holds if not guard.spares(item)), None)
                for name, guard, memo in vetoing:  # noqa: B007
                    reason = reason or guard.veto(occasion, item, memo)
            except Exception as error:
                reason = _failed(name, error)
            if reason:
                shortlist.vetoes[item.id] = reason
            else:
                shortlist.passed.append(hit)
        user.memos.update((name, memo) for name, _, memo in vetoing if memo)

    def decided(self, user: User, occasion: Occasion, item: Item | None) -> None:
        _tell(self._noting, "decided", user, occasion, item)

    def settled(self, user: User, settlement: Settlement) -> None:
        user.held_until = 0
        _tell(self._settling, "settled", user, settlement)


def _overrides(guard: Guard, method: str) -> bool:
    return getattr(type(guard), method, None) not in (None, getattr(Guard, method))


def _tell(guards: list[tuple[str, Guard]], method: str, user: User, *arguments: Any) -> None:
    for name, guard in guards:
        memo = user.memos.pop(name, {})
        try:
            getattr(guard, method)(*arguments, memo)
        except Exception as error:
            _failed(name, error)
        if memo:
            user.memos[name] = memo


def _failed(name: str, error: Exception) -> str:
    """A guard that fails is taken to object, and the step goes on for everyone else."""
    log.error("The guard %s failed.", name, exc_info=error)
    return f"the guard {name} failed with {type(error).__name__}"
