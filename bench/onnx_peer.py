"""ONNX Runtime as a peer: builds an int8 BERT classifier of a given shape, and times it.

usage: onnx_peer.py build|time WORK.json MODEL.onnx    (WORK.json comes from `temario bench --export`)

The graph is written with the fused operators that ONNX Runtime's own BERT optimizer produces, so the
peer's speed does not hang on an exporter's patterns. Speed does not depend on the weights, which are random.
"""

import json
import os
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import TensorProto, helper, numpy_helper
from onnxruntime.quantization import QuantType, quantize_dynamic

FUSED = "com.microsoft"
TRIAL_TEXTS = 1500


class Graph:
    def __init__(self) -> None:
        self.nodes: list[onnx.NodeProto] = []
        self.weights: list[TensorProto] = []
        self.random = np.random.default_rng(0)

    def weight(self, *shape: int, centre: float = 0.0) -> str:
        values = self.random.standard_normal(shape, dtype=np.float32) * 0.02 + centre
        self.weights.append(numpy_helper.from_array(values, f"weight{len(self.weights)}"))
        return str(self.weights[-1].name)

    def add(self, operator: str, *inputs: str, domain: str = "", **attributes: int | list[int]) -> str:
        node = helper.make_node(operator, inputs, [f"value{len(self.nodes)}"], f"node{len(self.nodes)}", domain=domain)
        node.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
        self.nodes.append(node)
        return str(node.output[0])

    def add_norm(self, value: str, residual: str, width: int) -> str:
        scale, shift, bias = self.weight(width, centre=1), self.weight(width), self.weight(width)
        return self.add("SkipLayerNormalization", value, residual, scale, shift, bias, domain=FUSED)


def build(network: dict[str, int], path: Path) -> None:
    graph, width, inner = Graph(), network["width"], network["intermediate"]
    words = graph.add("Gather", graph.weight(network["vocabulary"], width), "ids")
    hidden = graph.add_norm(words, graph.add("Gather", graph.weight(network["positions"], width), "positions"), width)
    for _ in range(network["layers"]):
        qkv = graph.weight(width, 3 * width), graph.weight(3 * width)
        attended = graph.add("Attention", hidden, *qkv, "lengths", domain=FUSED, num_heads=network["heads"])
        hidden = graph.add_norm(graph.add("MatMul", attended, graph.weight(width, width)), hidden, width)
        expanded = graph.add("MatMul", hidden, graph.weight(width, inner))
        expanded = graph.add("BiasGelu", expanded, graph.weight(inner), domain=FUSED)
        hidden = graph.add_norm(graph.add("MatMul", expanded, graph.weight(inner, width)), hidden, width)
    pooled = [graph.add(reduction, hidden, axes=[1], keepdims=0) for reduction in ("ReduceMean", "ReduceMax")]
    logits = graph.add("MatMul", graph.add("Concat", *pooled, axis=1), graph.weight(2 * width, network["subjects"]))
    shapes = {"ids": ["texts", "tokens"], "positions": ["texts", "tokens"], "lengths": ["texts"]}
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, shape) for name, shape in shapes.items()]
    output = helper.make_tensor_value_info(graph.add("Sigmoid", logits), TensorProto.FLOAT, ["texts", "subjects"])
    opsets = [helper.make_opsetid("", 17), helper.make_opsetid(FUSED, 1)]
    body = helper.make_graph(graph.nodes, "bert", inputs, [output], graph.weights)
    model = helper.make_model(body, opset_imports=opsets, ir_version=9)
    quantize_dynamic(model, path, weight_type=QuantType.QInt8, extra_options={"DefaultTensorType": TensorProto.FLOAT})


def texts_per_second(path: Path, sequences: list[list[int]], batch_size: int, threads_per_batch: int) -> float:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads_per_batch
    session = onnxruntime.InferenceSession(path, options)
    sequences = sorted(sequences, key=len)
    feeds = []
    for start in range(0, len(sequences), batch_size):
        batch = sequences[start : start + batch_size]
        ids = np.array([sequence + [0] * (len(batch[-1]) - len(sequence)) for sequence in batch], np.int32)
        positions = np.tile(np.arange(ids.shape[1], dtype=np.int32), (len(batch), 1))
        feeds.append({"ids": ids, "positions": positions, "lengths": np.array(list(map(len, batch)), np.int32)})
    started = time.perf_counter()
    with ThreadPoolExecutor(cores() // threads_per_batch) as pool:
        answered = sum(pool.map(lambda feed: len(session.run(None, feed)[0]), feeds))
    return answered / (time.perf_counter() - started)


def cores() -> int:
    return len(os.sched_getaffinity(0))


def time_best(sequences: list[list[int]], path: Path) -> None:
    """Times the texts in whichever arrangement of batches and threads suits this machine best."""
    arrangements = [(batch_size, threads) for batch_size in (1, 8, 32) for threads in {1, cores()}]
    best = max(arrangements, key=lambda arrangement: texts_per_second(path, sequences[:TRIAL_TEXTS], *arrangement))
    print(json.dumps({"classified_per_second": texts_per_second(path, sequences, *best), "arrangement": best}))


if __name__ == "__main__":
    work, model_path = json.loads(Path(sys.argv[2]).read_text()), Path(sys.argv[3])
    if sys.argv[1] == "build":
        build(work["network"], model_path)
    else:
        time_best([sequence for batch in work["batches"] for sequence in batch], model_path)
