"""ONNX Runtime, imported so that it sends nothing. Its official builds otherwise report their use to Microsoft."""

import os

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # it is read once, as the library starts

import onnxruntime

__all__ = ["onnxruntime"]
