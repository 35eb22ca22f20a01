"""What the starter model needs of the library that runs it."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

Chat = list[dict[str, str]]
Logits = NDArray[np.float32]


class Runtime(Protocol):
    end_token: int | None
    special_tokens: Sequence[str]

    def encode(self, chat: Chat) -> list[int]:
        """The prompt for the assistant's next message."""

    def decode(self, tokens: list[int]) -> str: ...

    def reader(self) -> Callable[[list[int]], Logits]:
        """A function for one reply. It reads tokens after those of its earlier calls, and scores the next one."""
