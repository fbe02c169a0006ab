"""Keeps small talk from stating facts about a place, which a language model could only invent.

A sentence is kept only if it is a courtesy, a feeling of the speaker's or a question to the user, and has no
word by which it could point at a place. All else is dropped, so text that is not English never passes.
"""

import re

from betimes.policies.smalltalk.corpus import sentences, words

VENUE = re.compile(
    r"(?:place|spot|venue|restaurant|caf[eé]|bar|pub|club|shop|store|museum|hotel|room|table|seat|menu|dish"
    r"|price|cost|dollar|euro|pound|cent|discount|fee|ticket|card|cash|reservation|booking|address|street"
    r"|avenue|road|block|corner|mile|meter|metre|phone|number|toilet|restroom|terrace|patio|waiter|chef"
    r"|review|rating|star|special|option|hour|minute)(?:s|es|'s)?"
    r"|open\w*|clos(?:e|es|ed|ing)|serv(?:e|es|ed|ing|ice)|sells?|offers?|locat\w+|near\w*|far|cheap\w*"
    r"|expensive|free|parking|wifi|staff|wheelchair|accessible|available|allowed|reserve|pay|deliver\w*"
    r"|crowded|downtown|north|south|east|west|cent(?:re|er)"
)
POINTER = re.compile(
    r"(?:the|this|these|those|it|its|they|them|their|there|here|we|our|us|he|she)(?:'\w+)?"
    r"|no|not|(?!don't)\w+n't|recommend\w*|suggest\w*|visit|try|afraid|because|but|since|which"
    r"|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|\w+teen|twenty|thirty|forty|fifty|hundred"
)
# A verb of the third person would open a second clause: "I'm glad luigi's has ramen."
PREDICATE = frozenset({"is", "are", "was", "were", "has", "does", "makes", "takes", "stays", "will", "can"})
CLAUSE = re.compile(r"\bthat (?!you)\w|\b[Ii]\b.*,")

DEGREE = r"(?:(?:so|really|very|just|also|quite|too|pretty|always) )*"
PRAISE = (
    r"(?:good|great|nice|fun|lovely|wonderful|interesting|exciting|amazing|fantastic|awesome|cool|tough|hard"
    r"|terrible|awful|bad|sad|rough|frustrating|stressful|exhausting|tiring|funny|sweet|kind)"
)
INTERJECTION = r"(?:oh|ah|well|wow|hmm|hi|hey|hello|really|congratulations|thanks|thank you|sorry)"
LEAD = rf"(?:{INTERJECTION}(?: there)? |(?:and|so) )*"
COURTESY = re.compile(
    rf"{LEAD}(?:{INTERJECTION}(?: there)?|good (?:luck|morning|afternoon|evening|night|for you)"
    r"|me too|i see"
    rf"|you're welcome|my pleasure|take care|thank you very much|what a (?:shame|pity)"
    rf"|(?:that )?sounds {DEGREE}(?:like (?:a lot of )?)?{PRAISE}|that's (?:too bad|a shame|a pity)"
    rf"|(?:how|that must be) {DEGREE}{PRAISE}"
    rf"|that's {DEGREE}(?:great|wonderful|interesting|exciting|terrible)"
    rf"|(?:that sounds like |that's |what |have )an? {DEGREE}{PRAISE} (?:idea|day|time|plan|story|question)"
    rf"|what(?:'s| is) (?:the matter|wrong|up)|what happened|why(?: not)?|how come"
    r"|how(?:'s| is| was) it(?: going)?)"
)
FEELING = re.compile(
    rf"{LEAD}(?:i {DEGREE}(?:don't )?(?:love|like|enjoy|prefer|hate|miss|hope|wish|feel|understand|agree)"
    rf"|i(?:'m| am) {DEGREE}(?:doing )?(?:glad|happy|sorry|fine|well|good|great|excited|curious|tired)"
    rf"|i'd {DEGREE}love to|(?:nice|good|glad) to (?:meet|see|hear))\b"
)
QUESTION = re.compile(
    rf"{LEAD}(?:(?:what|how|why|where|when|who)(?:'s)?\b.*\byour?\b"
    r"|(?:do|did|are|were|have|can|could)(?:n't)? you (?!know|hear|aware|reali[sz]e|notice|see|want))"
)
YES_OR_NO = re.compile(
    r"(?:(?:and|but|so) )?(?:is|are|was|do|does|can|could|may|will|should)(?:n't)? (?!you)"
)


def asks_about_a_place(turn: str) -> bool:
    """Even "I hope so" would answer such a question, so small talk leaves it alone.

    Any yes-or-no question counts unless it is about the assistant: "Can I bring my dog?"
    """
    said = words(turn)
    if any(YES_OR_NO.match(" ".join(words(clause))) for clause in re.split(r"[.,;?!]", turn)):
        return True
    asks = "?" in turn or not {"are", "do", "can", "what", "what's", "when", "where", "how"}.isdisjoint(
        said[:1]
    )
    return asks and any(VENUE.fullmatch(word) or word in {"they", "their", "there"} for word in said)


def _is_harmless(sentence: str) -> bool:
    if not re.fullmatch(r"[A-Za-z][A-Za-z', ]*[.?!]+", sentence):
        return False
    said = words(sentence)
    plain = " ".join(said)
    if COURTESY.fullmatch(plain):
        return True
    names_something = re.search(r"(?<=\s)(?!I\b)[A-Z]", sentence)
    if names_something or any(VENUE.fullmatch(word) or POINTER.fullmatch(word) for word in said):
        return False
    if sentence.endswith("?"):
        return bool(QUESTION.match(plain))
    return bool(FEELING.match(plain)) and PREDICATE.isdisjoint(said) and not CLAUSE.search(sentence)


def restrain(reply: str) -> str:
    """The reply's harmless and finished sentences, each once. There may be none."""
    return " ".join(dict.fromkeys(filter(_is_harmless, sentences(reply.replace("\u2019", "'")))))
