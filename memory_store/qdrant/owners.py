"""The key under which a space's records are kept, in the field where a user's have their id."""

from threadkeep.memory_store.checks import MAX_ID_CHARS


def space_key(name: str) -> str:
    """Almost any string can be a user's id, so the key is padded until it is too long to be one."""
    return f"space:{name}:".ljust(MAX_ID_CHARS + 1, "_")


def space_named_by(owner: str) -> str | None:
    """None if the owner is a user."""
    if len(owner) <= MAX_ID_CHARS:
        return None
    return owner.removeprefix("space:").rpartition(":")[0]
