import os
import subprocess
import sys

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from threadkeep.memory_store.inference.onnx_graph import OnnxGraph


def test_the_onnx_package_reads_what_was_written():
    """Threadkeep writes ONNX files itself."""
    graph, weights = OnnxGraph(), np.arange(600, dtype=np.float32).reshape(300, 2)
    product = graph.add("MatMul", graph.input("rows", np.float32, ["count", 300]), graph.constant(weights))
    bent = graph.add("LeakyRelu", product, alpha=0.25)
    graph.node("ReduceMax", [bent], [graph.output("largest")], axes=[-1], keepdims=0)
    graph.external(np.zeros((2, 3), np.int8), "weights.bin", 2**33)

    read = onnx.load_from_string(graph.to_bytes()).graph
    attributes = [{a.name: helper.get_attribute_value(a) for a in node.attribute} for node in read.node]
    assert [node.op_type for node in read.node] == ["MatMul", "LeakyRelu", "ReduceMax"]
    assert attributes == [{}, {"alpha": 0.25}, {"axes": [-1], "keepdims": 0}]
    assert [size.dim_param or size.dim_value for size in read.input[0].type.tensor_type.shape.dim] == ["count", 300]
    held, external = read.initializer
    assert np.array_equal(numpy_helper.to_array(held), weights)
    assert (external.data_type, external.dims) == (onnx.TensorProto.INT8, [2, 3])
    assert [entry.value for entry in external.external_data] == ["weights.bin", "8589934592", "6"]


@pytest.mark.slow
def test_onnx_runtime_keeps_no_telemetry(tmp_path):
    """With it on, the runtime writes a device id and a queue of events into the user's cache folder."""
    code = """
import numpy as np
from threadkeep.memory_store.inference.onnx_graph import OnnxGraph
import onnxruntime
graph = OnnxGraph()
graph.output(graph.add("Abs", graph.input("numbers", np.float32, [1])))
onnxruntime.InferenceSession(graph.to_bytes())
"""
    env = {"HOME": str(tmp_path), "PATH": os.environ["PATH"]}  # it also stays quiet where CI is set
    subprocess.run([sys.executable, "-P", "-c", code], env=env, check=True)
    assert list(tmp_path.iterdir()) == []
