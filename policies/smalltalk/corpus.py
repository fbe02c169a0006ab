"""Dialogs from lines of text or JSON, cleaned, and kept apart from the held-out ones."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, pairwise

from betimes.plugins.contracts.chat import History
from betimes.plugins.errors import InputError

Dialog = tuple[str, ...]

SEPARATOR = "__eou__"
SPEAKER = re.compile(r"\w[\w .]{0,20}:\s+")
TURN_KEYS = ("turns", "messages", "dialog", "dialogue", "conversation", "utterances")


def tidy(turn: str) -> str:
    """Undo the spacing of tokenized corpora: "Well , I ' m in .Go" becomes "Well, I'm in. Go"."""
    turn = " ".join(turn.replace("\u2019", "'").split())
    turn = re.sub(r"(?<=\w) ?' (?=(?:s|t|m|d|re|ve|ll|clock)\b)", "'", turn, flags=re.IGNORECASE)
    turn = re.sub(r" (?=[.,?!;:%])", "", turn)
    return re.sub(r"(?<=[a-z][.?!])(?=[A-Z])", " ", turn)


def words(text: str) -> list[str]:
    return re.findall(r"\w+(?:'\w+)*", text.casefold())


def sentences(text: str) -> list[str]:
    return re.split(r"(?<=[.?!])\s+", text.strip())


def _dialog(turns: Iterable[str]) -> Dialog:
    return tuple(filter(None, map(tidy, turns)))


def from_text(lines: Iterable[str]) -> Iterator[Dialog]:
    """A dialog a line with `__eou__` between turns, or a turn a line with empty lines between dialogs."""
    for _, group in groupby(map(str.strip, lines), bool):
        block = list(filter(None, group))
        if any(SEPARATOR in line for line in block):
            yield from (_dialog(line.split(SEPARATOR)) for line in block)
        elif block:
            labelled = all(map(SPEAKER.match, block))
            yield _dialog(SPEAKER.sub("", line, count=1) if labelled else line for line in block)


def _turns(record: object) -> Iterator[str]:
    if isinstance(record, dict):
        record = next((value for key, value in record.items() if key.lower() in TURN_KEYS), None)
    if not isinstance(record, list):
        raise ValueError('expected a list of turns, or an object with one under "turns" or "messages"')
    for turn in record:
        match turn:
            case {"role": "system"}:
                pass
            case str(text) | {"content": str(text)} | {"text": str(text)}:
                yield text
            case _:
                raise ValueError('a turn must be a string, or an object with one under "text" or "content"')


def from_json_lines(lines: Iterable[str], source: str) -> Iterator[Dialog]:
    for number, line in enumerate(lines, 1):
        try:
            if line.strip():
                yield _dialog(_turns(json.loads(line)))
        except (ValueError, RecursionError) as error:
            raise InputError(f"{source}, line {number}: {error}.") from error


def _fingerprints(dialog: Dialog) -> set[str]:
    """The whole dialog and its pairs of turns, in a form that survives retyping.

    Short pairs are left out, because everyone says them: "Thank you." "You're welcome."
    """
    pairs = (words(f"{first} {second}") for first, second in pairwise(dialog))
    return {"".join(pair) for pair in pairs if len(pair) >= 12} | {"".join(words(" ".join(dialog)))}


def without_overlap(dialogs: Iterable[Dialog], held_out: Iterable[Dialog]) -> list[Dialog]:
    """Drop duplicates, and each dialog that shares an exchange with a held-out one."""
    taken = set().union(*map(_fingerprints, held_out))
    return [dialog for dialog in dict.fromkeys(dialogs) if taken.isdisjoint(_fingerprints(dialog))]


def exchanges(dialogs: Sequence[Dialog]) -> tuple[list[History], list[str]]:
    """For each reply, the two turns or the one that came before it; and the replies."""
    histories: list[History] = [d[max(0, end - 2) : end] for d in dialogs for end in range(1, len(d))]
    return histories, [turn for dialog in dialogs for turn in dialog[1:]]
