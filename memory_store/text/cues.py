"""What nodes/assemble_prompt.py asks of the word lists."""

from threadkeep.memory_store.text.languages import ANY_LANGUAGE, WordClass


def plain(text: str) -> str:
    return text


def has(cue: WordClass, text: str) -> bool:
    return ANY_LANGUAGE.has(text, cue)
