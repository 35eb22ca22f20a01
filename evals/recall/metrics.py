"""The two measures of the retrieval evals."""

import re
import string
from collections import Counter
from collections.abc import Iterable

_PUNCTUATION = str.maketrans("", "", string.punctuation)
_ARTICLES = re.compile(r"\b(a|an|the)\b")


def evidence_recall(found: Iterable[str], evidence: frozenset[str]) -> float:
    """The share of the evidence that was found."""
    return len(evidence.intersection(found)) / len(evidence)


def token_f1(answer: str, reference: str) -> float:
    """As in SQuAD: the overlap of words, without case, punctuation or articles."""
    given, wanted = _tokens(answer), _tokens(reference)
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0


def _tokens(text: str) -> Counter[str]:
    return Counter(_ARTICLES.sub(" ", text.lower().translate(_PUNCTUATION)).split())
