"""The word lists of cues.yaml, as patterns."""

import re
from functools import cache
from importlib.resources import files
from typing import Literal

import yaml

from threadkeep.memory_store.text.keywords import fold, is_unspaced, words

Cue = Literal[
    "talk", "grammar", "last_time", "formerly", "when", "answers", "past", "refers_back", "liking", "dated",
    "first_person", "lasting",
]  # fmt: skip


def plain(text: str) -> str:
    """The text as cues are matched against it: folded words, each between spaces."""
    return f" {' '.join(words(text))} "


def has(cue: Cue, plain_text: str) -> bool:
    return bool(_pattern(cue, plain_text.isascii()).search(plain_text))


def opens_with(cue: Cue, plain_text: str) -> bool:
    return bool(_pattern(cue, plain_text.isascii()).match(plain_text))


def count(cue: Cue, plain_text: str) -> int:
    return len(_pattern(cue, plain_text.isascii()).findall(plain_text))


def without(cue: Cue, plain_text: str) -> str:
    return _pattern(cue, plain_text.isascii()).sub(" ", plain_text)


@cache
def _pattern(cue: Cue, ascii_only: bool) -> re.Pattern[str]:
    """The pattern for ASCII text is much faster, since every match of it starts at a space."""
    entries = sorted((fold(entry.strip()) for entry in _lists()[cue].split(",")), key=len, reverse=True)
    entries = [entry for entry in entries if entry.isascii() or not ascii_only]
    spaced = "|".join(entry.replace("*", r"\w*") for entry in entries if not is_unspaced(entry))
    return re.compile("|".join([f" (?:{spaced})(?= )", *filter(is_unspaced, entries)]))


@cache
def _lists() -> dict[str, str]:
    return yaml.safe_load(files(__package__).joinpath("cues.yaml").read_text("utf-8"))
