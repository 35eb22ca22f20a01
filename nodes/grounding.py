"""Check what the model proposes against the user's own words. Pure."""

from collections.abc import Sequence

from threadkeep.memory_store.languages import akin, language_of, numbers, words
from threadkeep.memory_store.records import Candidate, Kind
from threadkeep.memory_store.secrets import MASKS
from threadkeep.memory_store.sentences import is_question
from threadkeep.nodes.lines import Context, Line

# Confidence says how a fact was arrived at. A model's own estimate would say little.
VERBATIM = 0.95
RESTATED = 0.85
FROM_CONTEXT = 0.7
DOUBTFUL = 0.4
MIN_CONFIDENCE = 0.5


def ground(line: Line, kind: Kind, restated: Sequence[str], message: str, context: Context) -> list[Candidate]:
    """The line's facts: as the model restated them if that is faithful, otherwise in the line's own words."""
    language = line.language
    if restated and _is_faithful(restated, line, message, context):
        own = set(language.content(message))
        texts = [(text, RESTATED if set(language.content(text)) <= own else FROM_CONTEXT) for text in restated]
    elif context.asked and language.content(line.text) and not language.is_personal(line.text):
        texts = [(f"{_trimmed(line.text)} (asked: {context.asked})", FROM_CONTEXT)]
    else:
        texts = [(line.text, VERBATIM)]
    return [_judged(_trimmed(text), line, kind, confidence) for text, confidence in dict.fromkeys(texts)]


def _is_faithful(restated: Sequence[str], line: Line, message: str, context: Context) -> bool:
    """No content that the user did not give, and nothing dropped that would change the meaning."""
    language = line.language if line.language.classes else language_of(f"{message} {context.asked} {context.said}")
    whole = " ".join(restated)
    said, kept = language.content(line.text), language.content(whole, "always")
    allowed = {*language.content(message), *language.content(f"{context.asked} {context.said}")}
    if not kept or not all(any(akin(stem, other) for other in allowed) for stem in kept):
        return False
    if said and not set(said) & set(kept):
        return False
    negated = language.has(whole, "negation")
    if line.asks:
        # What a question states is less than all of it: "Should I move?" does not say "I should move".
        return not set(said) <= set(kept) and negated <= language.has(line.text, "negation")
    owner = language.owned(line.text)
    return (
        negated == language.has(line.text, "negation")
        and numbers(line.text) <= numbers(whole)
        and (owner is None or owner in kept)
        and (len(restated) > 1 or _in_order(kept, said))
    )


def _in_order(kept: Sequence[str], said: Sequence[str]) -> bool:
    return [stem for stem in dict.fromkeys(kept) if stem in said] == [s for s in dict.fromkeys(said) if s in kept]


def _judged(text: str, line: Line, kind: Kind, confidence: float) -> Candidate:
    language = line.language if line.language.classes else language_of(text)
    hedged = language.has(line.text, "maybe") and kind != "safety"
    standing = language.has(text, "always", "negation", "if") or language.has(line.sentence, "always")
    if hedged or (kind == "instruction" and not standing):
        confidence = DOUBTFUL
    rejected = _objection(text, line, kind)
    if not rejected and confidence < MIN_CONFIDENCE:
        rejected = "low confidence: " + ("the user is not sure of it" if hedged else "it may be meant only for now")
    return Candidate(text, line.text, kind, confidence, rejected=rejected)


def _objection(text: str, line: Line, kind: Kind) -> str | None:
    language = line.language
    if any(mask in text for mask in MASKS):
        return "it is about a secret"
    if line.quoted:
        return "the user is only quoting it"
    if (is_question(text) or (line.asks and words(text) == words(line.text))) and kind != "instruction":
        return "it is asked, not stated"
    if _is_supposition(line):
        return "it is a supposition"
    if not language.content(text):
        return "it says nothing"
    return None


def _is_supposition(line: Line) -> bool:
    """A condition about the speaker, in the unreal mood: "if I had..., I would"."""
    language, said = line.language, words(line.text)
    selves = {place.start for place in language.find(said, "self", "my")}
    about_self = any(place.stop in selves or not language.keeps_pronouns for place in language.find(said, "if"))
    about_self = about_self or any(place.stop + 1 in selves for place in language.find(said, "if"))
    return about_self and language.has(line.text, "would")


def _trimmed(text: str) -> str:
    return " ".join(text.split()).rstrip(".,;。，").lstrip("-*• ")
