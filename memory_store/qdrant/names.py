"""What a store's collections are called."""

import re

from threadkeep.memory_store.errors import InvalidInputError
from threadkeep.memory_store.qdrant.collection import Collection

DEFAULT_COLLECTION = "long_term_memory"
_DOCUMENTS, _STAGING = "documents", "reindexing"


def checked_collection_name(name: str) -> str:
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,199}", name):
        raise InvalidInputError(
            "A collection's name is up to 200 letters, digits, '_', '-' and '.', and begins with a letter or a digit."
        )
    if name == _DOCUMENTS or name.endswith((f"_{_DOCUMENTS}", f"_{_STAGING}")):
        raise InvalidInputError(f"The name {name!r} could be that of another store's documents or working copy.")
    return name


def documents_of(memory: Collection) -> Collection:
    """`<name>_documents`. The default store's is plain `documents`, unless that belongs to another application."""
    named = memory.sibling(f"{memory.name}_{_DOCUMENTS}")
    if memory.name != DEFAULT_COLLECTION or named.is_ours():
        return named
    plain = memory.sibling(_DOCUMENTS)
    return named if plain.is_someone_elses() else plain


def staging_of(collection: Collection) -> Collection:
    """Where the collection is copied to while it is embedded again."""
    return collection.sibling(f"{collection.name}_{_STAGING}")
