"""Telling what a question needs: its best match, a whole set, what a request calls for, or nothing of the past."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from threadkeep.memory_store.embedding.embedder import Embedder
from threadkeep.memory_store.embedding.similarity import can_read
from threadkeep.memory_store.search.question import Question

Need = Literal["tasks", "plans", "total", "amount", "history", "advice", "match"]
"""An `amount` is one figure or a total, which only the statements on its subject can tell."""

Contrast = tuple[tuple[str, str], ...]
"""Pairs of questions that differ in one way. The mean difference between their vectors points that way, and so does the
vector of any question like the first ones, even in a language that has no word lists.
"""

PAST: Contrast = (
    ("Where did I work before?", "Where do I work?"),
    ("What was it previously?", "What is it now?"),
    ("What did I use to like?", "What do I like?"),
    ("What was my old number?", "What is my number?"),
)
OWN: Contrast = (
    ("What is my cat called?", "What is a young cat called?"),
    ("Where do I work?", "Where do bees work?"),
    ("When is my train?", "When was the first train?"),
    ("What did I buy?", "What can money buy?"),
    ("Who is my doctor?", "Who can be a doctor?"),
    ("Which colour did we choose?", "Which colour is the sky?"),
)
ADVICE: Contrast = (
    ("Which film would you recommend?", "Which film did I see?"),
    ("What should I cook?", "What did I cook?"),
    ("Suggest a place to go.", "Where is that place?"),
    ("Any ideas for a present?", "What was the present?"),
    ("What are some good shoes for me?", "What are shoes made of?"),
)
COURTESY: Contrast = (
    ("Hello, how are you?", "How is the project going?"),
    ("Good afternoon.", "The meeting this afternoon"),
    ("Enjoy the rest of your day!", "Plans for the evening?"),
    ("Have a lovely time!", "A lovely place to stay"),
    ("Sleep well.", "Trouble with sleep"),
    ("Take care, see you soon.", "Who takes care of the garden?"),
    ("Thank you very much!", "How much is the rent?"),
    ("Best wishes!", "Best place for the holidays?"),
)
LEAST_LEAN = 0.48
"""A question must lie this far along a contrast, where its second questions lie at 0 and its first at 1."""
SMALL_TALK_WORDS, COURTESY_WORDS = 2, 4
"""The most topic words that each may have. In a language with no word lists, every word is one."""
NEAR_A_COURTESY, PLAINLY_A_COURTESY = 0.65, 0.78


def need_of(question: Question, vector: list[float], embedder: Embedder) -> Need:
    is_own = question.is_about_own_matters
    if is_own and question.has("asks_tasks"):
        return "tasks"
    if question.has("asks_advice", "asks_how") and not question.looks_back:
        return "advice"
    if is_own and question.has("asks_plans") and not question.has("asks_when"):
        return "plans"
    if question.has("asks_history", "asks_writing") and not question.has("asks_amount", "asks_total", "limit"):
        return "history"
    if is_own:
        # "Am I within my budget?" needs every expense, and "What is my budget?" does not.
        if question.has("asks_total") or (question.has("limit") and not question.has("asks_which", "asks_writing")):
            return "total"
        if question.has("asks_amount"):
            return "total" if question.period or question.has("asks_history") else "amount"
    if question.has("asks_history", "asks_writing", "asks_all"):
        return "history"
    return "advice" if not is_own and leans(vector, ADVICE, embedder) else "match"


def may_need_anything(question: Question) -> bool:
    """A question such as "What do I have to do?" has no subject, and still asks for something."""
    return question.has_subject or question.has("asks_tasks", "asks_plans", "asks_total")


def is_general(question: Question, vector: list[float], embedder: Embedder) -> bool:
    """Whether anyone might ask it, with no past in common: "Why is the sky blue?", "How do I boil an egg?"."""
    if question.is_about_own_matters:
        return False
    return question.language.keeps_pronouns or question.has("asks_how") or not leans(vector, OWN, embedder)


def is_small_talk(question: Question, vector: list[float], embedder: Embedder) -> bool:
    """True of "Thanks, see you later", "Safe travels!" and "Are you a robot?"."""
    if question.is_about_own_matters or question.has("talk", "last_time") or len(question.topic) > COURTESY_WORDS:
        return False
    said, language = " ".join(question.texts), question.language
    greets, addresses = language.has(said, "greetings"), language.has(said, "you")
    likeness = _likeness_to_a_courtesy(vector, embedder) if can_read(embedder, said) else 0.0
    if greets and not addresses and question.topic and said.endswith(("?", "？")):
        return likeness >= PLAINLY_A_COURTESY  # the greeting may only open a question: "Thanks! And the invoice?"
    if (greets or addresses) and len(question.topic) <= SMALL_TALK_WORDS and not question.has("asks_advice"):
        return True
    # Each test alone is too wide: "Morning routine" is near a greeting, and "A good book" leans that way.
    return likeness >= NEAR_A_COURTESY and leans(vector, COURTESY, embedder)


def _likeness_to_a_courtesy(vector: list[float], embedder: Embedder) -> float:
    courtesies = embedder.examples(tuple(courtesy for courtesy, _ in COURTESY), as_queries=True)
    return embedder.closeness(float((courtesies @ _unit(vector)).max()), between_statements=True)


def asks_what_used_to_be(question: Question, vector: list[float], embedder: Embedder) -> bool:
    return question.has("asks_before") or leans(vector, PAST, embedder)


def leans(vector: list[float], contrast: Contrast, embedder: Embedder) -> bool:
    examples = embedder.examples(tuple(text for pair in contrast for text in pair), as_queries=True)
    first, second = examples[::2].mean(axis=0), examples[1::2].mean(axis=0)
    direction = first - second
    return bool((_unit(vector) - second) @ direction > LEAST_LEAN * (direction @ direction))


def _unit(vector: list[float]) -> NDArray[np.float64]:
    return np.array(vector) / max(float(np.linalg.norm(vector)), 1e-9)
