"""Reviews of places, read from a file or made up, and the bigrams that describe them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import yaml
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from betimes.agent.formats.table import read_table
from betimes.scenarios.spec import ReviewFile

CLAUSE_END = re.compile(r"https?://\S+|[.,;:!?()\n]")
WORD = re.compile(r"[^\W\d_]{2,}(?:'[a-z]+)?")
COLUMNS = {
    "place": ["venue", "venue_id", "place_id", "business_id", "item"],
    "text": ["review", "tip"],
    "user": ["user_id", "author", "reviewer"],
}


class Review(NamedTuple):
    place: str
    author: str  # the place again, where authors are not known
    text: str


class Theme(NamedTuple):
    name: str
    family: str
    bigrams: list[str]


@dataclass(frozen=True)
class Lexicon:
    themes: list[Theme]
    sentences: list[str]
    names: list[str]
    dropped: frozenset[str]
    meat: frozenset[str]

    @classmethod
    def load(cls) -> "Lexicon":
        words = yaml.safe_load(files(__package__).joinpath("lexicon.yaml").read_text("utf-8"))
        return cls(
            themes=[
                Theme(name, theme["family"], [*map(" ".join, product(theme["first"], theme["second"]))])
                for name, theme in words["themes"].items()
            ],
            sentences=words["sentences"],
            names=[*map(" ".join, product(*words["names"]))],
            dropped=(ENGLISH_STOP_WORDS - {"thin", "thick", "fire"}).union(
                words["emotion"].split(), words["filler"].split()
            ),
            meat=frozenset(words["meat"].split()),
        )

    def bigrams(self, text: str) -> list[str]:
        """Neighbouring words of each clause, once emotion and stop words are gone."""
        clauses = CLAUSE_END.split(text.lower().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
        kept = ([word for word in WORD.findall(clause) if word not in self.dropped] for clause in clauses)
        return [f"{first} {second}" for words in kept for first, second in pairwise(words)]


def read_reviews(source: ReviewFile) -> Iterator[Review]:
    rows = read_table(
        source.file,
        COLUMNS,
        required=["place"],
        names=source.columns,
        quoted=source.quoted,
        encoding=source.encoding,
    )
    for _, row in rows:
        yield Review(str(row["place"]), str(row.get("user", row["place"])), str(row.get("text", "")))


def invent_reviews(lexicon: Lexicon) -> Iterator[Review]:
    """Reviews of places that each mix a few themes. They are the same on every call, as a file would be."""
    rng, places, sentences = np.random.default_rng(0), 800, 50
    phrases = [bigram for theme in lexicon.themes for bigram in theme.bigrams]
    popularity = [rng.dirichlet(np.full(len(theme.bigrams), 2.0)) for theme in lexicon.themes]
    for place, mix in enumerate(rng.dirichlet(np.full(len(lexicon.themes), 0.1), places)):
        chances = np.concatenate([share * within for share, within in zip(mix, popularity, strict=True)])
        said = rng.choice(len(phrases), sentences, p=chances)
        forms = rng.integers(len(lexicon.sentences), size=sentences)
        text = " ".join(
            lexicon.sentences[form].format(phrases[phrase]) for form, phrase in zip(forms, said, strict=True)
        )
        yield Review(f"invented {place}", str(place), text)
