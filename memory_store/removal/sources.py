"""Find the words with which a message stated a fact that was learned from it."""

from collections.abc import Callable, Sequence

from threadkeep.memory_store.records import BLANK, Fact, Message
from threadkeep.memory_store.removal.reading import Reading
from threadkeep.memory_store.removal.statements import Statement
from threadkeep.memory_store.text.languages import placed_words, words
from threadkeep.memory_store.text.sentences import Span, all_clauses, is_question, sentences

Similarities = Callable[[str, Sequence[str]], list[float]]
"""The closeness of one text with each of several others."""

SAME_STATEMENT = 0.7
"""The least closeness at which two sentences may say the same in other words."""


def reworded_clauses(fact: Fact, source: Message, similarities: Similarities) -> list[Span]:
    """The clauses of a source that state the fact in words other than its own. None if it is there in its own."""
    statement = Statement(fact.text)
    readings = (Reading(sentence, statement.language) for sentence in sentences(source.text))
    if any(match.whole for reading in readings for match in statement.matches(reading, "user")):
        return []
    if quote := _place_of(fact.quote, source.text):
        clauses = [Span(quote.start + clause.start, clause.text) for clause in all_clauses(quote.text)]
        return _covering(statement, clauses) or _nearest(fact, clauses, similarities, at_least=-1)
    # The fact was said again here, and only its first wording is on record.
    clauses = [clause for clause in all_clauses(source.text) if BLANK not in clause.text]
    clauses = [clause for clause in clauses if not is_question(clause.text)] or clauses
    # In a message that is already blanked in part, the clause may be gone.
    return _nearest(fact, clauses, similarities, at_least=SAME_STATEMENT if source.blanked else -1)


def _place_of(quote: str, text: str) -> Span | None:
    """Where the quote's words stand in the text, whatever the spacing and the case."""
    wanted, (said, places) = words(quote), placed_words(text)
    for start in range(len(said) - len(wanted) + 1) if wanted else ():
        if said[start] == wanted[0] and said[start : start + len(wanted)] == wanted:
            begin, end = places[start][0], places[start + len(wanted) - 1][1]
            stops = len(text[end:]) - len(text[end:].lstrip(".!?。！？"))
            return Span(begin, text[begin : end + stops])
    return None


def _covering(statement: Statement, clauses: Sequence[Span]) -> list[Span]:
    """The fewest clauses that cover every word of the statement found in the text. A tie goes to the shorter."""
    content = {clause: Reading(clause, statement.language).stems.values() for clause in clauses}
    shared = {clause: {statement.stem_like(stem) for stem in stems} for clause, stems in content.items()}
    missing, chosen = set(statement.stems), []
    while any(stems & missing for stems in shared.values()):
        best = max(clauses, key=lambda clause: (len(shared[clause] & missing), -len(content[clause])))
        chosen.append(best)
        missing -= shared[best]
    return chosen


def _nearest(fact: Fact, clauses: Sequence[Span], similarities: Similarities, at_least: float) -> list[Span]:
    scores = similarities(fact.text, [clause.text for clause in clauses]) if clauses else []
    return [clauses[scores.index(max(scores))]] if scores and max(scores) >= at_least else []
