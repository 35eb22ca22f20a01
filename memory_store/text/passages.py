"""Cuts a long text into passages that the embedder reads whole."""

import math
import re
from collections.abc import Iterator

PASSAGE_BYTES = 480
"""About the default model's 128 tokens. UTF-8 bytes follow tokens across scripts far better than characters do."""
MAX_PASSAGES = 64
"""Bounds the time that one pasted log can take. Past it, passages widen: keywords still cover every word."""
WHOLE_MESSAGE_CHARS = 600
"""In a search result, a longer message also has an excerpt."""

Bounds = tuple[int, int]
"""Where a passage starts and ends in its text."""

_SENTENCE_END = re.compile(r"\n\s*|(?<=[.!?…])\s+|(?<=[。！？])")


def passages(text: str) -> list[Bounds]:
    """Passages that cover the text in order, ending between sentences where they can."""
    spans: list[Bounds] = []
    start = size = 0
    for left, right in _pieces(text):
        length = len(text[left:right].encode())
        if size and size + length > PASSAGE_BYTES:
            spans.append((start, left))
            start, size = left, 0
        size += length
    spans.append((start, len(text)))
    step = math.ceil(len(spans) / MAX_PASSAGES)
    return [(spans[i][0], spans[i : i + step][-1][1]) for i in range(0, len(spans), step)]


def _pieces(text: str) -> Iterator[Bounds]:
    """Sentences, and parts of those that are longer than a passage."""
    start = 0
    for end in [*(match.end() for match in _SENTENCE_END.finditer(text)), len(text)]:
        while start < end:
            head = text[start : min(end, start + PASSAGE_BYTES)].encode()[:PASSAGE_BYTES].decode(errors="ignore")
            cut = start + (len(head) if start + len(head) == end else head.rfind(" ") + 1 or len(head))
            yield start, cut
            start = cut
