"""The word lists of cues.yaml, as patterns."""

from functools import cache
from importlib.resources import files
from typing import Literal

import re
import yaml

from threadkeep.memory_store.keywords import is_unspaced, words

Cue = Literal["talk", "last_time", "formerly", "when", "answers", "refers_back", "liking", "dated", "lasting"]


def plain(text: str) -> str:
    """The text as cues are matched against it: folded words, each between spaces."""
    return f" {' '.join(words(text))} "


def has(cue: Cue, plain_text: str) -> bool:
    return bool(_pattern(cue).search(plain_text))


def without(cue: Cue, plain_text: str) -> str:
    return _pattern(cue).sub(" ", plain_text)


@cache
def _pattern(cue: Cue) -> re.Pattern[str]:
    entries = sorted((entry.strip() for entry in _lists()[cue].split(",")), key=len, reverse=True)
    spaced = [
        " ".join(words(part)[0] + (r"\w*" if part.endswith("*") else "") for part in entry.split())
        for entry in entries
        if not is_unspaced(entry)
    ]
    return re.compile("|".join([f" (?:{'|'.join(spaced)})(?= )", *filter(is_unspaced, entries)]))


@cache
def _lists() -> dict[str, str]:
    return yaml.safe_load(files(__package__).joinpath("cues.yaml").read_text("utf-8"))
