"""Reading a model's weights. The `safetensors` package cannot give bfloat16 to NumPy."""

import json
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

_STORED_AS = {"F32": np.float32, "F16": np.float16, "BF16": np.uint16}


class Weights:
    """A safetensors file, mapped, so that only what is read takes memory, and only while this object lives."""

    def __init__(self, file: Path) -> None:
        data = np.asarray(np.memmap(file, np.uint8, mode="r"))
        header_end = 8 + int.from_bytes(data[:8].tobytes(), "little")
        self._header, self._data = json.loads(data[8:header_end].tobytes()), data[header_end:]

    def __contains__(self, name: str) -> bool:
        return name in self._header

    def shape(self, name: str) -> list[int]:
        return self._header[name]["shape"]

    def read(self, name: str, rows: np.ndarray | slice = slice(None)) -> NDArray[np.float32]:
        entry = self._header[name]
        start, end = entry["data_offsets"]
        values = self._data[start:end].view(_STORED_AS[entry["dtype"]]).reshape(entry["shape"])[rows]
        if entry["dtype"] == "BF16":  # NumPy has no such type. It is the upper half of a float32.
            return np.left_shift(values, 16, dtype=np.uint32).view(np.float32)
        return values.astype(np.float32)
