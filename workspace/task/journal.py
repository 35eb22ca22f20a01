"""Which files a step has changed. It is kept on disk, since a step that a crash cuts short starts afresh."""

import json
from collections.abc import Iterable
from dataclasses import dataclass

from threadkeep.memory_store.errors import NotFoundError
from threadkeep.memory_store.qdrant.payloads import derived_id
from threadkeep.workspace.repo.folder import Folder


@dataclass(frozen=True)
class Journal:
    folder: Folder
    path: str

    def about_to_change(self, names: Iterable[str]) -> None:
        digests = {name: self._digest(name) for name in names}
        self.folder.write(self.path, json.dumps(digests | self._before()))

    def changed(self) -> list[str]:
        return sorted(name for name, before in self._before().items() if self._digest(name) != before)

    def _before(self) -> dict[str, str | None]:
        """The digest that each file had before the step first touched it."""
        try:
            return json.loads(self.folder.read(self.path))
        except NotFoundError:
            return {}

    def _digest(self, name: str) -> str | None:
        try:
            return derived_id(self.folder.read(name))
        except NotFoundError:
            return None
