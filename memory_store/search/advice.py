"""What to recall for a request: the tastes that bear on it, and what is known of anyone whom it is for."""

from dataclasses import replace
from math import inf
from typing import Generic, NamedTuple

import numpy as np
import regex

from threadkeep.memory_store.records import Fact, Message
from threadkeep.memory_store.search.question import Question, plain_text, roots_of, share_of
from threadkeep.memory_store.search.requests import Request
from threadkeep.memory_store.search.statements import R, Source, Statement, is_ones_own
from threadkeep.memory_store.text.languages import ANY_LANGUAGE

FACT_DEPTH, MESSAGE_DEPTH, PERSON_DEPTH = 30, 120, 20
LEAST_FOR_PREFERENCE, LEAST_FOR_FACT, LEAST_FOR_MESSAGE = 0.1, 0.2, 0.2
"""The closeness to the request that each must reach."""
LEAST_FOR_OTHER_CHOICE, LEAST_FOR_HOW_TO = 0.35, 0.5
LEADING_TASTES = 3
"""This many of the best messages need only be as close as a preference."""
PLAINLY_CALLED_FOR, REMARK_WORDS = 0.3, 20
MAX_ABOUT_PEOPLE = 12
WORDS_WEIGHT = 1.0
"""What having every word of the request adds, in standard deviations of the scores."""

_NAME = regex.compile(r"(?<=[\p{L},] )\p{Lu}\p{Ll}+")
_NAME_CHARS = 24
"""A person's name stands this near the word for them: "my sister is called Anna"."""


class _Fit(NamedTuple, Generic[R]):
    statement: Statement[R]
    closeness: float
    called_for: float


def facts(source: Source[Fact], question: Question, request: Request) -> list[Fact]:
    """Best first. The score is the cosine to the request."""
    question = question.without("asks_advice", "liking")
    read = source.read(FACT_DEPTH, vectors=[request.vector], keywords=[question.topic])
    fitting = []
    for statement, closeness, _ in _ranked(read, question, request):
        if closeness >= (LEAST_FOR_PREFERENCE if statement.record.kind == "preference" else LEAST_FOR_FACT):
            cosine = request.cosine(statement.vector)
            fitting.append(replace(statement.record, score=cosine, signals={"meaning": cosine}))
    return fitting


def messages(source: Source[Message], question: Question, request: Request) -> list[Message]:
    """The user's messages that state a taste, best first."""
    question = question.without("asks_advice", "liking")
    read = source.read(MESSAGE_DEPTH, vectors=[request.vector, request.vector_of_tastes])
    tastes = [fit for fit in _ranked(read, question, request) if _states_a_taste(fit)]
    if not any(fit.closeness >= _least_for_best(question, request) for fit in tastes):
        return []
    leading = [fit for fit in tastes[:LEADING_TASTES] if fit.closeness >= LEAST_FOR_PREFERENCE]
    others = [fit for fit in tastes[LEADING_TASTES:] if fit.closeness >= LEAST_FOR_MESSAGE]
    return [fit.statement.record for fit in leading + others]


def _least_for_best(question: Question, request: Request) -> float:
    """How close one message must be before any is recalled. Tastes matter more to a choice than to a method."""
    if question.has("asks_how"):
        return LEAST_FOR_HOW_TO
    if request.is_of_known_kind:
        return LEAST_FOR_PREFERENCE
    return LEAST_FOR_OTHER_CHOICE if question.has("asks_advice") else inf


def _states_a_taste(fit: _Fit[Message]) -> bool:
    """With no word of liking, a short remark on oneself must be plainly what is called for: "I have a bad back"."""
    statement = fit.statement
    if fit.called_for < PLAINLY_CALLED_FOR or len(statement.words) > REMARK_WORDS:
        return statement.states_own("taste")
    return any(map(is_ones_own, statement.claims)) and not statement.saying("task", "paying")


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


def _ranked(read: list[Statement[R]], question: Question, request: Request) -> list[_Fit[R]]:
    if not read:
        return []
    vectors = np.array([statement.vector for statement in read])
    scores, closeness, called_for = vectors @ request.vector, request.closeness(vectors), request.calls_for(vectors)
    roots = roots_of(question.topic)
    words = np.array([share_of(roots, statement.text) for statement in read])
    scores = scores + WORDS_WEIGHT * scores.std() * words
    closeness = np.max([closeness, called_for, words], axis=0)
    return [_Fit(read[row], float(closeness[row]), float(called_for[row])) for row in np.argsort(-scores)]
