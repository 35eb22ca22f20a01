"""What a search's `filter` and a listing's `prefix` and `suffix` match, as in LangGraph's `InMemoryStore`."""

import operator
from collections.abc import Mapping
from typing import Any

from langgraph.store.base import MatchCondition

from threadkeep.memory_store.adapters.items import Namespace
from threadkeep.memory_store.checks import MAX_METADATA_DEPTH, shown
from threadkeep.memory_store.errors import InvalidInputError

_EQUALITIES = {"$eq": operator.eq, "$ne": operator.ne}
_ORDERINGS = {"$gt": operator.gt, "$gte": operator.ge, "$lt": operator.lt, "$lte": operator.le}


def check_filter(wanted: Any) -> None:
    """Before any item is read, so that a wrong filter is refused even where nothing is stored."""
    if not isinstance(wanted, Mapping):
        raise InvalidInputError(f"A filter must be a dict, not {type(wanted).__name__}.")
    for condition in wanted.values():
        _check_condition(condition, depth=1)


def passes(value: Mapping[str, Any], wanted: Mapping[str, Any]) -> bool:
    return all(_meets(value.get(name), condition) for name, condition in wanted.items())


def fits(namespace: Namespace, condition: MatchCondition) -> bool:
    path = condition.path
    if len(namespace) < len(path):
        return False
    labels = namespace[: len(path)] if condition.match_type == "prefix" else namespace[len(namespace) - len(path) :]
    return all(wanted in ("*", label) for label, wanted in zip(labels, path, strict=True))


def _check_condition(condition: Any, depth: int) -> None:
    if depth > MAX_METADATA_DEPTH:
        raise InvalidInputError(f"The filter is nested more than {MAX_METADATA_DEPTH} levels deep.")
    if _has_operators(condition):
        if unknown := [name for name in condition if name not in _EQUALITIES | _ORDERINGS]:
            known = ", ".join(_EQUALITIES | _ORDERINGS)
            raise InvalidInputError(f"A filter has no operator {shown(unknown[0])}; there are {known}.")
    elif isinstance(condition, Mapping | list | tuple):
        for part in condition.values() if isinstance(condition, Mapping) else condition:
            _check_condition(part, depth + 1)


def _has_operators(condition: Any) -> bool:
    return isinstance(condition, Mapping) and any(str(name).startswith("$") for name in condition)


def _meets(found: Any, condition: Any) -> bool:
    if _has_operators(condition):
        return all(_compares(found, name, operand) for name, operand in condition.items())
    if isinstance(condition, Mapping):
        return isinstance(found, dict) and passes(found, condition)
    if isinstance(condition, list | tuple):
        return isinstance(found, list) and len(found) == len(condition) and all(map(_meets, found, condition))
    return found == condition


def _compares(found: Any, name: str, operand: Any) -> bool:
    """Where `InMemoryStore` raises, two texts (such as ISO dates) are compared as text, and the rest does not match."""
    if name in _EQUALITIES:
        return _EQUALITIES[name](found, operand)
    try:
        return _ORDERINGS[name](float(found), float(operand))
    except (TypeError, ValueError, OverflowError):
        return isinstance(found, str) and isinstance(operand, str) and _ORDERINGS[name](found, operand)
