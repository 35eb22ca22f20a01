"""What to recall for a request: the tastes that bear on it, and what is known of anyone whom it is for."""

from dataclasses import replace

import numpy as np
import regex

from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.search.question import Question, plain_text, roots_of, share_of
from threadkeep.memory_store.search.requests import Request
from threadkeep.memory_store.search.statements import R, Source, Statement
from threadkeep.memory_store.text.languages import ANY_LANGUAGE

FACT_DEPTH, MESSAGE_DEPTH, PERSON_DEPTH = 30, 120, 20
LEAST_FOR_PREFERENCE, LEAST_FOR_FACT, LEAST_FOR_MESSAGE = 0.1, 0.2, 0.2
"""The closeness to the request that each must reach."""
LEAST_FOR_BEST_MESSAGE, LEAST_FOR_HOW_TO = 0.35, 0.5
"""No message is recalled unless one is this close. Tastes matter less to how a thing is done than to what is chosen."""
MAX_ABOUT_PEOPLE = 12
WORDS_WEIGHT = 1.0
"""What having every word of the request adds, in standard deviations of the scores."""

_NAME = regex.compile(r"(?<=[\p{L},] )\p{Lu}\p{Ll}+")
_NAME_CHARS = 24
"""A person's name stands this near the word for them: "my sister is called Anna"."""


def facts(source: Source[Fact], question: Question, request: Request) -> list[Fact]:
    """Best first. The score is the cosine to the request."""
    question = question.without("asks_advice", "liking")
    read = source.read(FACT_DEPTH, vectors=[request.vector], keywords=[question.topic])
    fitting = []
    for statement, closeness in _ranked(read, question, request):
        if closeness >= (LEAST_FOR_PREFERENCE if statement.record.kind == "preference" else LEAST_FOR_FACT):
            cosine = request.cosine(statement.vector)
            fitting.append(replace(statement.record, score=cosine, signals={"meaning": cosine}))
    return fitting


def messages(source: Source[Message], question: Question, request: Request) -> list[Message]:
    """The user's messages that state a taste, best first."""
    question = question.without("asks_advice", "liking")
    read = source.read(MESSAGE_DEPTH, vectors=[request.vector, request.vector_of_tastes])
    tastes = _ranked([statement for statement in read if statement.states_own("taste")], question, request)
    least = LEAST_FOR_BEST_MESSAGE if question.has("asks_advice") and not question.has("asks_how") else LEAST_FOR_HOW_TO
    if not any(closeness >= least for _, closeness in tastes):
        return []
    return [statement.record for statement, closeness in tastes if closeness >= LEAST_FOR_MESSAGE]


def about_people(source: Source[R], question: Question) -> list[R]:
    """What mentions the people in the question, by the word for them or by their name."""
    said = ANY_LANGUAGE.read(question.plain)
    relations: list[str] = ["".join(said[place.start : place.stop]) for place in ANY_LANGUAGE.find(said, "people")]
    names: list[str] = [] if question.has("asks_how") else _NAME.findall(" ".join(question.texts))
    found = _mentioning(source, [*relations, *names])
    linked = [name for statement in found for word in relations for name in _names_near(word, statement.text)]
    return [statement.record for statement in (found + _mentioning(source, linked))[:MAX_ABOUT_PEOPLE]]


def _mentioning(source: Source[R], words: list[str]) -> list[Statement[R]]:
    if not (wanted := plain_text(" ".join(words)).split()):
        return []
    read = source.read(PERSON_DEPTH, keywords=[wanted])
    return [statement for statement in read if share_of(roots_of(wanted), " ".join(statement.claims))]


def _names_near(word: str, text: str) -> list[str]:
    at = text.casefold().find(word)
    return [name[0] for name in _NAME.finditer(text) if 0 <= at < name.start() <= at + len(word) + _NAME_CHARS][:1]


def _ranked(read: list[Statement[R]], question: Question, request: Request) -> list[tuple[Statement[R], float]]:
    if not read:
        return []
    vectors = np.array([statement.vector for statement in read])
    scores, closeness = vectors @ request.vector, request.closeness(vectors)
    roots = roots_of(question.topic)
    words = np.array([share_of(roots, statement.text) for statement in read])
    scores = scores + WORDS_WEIGHT * scores.std() * words
    return [(read[row], float(max(closeness[row], words[row]))) for row in np.argsort(-scores)]
