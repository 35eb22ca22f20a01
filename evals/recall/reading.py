"""Reading a data set's files, with errors that say where the fault is."""

import json
from collections.abc import Collection, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, TypeVar

from dateutil import parser
from pydantic import BaseModel, ConfigDict, TypeAdapter, ValidationError

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.transfer.files import read_text

T = TypeVar("T")


class Row(BaseModel):
    model_config = ConfigDict(coerce_numbers_to_str=True)


def read_date(value: object, where: str) -> datetime:
    """Refuses a date that is incomplete or ambiguous: parsed with two different defaults, it gives two results."""
    text = str(value).strip()
    try:
        one = parser.parse(text, default=datetime(2000, 1, 1))
        other = parser.parse(text, default=datetime(2004, 3, 2), dayfirst=not text[:4].isdigit())
        if one == other:
            return one if one.tzinfo else one.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        pass
    raise InvalidInputError(f"{where}: {value!r} is not a clear date; write it as 2023-05-08 or 8 May 2023.")


def read_json(path: Path) -> Any:
    try:
        return json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InvalidInputError(f"{path}, line {error.lineno}: not JSON ({error.msg}).") from None
    except RecursionError:
        raise InvalidInputError(f"{path} is nested too deeply.") from None


def checked(shape: type[T], data: Any, where: str) -> T:
    try:
        return TypeAdapter(shape).validate_python(data)
    except ValidationError as error:
        first = error.errors()[0]
        raise InvalidInputError(
            f"{where}, at {'.'.join(map(str, first['loc'])) or 'the top'}: {first['msg']}."
        ) from None


def chosen(names: Sequence[str], wanted: Collection[str], what: str) -> list[str]:
    """The wanted names in their own order, or all of them if none is wanted."""
    if unknown := set(wanted).difference(names):
        raise InvalidInputError(f"There is no {what} {min(unknown)!r}; choose from {', '.join(names)}.")
    return [name for name in names if not wanted or name in wanted]
