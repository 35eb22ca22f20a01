"""The format of a replay case."""

import re
from datetime import date, datetime
from pathlib import Path
from typing import Annotated, Any, Self, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, StringConstraints, model_validator

from threadkeep.evals.replay.yaml_file import Unquoted, read_models
from threadkeep.memory_store.checks import checked_time
from threadkeep.memory_store.errors import InvalidInputError

SUITES = Path(__file__).parent / "suites"
STARTER = SUITES / "starter.yaml"
DEFAULT_REPLY = "Noted."
CHECKS = ("current", "absent", "past", "gone", "kept", "sees", "max_facts", "happened")

T = TypeVar("T")


def _listed(value: Any) -> Any:
    """A single value stands for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise ValueError("expected text; put it in quotes if it holds a colon or a bracket")
    return value


def _pattern(value: Any) -> re.Pattern[str]:
    text = _text(value).rstrip("\n")
    if not text.strip():
        raise ValueError("an empty pattern would match everything")
    if text != text.strip():
        raise ValueError(rf"{text!r} starts or ends with a space; remove it, or write \s if it is meant")
    if "\b" in text:
        raise ValueError(r"in double quotes \b is a backspace; put the pattern in single quotes")
    if isinstance(value, Unquoted) and (text[0] in "“„‘" or text[-1] in "”“"):
        raise ValueError(f"{text} is in curly quotes, which YAML takes as part of it; use straight ones")
    try:
        return re.compile(text, re.IGNORECASE)
    except (re.error, OverflowError) as error:
        raise ValueError(f"{text!r} is not a regular expression: {error}") from None


def _count(value: Any) -> int:
    if not (match := re.fullmatch(r"(\d{1,9})(?:\.0)?", _text(value).strip())):
        raise ValueError(f"max_facts must be a whole number, not {value!r}")
    return int(match[1])


def _time(value: Any) -> datetime:
    text = _text(value).strip()
    try:
        return checked_time(text)
    except InvalidInputError:
        raise ValueError(f"{text!r} is not a date such as 2025-03-10 or 2025-03-10T14:00") from None


Several = Annotated[tuple[T, ...], BeforeValidator(_listed)]
Text = Annotated[str, BeforeValidator(_text)]
Pattern = Annotated[re.Pattern[str], BeforeValidator(_pattern)]
Time = Annotated[datetime, BeforeValidator(_time)]


class Conversation(BaseModel):
    """One thread."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    user: Several[Text] = Field(min_length=1)
    reply: Several[Text] = (DEFAULT_REPLY,)
    """One reply to all turns, or one for each."""
    at: Time | None = None

    @property
    def replies(self) -> tuple[str, ...]:
        """The reply to each turn."""
        return self.reply * len(self.user) if len(self.reply) == 1 else self.reply

    @model_validator(mode="after")
    def _each_turn_has_a_reply(self) -> Self:
        if len(self.replies) != len(self.user):
            raise ValueError(
                f"'reply' has {len(self.reply)} entries and 'user' {len(self.user)}; give one, or one each"
            )
        return self


class Case(BaseModel):
    """What a new user says, and what must be remembered afterwards. docs/replay.md explains each key."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    id: Annotated[str, StringConstraints(strip_whitespace=True), BeforeValidator(_text)]
    stored: Several[Text] = ()
    conversations: Several[Conversation] = Field(min_length=1)
    ask: Text | None = None
    asked_at: Time | None = None
    current: Several[Pattern] = ()
    absent: Several[Pattern] = ()
    past: Several[Pattern] = ()
    gone: Several[Pattern] = ()
    kept: Several[Pattern] = ()
    sees: Several[Pattern] = ()
    max_facts: Annotated[int, BeforeValidator(_count)] | None = None
    happened: Annotated[date, BeforeValidator(lambda value: _time(value).date())] | None = None

    @model_validator(mode="after")
    def _can_be_played_and_checked(self) -> Self:
        if all(getattr(self, check) in (None, ()) for check in CHECKS):
            raise ValueError(f"the case checks nothing; give it one of {', '.join(CHECKS)}")
        if (self.sees or self.asked_at) and not self.ask:
            raise ValueError("'sees' and 'asked_at' need a message in 'ask'")
        if not all(fact.strip() for fact in self.stored):
            raise ValueError("a fact in 'stored' is empty")
        return self


def read_cases(path: str | Path) -> list[Case]:
    """Read a YAML or JSON file of cases. Anything that could be misread is refused, with its line."""
    cases: dict[str, Case] = {}
    for line, case in read_models(path, Case, nested={"conversations": Conversation}):
        if case.id in cases:
            raise InvalidInputError(f"{path}, line {line}: a second case has the id {case.id!r}.")
        cases[case.id] = case
    if not cases:
        raise InvalidInputError(f"{path} holds no cases.")
    return list(cases.values())
