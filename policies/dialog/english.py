"""What the text tracker knows of English. Patterns match the output of `words`, joined by spaces."""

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
    r"not (really |much |particularly )?(care|mind|matter|important|picky|fussy|particular|concerned)",
    r"not (bothered|an issue|a concern|a factor|a problem)|(no|not have an?y?) (\w+ ){0,2}preferences?",
    r"(no|nothing) (particular|specific|matter|object|issue)",
    r"regardless|irrelevant|whatever|whichever|surprise me|up to you|you (pick|choose)|no certain",
)
# Shows indifference only in answer to a question, or next to a slot's name.
ANY_ONE = _any(r"(any|anything|anywhere|either)(?! (else|other|that))")
UNSURE = _any(
    r"not (really |even |quite )?(know|sure|certain|remember|recall|say|tell|decide|answer)",
    r"no (idea|clue)|not a clue|dunno|idk|unsure|unclear|unknown|undecided|who knows|beats me|hard to say",
)
HELP = _any(
    r"help me (to )?(choose|pick|decide)|narrow it down|can not (decide|choose)",
    r"(not know|not sure|no idea) (what|where) (i (want|like|feel|fancy)|to (eat|do|go|pick|choose))",
)
_HEDGE = _any("maybe|perhaps|depends|either|skip|pass|next question|good question")
_PLAIN_YES = r"y+e+s+|yeah?|yep|yup|y|aye|uh huh"
_EMPHATIC = r"no doubt|without a doubt|why not|no problem|not bad"
YES = _any(
    _PLAIN_YES,
    _EMPHATIC,
    r"sure|ok|okay|alright|right(?! now)|correct|true|exactly|indeed|affirmative|spot on|lovely|deal",
    r"of course|absolutely|definitely|certainly|totally|probably|likely|(think|believe|guess|suppose) so",
    r"(sounds?|looks?|thats|that is|its|very) (good|great|fine|nice|lovely|perfect)|great|perfect",
    r"(like|love|take|try|book) (it|that|this)|(lets|ill|will) (go|do)|go there|on my way|(that|it) works",
    r"^(fine|good|cool|please|i do|im in|(he|she|it) (is|was))$",
)
_NO = _any(r"no+|nope|nah|nay|n|not|never|negative|wrong|false|incorrect|mistaken|unlikely|hate|doubt it")
REFUSAL = _any(
    r"(no+|nope|nah|nay|n)(?! (doubt|problem|idea|clue))|never ?mind|forget it|wrong|leave me alone|cancel",
    r"not (now|today|tonight|interested|hungry|for me|really|right|think so)|rather not|maybe later",
)
NEGATION = _any(
    r"((?<!there )no|not|never|without|except|anything but|(other|rather) than|instead of|hate|dislike|"
    r"(sick|tired) of|nothing)( (a|an|any|the|in|for|of|too|so|very|really|more|that|want|wanting|fond|"
    r"like|fancy|feel|into|mood|to|eat|have|go|be|keen|on|something|somewhere|anything|interested))*$"
)
ALTERNATIVE = _any(
    r"(something|anything|somewhere|anywhere|what|where) (else|different)|alternatives?|any others?$",
    r"(an)?other( one)?$|(another|other|different) (ones?|options?|places?|ideas?|suggestions?|choices?)",
    r"^next( one)?$|not (that|this)( one)?$|not (like|want) (it|that|this)( one| place)?$|been there",
)
CHEAPER = _any(
    r"cheaper|less (expensive|pricey|costly)|too (expensive|pricey|costly|dear|fancy)|lower price\w*",
    r"more affordable|not (so|as|that) (expensive|pricey)|not afford|costs? (less|too much)",
)
DEARER = _any(r"fancier|pricier|classier|more (expensive|upscale|upmarket)|too cheap")
CLOSER = _any(r"closer|nearer|closest|nearest|too far")
RESTART = _any(r"start (over|again)|from scratch")
BYE = _any(r"bye|goodbye|see you|(thats|that is|that will be) all|thanks|thank you|cheers|^stop$")
NOD = _any("^(ok|okay|right|alright)$")  # may mean no more than "I hear you"
CHECKING = _any("^(and |but |so )?(is|are|does|do) (it|they|that|this)")
# The word that names what is sought, for when the catalog does not have it.
SOUGHT = re.compile(
    r"(?:^any|\b(?:i want|id like|looking for|find me|how about|is there)(?: an?y?| some)?) (\w+)"
    r"(?: nearby)?$|(\w+) (?:food|cuisine|restaurants?)\b"
)
ASKING = _any(
    r"what|whats|which|where|wheres|how|when|(tell|give|send) me|(can|could|may) i( please)? (have|get)",
    r"^(is|are|does|do) (it|they|that|this)|their|its",
)

# Other words for a value. A row applies when the catalog has one of its phrases.
SYNONYMS = (
    "centre, center, central, downtown, middle of town",
    "north, northern, north side",
    "south, southern, south side",
    "east, eastern, east side",
    "west, western, west side",
    "cheap, inexpensive, affordable, low priced, low cost, low price, cheapest, $",
    "moderate, mid range, mid priced, mid price, fair price, fairly priced, medium, reasonable, $$",
    "moderate, reasonably priced, average price",
    "expensive, upscale, pricey, high end, high class, high priced, fine dining, upmarket, $$$",
    "expensive, a fancy, something fancy, somewhere fancy, fancy place",
    "cheap, on a budget",
    "barbeque, barbecue, bbq",
    "asian oriental, asian, oriental",
    "cafe, coffee shop, coffee",
    "steakhouse, steak house, steak",
)
_WHERE = r"where (is|was) (it|that|this|the place)|wheres (it|that)|where (it|that) is|^where$"
# Other words for an attribute, by a pattern of its name.
ATTRIBUTE_WORDS = {
    r"price|cost": r"price\w*|pricing|costs?|budget|money|how much",
    r"food|cuisine": r"food|cuisines?|(type|kind)s?(?! of (area|price))|serves?$",
    r"^category$": r"(kind|type|sort) of place|what is (it|that)$",
    r"area|district": r"areas?|(part|side|section)s? of (the )?(town|city)|location|anywhere(?! that)",
    r"addr|street": rf"address(es)?|located|directions|get there|{_WHERE}",
    r"phone": r"(tele)?phone|(the|their|its) number|call them",
    r"post_?code|zip": r"post(al)? ?codes?|zip",
    r"web|url": r"web ?site|url|link",
    r"^distance$": rf"how (far|close|near)|{_WHERE}",
    r"^hours$": r"(it|they|still) (opens?|closes?|closed)|(opening|closing) times?",
}
# What may stand beside a yes or a no without making it part of some other remark.
_COURTESY = frozenset(
    words(
        """a actually ah all am but cheers do enough for have hmm i id ill im is it its just lets lot me much
        now oh one please really so sorry that thats thank thanks then there thing think this to um very way
        we well will would you"""
    )
)
# A catalog's keywords may hold any of these, but a user who says one is not asking for it.
FILLER = _COURTESY.union(
    words(
        """about again also an and another any anything are as at bad be been best better by call can choose
        close could day does eat else far feel find fine food from get give go good great hello help here hey
        hi how if in kind know let like look looking love maybe more my near nearby need new next nice no not
        number of ok okay on open or other part perfect phone place price range right see serve should side
        some something somewhere sound sounds spot sure take tell the their them they time today too town try
        type want was weather what when where which who why with yes your"""
    )
)


def nothing_but(pattern: re.Pattern[str], said: str) -> bool:
    """True of "no thank you" and a refusal, but not of "no one likes Mondays"."""
    rest, count = pattern.subn("", said)
    return count > 0 and _COURTESY.issuperset(rest.split())


def agrees(said: str) -> bool:
    return bool(_any(_PLAIN_YES).match(said)) or nothing_but(YES, said)


def verdict(text: str) -> Verdict:
    """An answer to a yes/no question. Whatever is neither is unknown."""
    said = " ".join(words(text))
    if UNSURE.search(said) or INDIFFERENT.search(said) or _HEDGE.search(said):
        return "unknown"
    if _any(_EMPHATIC).search(said):
        return "yes"
    return "no" if _NO.search(said) else "yes" if YES.search(said) else "unknown"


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
