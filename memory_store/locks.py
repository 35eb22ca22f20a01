"""Locks by name, which exist only while someone holds or wants them."""

import threading
from collections.abc import Callable, Hashable
from typing import Generic, TypeVar
from weakref import WeakValueDictionary

Lock = TypeVar("Lock")


class NamedLocks(Generic[Lock]):
    def __init__(self, make: Callable[[], Lock]) -> None:
        self._make = make
        self._locks: WeakValueDictionary[Hashable, Lock] = WeakValueDictionary()
        self._guard = threading.Lock()

    def __getitem__(self, name: Hashable) -> Lock:
        with self._guard:
            return self._locks.setdefault(name, self._make())
