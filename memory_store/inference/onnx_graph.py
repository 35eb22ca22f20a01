"""Writing an ONNX model.

The `onnx` package would add 24 MB to an install for these few messages. The numbers below are the field numbers of
https://github.com/onnx/onnx/blob/main/onnx/onnx.proto, and the tests read the result back with that package.
"""

import struct
from collections.abc import Sequence

import numpy as np
from numpy.typing import DTypeLike

FUSED = "com.microsoft"
"""The domain of ONNX Runtime's own operators."""

Attribute = int | float | list[int]

_IR_VERSION = 8
_OPERATOR_SETS = {"": 17, FUSED: 1}
_ELEMENT_TYPES = {"float32": 1, "uint8": 2, "int8": 3, "int32": 6, "int64": 7}
_FLOAT, _INT, _INTS = 1, 2, 7
_EXTERNAL = 1


class OnnxGraph:
    """Values are known by name. Each method returns the name of the value that it adds."""

    def __init__(self) -> None:
        self._nodes: list[bytes] = []
        self._constants: list[bytes] = []
        self._inputs: list[bytes] = []
        self._outputs: list[bytes] = []

    def input(self, name: str, dtype: DTypeLike, shape: Sequence[int | str]) -> str:
        """A word in `shape` names a size that may differ between runs."""
        sizes = [_field(2, size) if isinstance(size, str) else _field(1, size) for size in shape]
        self._inputs.append(_value(name, _field(1, _element_type(dtype)) + _field(2, _each(1, sizes))))
        return name

    def output(self, name: str, dtype: DTypeLike = np.float32) -> str:
        self._outputs.append(_value(name, _field(1, _element_type(dtype))))
        return name

    def constant(self, array: np.ndarray) -> str:
        """A small constant, held in the model itself."""
        return self._constant(array, _field(9, array.tobytes()))

    def external(self, array: np.ndarray, file: str = "memory", offset: int = 0) -> str:
        """A constant of this array's type and shape, which a session reads from a file or is handed in memory."""
        place = {"location": file, "offset": str(offset), "length": str(array.nbytes)}
        entries = [_field(1, key) + _field(2, value) for key, value in place.items()]
        return self._constant(array, _each(13, entries) + _field(14, _EXTERNAL))

    def add(self, operator: str, *inputs: str, domain: str = "", **attributes: Attribute) -> str:
        """An operator with one output. An optional input that is left out is given as ""."""
        output = f"value{len(self._nodes)}"
        self.node(operator, inputs, [output], domain=domain, **attributes)
        return output

    def node(
        self, operator: str, inputs: Sequence[str], outputs: Sequence[str], *, domain: str = "", **attributes: Attribute
    ) -> None:
        """An operator whose outputs the caller names."""
        settings = [_attribute(name, value) for name, value in attributes.items()]
        self._nodes.append(
            _each(1, inputs) + _each(2, outputs) + _field(4, operator) + _each(5, settings) + _field(7, domain)
        )

    def to_bytes(self) -> bytes:
        graph = _each(1, self._nodes) + _field(2, "model") + _each(5, self._constants)
        graph += _each(11, self._inputs) + _each(12, self._outputs)
        operator_sets = [_field(1, domain) + _field(2, version) for domain, version in _OPERATOR_SETS.items()]
        return _field(1, _IR_VERSION) + _field(7, graph) + _each(8, operator_sets)

    def _constant(self, array: np.ndarray, content: bytes) -> str:
        name = f"constant{len(self._constants)}"
        self._constants.append(
            _each(1, array.shape) + _field(2, _element_type(array.dtype)) + _field(8, name) + content
        )
        return name


def _element_type(dtype: DTypeLike) -> int:
    return _ELEMENT_TYPES[np.dtype(dtype).name]


def _value(name: str, tensor_type: bytes) -> bytes:
    return _field(1, name) + _field(2, _field(1, tensor_type))


def _attribute(name: str, value: Attribute) -> bytes:
    if isinstance(value, list):
        return _field(1, name) + _each(8, value) + _field(20, _INTS)
    if isinstance(value, float):
        return _field(1, name) + _field(2, value) + _field(20, _FLOAT)
    return _field(1, name) + _field(3, value) + _field(20, _INT)


def _each(number: int, values: Sequence[int | str | bytes]) -> bytes:
    return b"".join(_field(number, value) for value in values)


def _field(number: int, value: int | float | str | bytes) -> bytes:
    """One field in the wire format of Protocol Buffers: its number, how it is encoded, and its value."""
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    if isinstance(value, float):
        return _varint(number << 3 | 5) + struct.pack("<f", value)
    data = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(data)) + data


def _varint(number: int) -> bytes:
    """Seven bits to a byte, lowest first. A negative number is written as its 64-bit two's complement."""
    number %= 2**64
    encoded = bytearray()
    while number > 0x7F:
        encoded.append(number & 0x7F | 0x80)
        number >>= 7
    return bytes([*encoded, number])
