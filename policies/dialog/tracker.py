"""The belief tracker: how what the user said, and what the system did, change the belief."""

from collections.abc import Sequence
from operator import itemgetter
from typing import Literal, NamedTuple

from betimes.plugins.contracts.dialog import ANY, Belief, Limit, Move
from betimes.policies.dialog.ontology import price_level, price_slot, traits

Kind = Literal[
    "inform",
    "exclude",
    "request",
    "affirm",
    "deny",
    "alternative",
    "cheaper",
    "dearer",
    "closer",
    "unsure",
    "restart",
    "bye",
]
FORGOTTEN = 0.03  # a value less likely than this leaves the belief
SURE = 0.99


class UserAct(NamedTuple):
    kind: Kind
    slot: str = ""
    value: str = ""
    confidence: float = 1.0


def hear(belief: Belief, acts: Sequence[UserAct]) -> None:
    """Take in one user turn. The acts may be rival hypotheses."""
    last = belief.moves[-1] if belief.moves else None
    confirming = last.slot if last and last.act == "confirm" and belief.goals.get(last.slot or "") else None
    doubted = belief.ranked(confirming)[0][0] if confirming else ""  # an act below may take it away
    informed: dict[str, dict[str, float]] = {}
    belief.heard = {}
    for kind, slot, value, confidence in acts:
        belief.heard[kind] = max(confidence, belief.heard.get(kind, 0.0))
        if kind == "affirm" and confirming:
            kind, slot, value = "inform", confirming, doubted
        if kind == "inform":
            informed.setdefault(slot, {})[value] = confidence
        elif kind == "request":
            belief.requested[slot] = 1 - (1 - belief.requested.get(slot, 0.0)) * (1 - confidence)
        elif kind == "exclude":
            impose(belief, Limit(slot, (value,), wanted=False))
        elif kind in ("cheaper", "dearer"):
            _compare_price(belief, cheaper=kind == "cheaper")
    if confirming and "deny" in belief.heard and doubted in (goals := belief.goals.get(confirming, {})):
        _set(belief, confirming, goals | {doubted: goals[doubted] * (1 - belief.heard["deny"])})
    for slot, values in informed.items():
        _focus(belief, slot, values)
    if belief.offered is not None and belief.heard.get("alternative", 0.0) > 0.5:
        belief.declined |= 1 << belief.offered
    if belief.heard:
        belief.doubt += (1 - max(belief.heard.values()) - belief.doubt) / (len(belief.moves) + 1)


def impose(belief: Belief, limit: Limit) -> None:
    """Add a firm limit. Whatever was said earlier and contradicts it gives way."""

    def agrees(value: str) -> bool:
        return (value in limit.values) == limit.wanted

    if goals := belief.goals.get(limit.slot):
        belief.goals[limit.slot] = {value: chance for value, chance in goals.items() if agrees(value)}
    belief.limits = [old for old in belief.limits if old != limit._replace(wanted=not limit.wanted)]
    belief.limits.append(limit)


def make(belief: Belief, move: Move) -> None:
    """Take in the system's move. An offer puts the best match on the table, or None if there is no match."""
    belief.moves.append(move)
    if move.act != "offer":
        return
    matches = belief.matches()
    # When every match has been turned down, it is more honest to offer one again than to claim there is none.
    choices = matches & ~belief.declined or matches
    if belief.offered is None or not choices >> belief.offered & 1:
        belief.offered = (choices & -choices).bit_length() - 1 if choices else None
    if choices:
        for field in move.fields:
            belief.requested.pop(field, None)


def standing(belief: Belief, matches: int) -> bool:
    """Whether the item under discussion is still wanted."""
    return belief.offered is not None and bool((matches & ~belief.declined) >> belief.offered & 1)


def divides(belief: Belief, slot: str, matches: int) -> bool:
    """Whether knowing the slot would narrow the matches."""
    return any(0 != matches & having != matches for having in belief.domain.index.get(slot, {}).values())


def _focus(belief: Belief, slot: str, values: dict[str, float]) -> None:
    """New evidence takes its share of the probability from the old, so a change of mind wins at once."""
    total = sum(values.values())
    goals = {value: chance * max(0.0, 1 - total) for value, chance in belief.goals.get(slot, {}).items()}
    for value, confidence in values.items():
        goals[value] = goals.get(value, 0.0) + confidence / max(1.0, total)
    _set(belief, slot, goals)
    if belief.limits:
        belief.limits = [
            limit
            for limit in belief.limits
            if limit.slot != slot or not (limit.wanted or {ANY, *limit.values} & values.keys())
        ]


def _set(belief: Belief, slot: str, goals: dict[str, float]) -> None:
    ranked = sorted(goals.items(), key=itemgetter(1), reverse=True)
    belief.goals[slot] = {value: chance for value, chance in ranked if chance > FORGOTTEN}


def _compare_price(belief: Belief, *, cheaper: bool) -> None:
    """Want the prices below or above that of the item under discussion, or else the lowest or highest."""
    slot = price_slot(belief.domain.index)
    if slot is None:
        return
    sign = 1 if cheaper else -1
    levels = {v: sign * level for v in belief.domain.index[slot] if (level := price_level(v)) is not None}
    shown = () if belief.offered is None else traits(belief.domain.items[belief.offered])
    own = [levels[value] for name, value in shown if name == slot and value in levels]
    ordered = sorted(levels, key=levels.__getitem__)
    wanted = [v for v in ordered if levels[v] < min(own)] if own else ordered[: max(1, len(ordered) // 3)]
    belief.goals.pop(slot, None)
    belief.limits = [limit for limit in belief.limits if limit.slot != slot]
    belief.limits.append(Limit(slot, tuple(wanted)))
