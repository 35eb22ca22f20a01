"""Read a file of replay cases. Anything that could be misread is refused, with its line."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from difflib import get_close_matches
from pathlib import Path

import yaml

from threadkeep.memory_store.checks import checked_time
from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.transfer.files import read_text

SUITES = Path(__file__).parent / "suites"
STARTER = SUITES / "starter.yaml"
DEFAULT_REPLY = "Noted."

_PATTERN_CHECKS = ("current", "absent", "past", "gone")
_CHECKS = (*_PATTERN_CHECKS, "max_facts", "happened")
_NULL, _MERGE = "tag:yaml.org,2002:null", "tag:yaml.org,2002:merge"
_HINTS = {r"'\t'": "indent with spaces, not tabs", "'`'": "remove the Markdown fence"}

Patterns = tuple[re.Pattern[str], ...]


@dataclass(frozen=True)
class Conversation:
    """One thread."""

    user: tuple[str, ...]
    reply: str = DEFAULT_REPLY
    at: datetime | None = None


@dataclass(frozen=True)
class Case:
    """What a new user says, and what must be remembered afterwards."""

    id: str
    conversations: tuple[Conversation, ...]
    current: Patterns = ()
    absent: Patterns = ()
    past: Patterns = ()
    gone: Patterns = ()
    max_facts: int | None = None
    happened: date | None = None


class _BadNodeError(Exception):
    def __init__(self, node: yaml.Node, problem: str) -> None:
        super().__init__(f"line {node.start_mark.line + 1}: {problem}")


def read_cases(path: str | Path) -> list[Case]:
    """Values are read as typed: YAML's own guesses would turn `no` into False and `0134` into 92."""
    text = unicodedata.normalize("NFC", read_text(path)).replace("\xa0", " ")
    cases: dict[str, Case] = {}
    try:
        for document in yaml.compose_all(text, yaml.SafeLoader):
            for node in _items(document):
                if (case := _case(node)).id in cases:
                    raise _BadNodeError(node, f"a second case has the id {case.id!r}")
                cases[case.id] = case
    except _BadNodeError as error:
        raise InvalidInputError(f"{path}, {error}.") from None
    except yaml.MarkedYAMLError as error:
        raise InvalidInputError(f"{path}, {_syntax_problem(error)}.") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise InvalidInputError(f"{path}, line {line}: YAML forbids the character U+{error.character:04X}.") from None
    except RecursionError:
        raise InvalidInputError(f"{path} is nested too deeply to be a list of cases.") from None
    if not cases:
        raise InvalidInputError(f"{path} holds no cases.")
    return list(cases.values())


def _syntax_problem(error: yaml.MarkedYAMLError) -> str:
    line = error.problem_mark.line + 1
    begun = f" ({error.context}, begun on line {error.context_mark.line + 1})" if error.context_mark else ""
    hint = next((f"; {advice}" for sign, advice in _HINTS.items() if sign in str(error.problem)), "")
    return f"line {line}: not valid YAML: {error.problem}{begun}{hint}"


def _case(node: yaml.Node) -> Case:
    fields = _fields(node, "case", required=("id", "conversations"), optional=_CHECKS)
    if not any(_items(fields[check]) for check in _CHECKS if check in fields):
        raise _BadNodeError(node, f"the case checks nothing; give it one of {', '.join(_CHECKS)}")
    patterns = {name: tuple(map(_pattern, _items(fields[name]))) for name in _PATTERN_CHECKS if name in fields}
    return Case(
        id=_text(fields["id"]).strip(),
        conversations=tuple(map(_conversation, _items(fields["conversations"]))),
        max_facts=_count(fields["max_facts"]) if "max_facts" in fields else None,
        happened=_time(fields["happened"]).date() if "happened" in fields else None,
        **patterns,
    )


def _conversation(node: yaml.Node) -> Conversation:
    fields = _fields(node, "conversation", required=("user",), optional=("reply", "at"))
    return Conversation(
        user=tuple(map(_text, _items(fields["user"]))),
        reply=_text(fields["reply"]) if "reply" in fields else DEFAULT_REPLY,
        at=_time(fields["at"]) if "at" in fields else None,
    )


def _fields(node: yaml.Node, what: str, required: Sequence[str], optional: Sequence[str]) -> dict[str, yaml.Node]:
    known = [*required, *optional]
    if not isinstance(node, yaml.MappingNode):
        raise _BadNodeError(node, f"expected a {what}, with the keys {' and '.join(required)}")
    inherited: dict[str, yaml.Node] = {}
    own: dict[str, yaml.Node] = {}
    for key, value in node.value:
        if key.tag == _MERGE:
            for base in _items(value):
                inherited = _fields(base, what, (), known) | inherited
        elif (name := _text(key).strip()) in own:
            raise _BadNodeError(key, f"{name!r} is given twice")
        elif name in known:
            own[name] = value
        else:
            close = get_close_matches(name.lower(), known, n=1)
            hint = f"did you mean {close[0]!r}" if close else f"the keys are {', '.join(known)}"
            raise _BadNodeError(key, f"a {what} has no key {name!r} ({hint})")
    fields = {name: value for name, value in (inherited | own).items() if value.tag != _NULL}
    for name in required:
        if name not in fields or not _items(fields[name]):
            raise _BadNodeError(node, f"the {what} needs {name!r}")
    return fields


def _items(node: yaml.Node) -> list[yaml.Node]:
    """A single value stands for a list of one."""
    return [] if node.tag == _NULL else node.value if isinstance(node, yaml.SequenceNode) else [node]


def _text(node: yaml.Node) -> str:
    if not isinstance(node, yaml.ScalarNode):
        raise _BadNodeError(node, "expected text; put it in quotes if it holds a colon or a bracket")
    # JSON writes an emoji as two escapes, which YAML leaves apart.
    return unicodedata.normalize("NFC", node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _pattern(node: yaml.Node) -> re.Pattern[str]:
    text = _text(node).rstrip("\n")
    if not text.strip():
        raise _BadNodeError(node, "an empty pattern would match everything")
    if text != text.strip():
        raise _BadNodeError(node, rf"{text!r} starts or ends with a space; remove it, or write \s if it is meant")
    if "\b" in text:
        raise _BadNodeError(node, r"in double quotes \b is a backspace; put the pattern in single quotes")
    if not node.style and (text[0] in "“„‘" or text[-1] in "”“"):
        raise _BadNodeError(node, f"{text} is in curly quotes, which YAML takes as part of it; use straight ones")
    try:
        return re.compile(text, re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise _BadNodeError(node, f"{text!r} is not a regular expression: {error}") from None


def _count(node: yaml.Node) -> int:
    if not (match := re.fullmatch(r"(\d{1,9})(?:\.0)?", text := _text(node).strip())):
        raise _BadNodeError(node, f"max_facts must be a whole number, not {text!r}")
    return int(match[1])


def _time(node: yaml.Node) -> datetime:
    try:
        return checked_time(_text(node).strip())
    except InvalidInputError:
        raise _BadNodeError(node, f"{node.value!r} is not a date such as 2025-03-10 or 2025-03-10T14:00") from None
