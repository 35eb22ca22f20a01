"""Counting tokens without a tokenizer, which would need a download and would suit only one model.

The estimate errs high. It is checked against SmolLM2's small vocabulary; larger ones need fewer tokens.
"""

import json
import re
from collections.abc import Callable, Sequence

from langchain_core.messages import BaseMessage

CountTokens = Callable[[str], int]

PER_MESSAGE = 6
"""The role and the markers around a message."""
PER_ATTACHMENT = 1_000
"""An image or a file, whose true cost only the provider knows."""

_ATTACHMENTS = (
    "image", "image_url", "input_image", "audio", "input_audio", "video", "media", "file", "input_file", "document",
)  # fmt: skip

# Vocabularies hold long pieces of English words, but only scraps of anything else.
_ENGLISH = re.compile(r"\b(?:the|and|that|with|you|for|this|have|are|my|what|I)\b")
_ENGLISH_PIECE = re.compile(r" ?[A-Z]?[a-z]{1,4}| {2,8}|.", re.DOTALL)
_OTHER_PIECE = re.compile(r" [a-z]{1,3}| ?[A-Z]?[a-z]{1,2}| {2,8}|.", re.DOTALL)
_WIDE = re.compile("[\u0800-\uffff]")
_ASTRAL = re.compile("[\U00010000-\U0010ffff]")


def estimate_tokens(text: str) -> int:
    pieces = sum(
        len((_ENGLISH_PIECE if _ENGLISH.search(line) else _OTHER_PIECE).findall(line))
        for line in text.splitlines(keepends=True)
    )
    return pieces if text.isascii() else pieces + len(_WIDE.findall(text)) * 3 // 2 + 3 * len(_ASTRAL.findall(text)) + 1


def count_messages(messages: Sequence[BaseMessage], count: CountTokens) -> int:
    return sum(_count_message(message, count) for message in messages)


def clip(text: str, tokens: int, count: CountTokens) -> str:
    """The start of the text, saying so if there was more."""
    if len(text) <= tokens * 20 and count(text) <= tokens:
        return text
    length = min(len(text), tokens * 4)
    while length and (found := count(text[:length])) > tokens:
        length = min(length - 1, length * tokens // found)
    return f"{text[:length]}… [cut]"


def _count_message(message: BaseMessage, count: CountTokens) -> int:
    total = PER_MESSAGE + count(str(message.text)) + count(message.name or "")
    total += count(getattr(message, "tool_call_id", ""))
    for call in getattr(message, "tool_calls", ()):
        total += count(json.dumps(call, ensure_ascii=False, default=str))
    for block in [] if isinstance(message.content, str) else message.content:
        if isinstance(block, dict) and block.get("type") not in ("text", "tool_use", "tool_call"):
            attached = block.get("type") in _ATTACHMENTS
            total += PER_ATTACHMENT if attached else count(json.dumps(block, ensure_ascii=False, default=str))
    return total
