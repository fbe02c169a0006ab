"""Puts a suggestion into words, in the user's language."""

from collections.abc import Mapping
from string import Template
from typing import Annotated

from pydantic import AfterValidator

from betimes.agent.yamlfile import Section
from betimes.plugins.contracts.act import Button
from betimes.plugins.contracts.item import Item
from betimes.plugins.errors import did_you_mean

PLACEHOLDERS = ("name", "category", "distance")


def _template(text: str) -> str:
    template = Template(text)
    if not template.is_valid():
        raise ValueError("A $ must start a placeholder such as $name. Write $$ for the sign itself.")
    for name in template.get_identifiers():
        if name not in PLACEHOLDERS:
            raise ValueError(f"There is no placeholder ${name}. {did_you_mean(name, PLACEHOLDERS)}")
    return text


Phrase = Annotated[str, AfterValidator(_template)]


class Phrases(Section):
    """One language's wording. What is left out comes from the built-in wording."""

    nearby: Phrase = "$name is $distance from you. Fancy it?"
    suggestion: Phrase = "How about $name?"
    notice: Phrase = "$name"
    accept: str = "Yes, please"
    refuse: str = "No, thanks"


BUILT_IN = {
    "en": Phrases(),
    "de": Phrases(
        nearby="$name ist $distance entfernt. Lust darauf?",
        suggestion="Wie wäre es mit $name?",
        accept="Ja, gern",
        refuse="Nein, danke",
    ),
    "es": Phrases(
        nearby="$name está a $distance. ¿Te apetece?",
        suggestion="¿Qué tal $name?",
        accept="Sí, por favor",
        refuse="No, gracias",
    ),
    "fr": Phrases(
        nearby="$name est à $distance. Ça vous tente ?",
        suggestion="Que diriez-vous de $name ?",
        accept="Oui, volontiers",
        refuse="Non, merci",
    ),
}


def _tag(language: str) -> str:
    return language.lower().replace("_", "-")


def distance_in_words(metres: float) -> str:
    return f"{max(10, round(metres, -1)):.0f} m" if metres < 995 else f"{metres / 1000:.1f} km"


class Wording:
    def __init__(self, wording: Mapping[str, Phrases], default: str) -> None:
        self._phrases = dict(BUILT_IN)
        self._default = _tag(default)
        # Sorted, so that "pt-br" builds on what was given for "pt".
        for language in sorted(wording, key=_tag):
            base = self._phrases[self.language(language)]
            given = wording[language].model_dump(exclude_unset=True)
            self._phrases[_tag(language)] = base.model_copy(update=given)

    def language(self, wanted: str | None) -> str:
        """The nearest language that there is wording for."""
        tag = _tag(wanted or self._default)
        choices = (tag, tag.split("-")[0], self._default, self._default.split("-")[0], "en")
        return next(choice for choice in choices if choice in self._phrases)

    def text(self, language: str, item: Item, metres: float | None) -> str:
        phrases = self._phrases[language]
        if item.urgent or (item.lat is None and (item.when or item.user)):
            phrase = phrases.notice
        else:
            phrase = phrases.suggestion if metres is None else phrases.nearby
        distance = "" if metres is None else distance_in_words(metres)
        return Template(phrase).substitute(
            name=item.name or item.id, category=item.category or "", distance=distance
        )

    def buttons(self, language: str, decision: str) -> tuple[Button, ...]:
        phrases = self._phrases[language]
        return (
            Button(phrases.accept, "accepted", f"accepted:{decision}"),
            Button(phrases.refuse, "refused", f"refused:{decision}"),
        )
