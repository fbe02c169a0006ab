"""What the text tracker knows of English. Every pattern matches the output of `words`, joined by spaces."""

import re
import unicodedata

from betimes.plugins.contracts.dialog import Verdict


def words(text: str) -> list[str]:
    """Lower-case words without accents, with "don't" and "dont" as "do not". Punctuation is dropped."""
    plain = re.sub(r"[\u0300-\u036f'\u2019]", "", unicodedata.normalize("NFKD", text.casefold()))
    plain = re.sub(r"\b(do|does|did|is|was|are|were|has|have|would|could|should)nt\b", r"\1 not", plain)
    return re.findall(r"[^\W_]+|[$€£]+(?![$€£\d])", re.sub(r"\b(cant|cannot|wont)\b", "can not", plain))


def _any(*patterns: str) -> re.Pattern[str]:
    return re.compile(rf"(?<!\S)(?:{'|'.join(patterns)})(?!\S)")


CLAUSE = re.compile(r"[.!?;,]+(?:\s|$)|\s(?=(?:but|however|instead)\s)", re.IGNORECASE)
INDIFFERENT = _any(
    r"(not|no longer) (really |much |particularly )?(care|mind|matter|important|picky|fussy|particular|concerned|"
    r"bothered|an issue|a concern|a factor|a problem)",
    r"(no|not have an?y?) (\w+ ){0,2}preferences?",
    r"no (particular|specific|matter|object|issue)",
    r"regardless|irrelevant|whatever|whichever|surprise me|up to you|you (pick|choose)",
)
# Shows indifference only in answer to a question, or next to a slot's name.
ANY_ONE = _any(r"(any|anything|anywhere|either)(?! (else|other|that))")
UNSURE = _any(
    r"not (really |even |quite )?(know|sure|certain|remember|recall|say|tell|decide|answer)",
    r"no (idea|clue)|not a clue|dunno|idk|unsure|unclear|unknown|undecided|who knows|beats me|hard to say",
)
HELP = _any(
    r"help me (to )?(choose|pick|decide|find)|ask me|narrow it down|(not know|not sure|no idea) what|not decide"
)
_HEDGE = _any("maybe|perhaps|depends|either|skip|pass|next question|good question")
_EMPHATIC = _any(r"no doubt|without a doubt|why not|no problem|not bad")
YES = _any(
    r"y+e+s+|yeah?|yep|yup|y|aye|uh huh|sure|ok|okay|alright|right(?! now)|correct|true|exactly|indeed|affirmative",
    r"of course|absolutely|definitely|certainly|totally|probably|likely|(think|believe|guess|suppose) so",
    r"(sounds?|looks?|thats|that is|its|very) (good|great|fine|nice|lovely|perfect)|great|perfect|lovely|deal",
    r"(like|love|take|try|book) (it|that|this)|lets (go|do)|go there|on my way|(that|it) (works|will do)|spot on",
    r"^(fine|good|cool|please|i do|(he|she|it) (is|was))$",
)
NO = _any(
    r"no+|nope|nah|nay|n|not|never|negative|wrong|false|incorrect|mistaken|unlikely|hate|doubt it|far from"
)
REFUSAL = _any(
    r"^(oh |um |well )?(no+|nope|nah|nay|n)(?! (doubt|problem|idea|clue))|no thanks?|never ?mind|forget it",
    r"not (now|today|interested|hungry|for me|really|right|think so)|rather not|maybe later|wrong|leave me alone",
)
NEGATION = _any(
    r"((?<!there )no|not|never|without|except|anything but|other than|rather than|instead of|hate|dislike|"
    r"(sick|tired) of|nothing)( (a|an|any|the|in|for|of|too|so|very|really|more|that|want|wanting|fond|like|fancy|feel|into|"
    r"mood|to|eat|have|go|be|keen|on|something|somewhere|anything|interested))*$"
)
ALTERNATIVE = _any(
    r"(something|anything|somewhere|anywhere|what|where) (else|different)|another|alternatives?|next( one)?$",
    r"(other|different) (ones?|options?|places?|ideas?|suggestions?|choices?)|any others?|not (that|this)( one)?$",
    r"not (like|want) (it|that|this)|been there",
)
CHEAPER = _any(
    r"cheaper|less (expensive|pricey|costly)|too (expensive|pricey|costly|dear|much|fancy)|lower price\w*",
    r"more affordable|not (so|as|that) (expensive|pricey)|not afford|costs? less",
)
DEARER = _any(r"fancier|pricier|classier|more (expensive|upscale|upmarket)|too cheap")
CLOSER = _any(r"closer|nearer|closest|nearest|too far")
RESTART = _any(r"start (over|again)|from scratch|reset")
BYE = _any(r"bye|goodbye|see you|(thats|that is|that will be) all|thanks|thank you|cheers")
NOD = _any("^(ok|okay|right|alright)$")  # may mean no more than "I hear you"
CHECKING = _any("^(and |but |so )?(is|are|does|do) (it|they|that|this)")
ASKING = _any(
    r"what|whats|which|where|wheres|how|when|(tell|give|send) me|(can|could|may) i( please)? (have|get)",
    r"^(is|are|does|do) (it|they|that|this)|their|its",
)

# Other words for a value. A row applies when the catalog has one of its words.
SYNONYMS = (
    ("centre", "center", "central", "downtown", "middle of town", "centrally"),
    ("north", "northern", "north side"),
    ("south", "southern", "south side"),
    ("east", "eastern", "east side"),
    ("west", "western", "west side"),
    ("cheap", "inexpensive", "affordable", "low priced", "low cost", "low price", "cheapest", "budget", "$"),
    (
        "moderate",
        "mid range",
        "mid priced",
        "mid price",
        "fair price",
        "fairly priced",
        "medium",
        "reasonably priced",
        "reasonable",
        "average price",
        "$$",
    ),
    (
        "expensive",
        "upscale",
        "pricey",
        "high end",
        "high class",
        "fancy",
        "high priced",
        "fine dining",
        "upmarket",
        "$$$",
    ),
    ("barbeque", "barbecue", "bbq"),
    ("asian oriental", "asian", "oriental"),
    ("cafe", "coffee shop", "coffee"),
    ("steakhouse", "steak house", "steak"),
)
# Other words for an attribute, by a pattern of its name.
ATTRIBUTE_WORDS = {
    r"price|cost": r"price\w*|pricing|costs?|budget|money|how (much|expensive|cheap)",
    r"food|cuisine": r"food|cuisines?|(type|kind)s?(?! of (area|price))|serves?$",
    r"^category$": r"(kind|type|sort) of place|what is (it|that)$",
    r"area|district|neighbo": r"areas?|(part|side|section)s? of (the )?(town|city)|location|anywhere(?! that)|neighbou?rhood",
    r"addr|street": r"address(es)?|where is|wheres|where it is|located|directions|get there|^where$",
    r"phone": r"(tele)?phone|number|call",
    r"post_?code|zip": r"post(al)? ?codes?|zip",
    r"web|url": r"web ?site|url|link",
    r"^distance$": r"how (far|close|near)|distance|where is|wheres|where it is|^where$",
    r"^hours$": r"hours|open|opens|closes?|closing",
}
# A catalog's keywords may hold any of these, but a user who says one is not asking for it.
FILLER = frozenset(
    words(
        """a about again all also am an and another any anything are as at bad be been best better but by call can
        choose close could day do does eat else far feel find fine food for from get give go good great have hello
        help here hey hi how i if in is it its just kind know let lets like look looking love maybe me more much my
        near nearby need new next nice no not now number of ok okay on one open or other part perfect phone place
        please price range really right see serve should side so some something somewhere sound sounds spot sure take
        tell thank thanks that the their them then there they thing think this time to today too town try type
        want was way we weather well what when where which who why will with would yes you your"""
    )
)


def verdict(text: str) -> Verdict:
    """An answer to a yes/no question. Whatever is neither is unknown."""
    said = " ".join(words(text))
    if UNSURE.search(said) or INDIFFERENT.search(said) or _HEDGE.search(said):
        return "unknown"
    if _EMPHATIC.search(said):
        return "yes"
    return "no" if NO.search(said) else "yes" if YES.search(said) else "unknown"


def attribute_pattern(name: str) -> re.Pattern[str]:
    """The ways to name an attribute."""
    others = (phrases for pattern, phrases in ATTRIBUTE_WORDS.items() if re.search(pattern, name.lower()))
    return _any(re.escape(" ".join(words(name)) or name), *others)


def any_of(attribute: re.Pattern[str], said: str) -> bool:
    """Whether the words hold the like of "any part of town"."""
    return any(
        found[0] == "anywhere" or re.search(r"\b(any|all)( (kind|type|sort)s? of)? $", said[: found.start()])
        for found in attribute.finditer(said)
    )
