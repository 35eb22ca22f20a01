"""The words of a message whose content is a list of blocks, as the providers' APIs write it."""

import re
from collections.abc import Mapping
from typing import Any

from threadkeep.memory_store.checks import shown
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.transfer.columns import label
from threadkeep.memory_store.transfer.rows import as_text

_TEXT_TYPES = ("text", "input_text", "output_text")
_TEXT_KEYS = ("text", "value", "content")
_NOT_SPEECH = re.compile("reason|think|thought|tool|summary|document|file|text-plain")
"""Types of block that may have a `text` which nobody said."""


def words_of(content: Any) -> tuple[str, str]:
    """What was said, and all the text that there is, with an empty line for each block that has none."""
    if not isinstance(content, list):
        text = as_text(content) if content is None or type(content) is int else content
        return text, text
    texts = [_text(block) for block in content]
    said = [text for block, text in zip(content, texts, strict=True) if text and _is_speech(block)]
    return "\n".join(said).strip(), "\n".join(texts).strip()


def _text(block: Any) -> str:
    if isinstance(block, str):
        return block
    if not isinstance(block, Mapping):
        raise InvalidInputError(f"{shown(block)} is not a block of content")
    kind = label(block.get("type"))
    if kind and kind not in _TEXT_TYPES:  # a picture, a tool call, a transcript of speech
        return block["text"] if isinstance(block.get("text"), str) else ""
    found = [block[key] for key in _TEXT_KEYS if key in block]
    if not found and not kind:  # Gemini and Bedrock give no block a type
        return ""
    text = next(filter(None, found), "")
    if isinstance(text, Mapping):  # OpenAI's Assistants API
        text = text.get("value")
    if not found or not isinstance(text, str):
        raise InvalidInputError("A text block has no words under `text` or `value`")
    return text


def _is_speech(block: Any) -> bool:
    return isinstance(block, str) or not (_NOT_SPEECH.search(label(block.get("type"))) or block.get("thought"))
