"""A conversation in which a message was edited or a reply regenerated is a tree. Only one branch is imported."""

from collections.abc import Mapping

from threadkeep.memory_store.checks import shown
from threadkeep.memory_store.errors import InvalidInputError


def branch_to(last: str, parents: Mapping[str, str]) -> list[str]:
    """The ids from the root down to `last`. The root is a message whose parent is not there."""
    if last not in parents:
        raise InvalidInputError(f"The conversation's current message, {shown(last)}, is missing")
    branch = [last]
    while (parent := parents[branch[-1]]) in parents:
        branch.append(parent)
        if len(branch) > len(parents):
            raise InvalidInputError("The conversation's messages are each other's parents")
    return branch[::-1]
