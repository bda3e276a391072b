"""Checks links by value, with no knowledge of how opmeter finds them.

It runs the model and the runtime's optimised graph with every tensor exposed. An operator is
rightly linked if its source nodes take what it takes and give what it gives. Tensors are compared
by sums, which no change of layout alters.
"""

import numpy as np
import onnx
import onnxruntime as ort

PRODUCTS = {"Conv", "ConvInteger", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger"}


def name_of(node):
    return node.name or node.output[0]


def with_then_branch(model):
    """Moves the nodes of a top-level If's first branch into the main graph."""
    for node in list(model.graph.node):
        if node.op_type == "If":
            branch = onnx.helper.get_node_attr_value(node, "then_branch")
            model.graph.node.remove(node)
            model.graph.node.extend(branch.node)
            model.graph.initializer.extend(branch.initializer)
    return model


class Trace:
    """A graph, and the sums of every tensor that depends on its inputs."""

    def __init__(self, path, inputs):
        model = with_then_branch(onnx.load(path))
        self.nodes = list(model.graph.node)
        live = set(inputs)
        for node in self.nodes:
            if live.intersection(node.input):
                live.update(filter(None, node.output))
        names = sorted(live - set(inputs))
        del model.graph.output[:]
        model.graph.output.extend(onnx.ValueInfoProto(name=name) for name in names)
        options = ort.SessionOptions()
        options.graph_optimization_level = ort.GraphOptimizationLevel.ORT_DISABLE_ALL
        session = ort.InferenceSession(model.SerializeToString(), options)
        values = dict(zip(names, session.run(names, inputs), strict=True)) | inputs
        self.sums = {name: self._sums(value) for name, value in values.items()}

    @staticmethod
    def _sums(value):
        numbers = np.asarray(value, np.float64)
        return np.array([np.abs(numbers).sum(), np.square(numbers).sum(), numbers.size])


class Oracle:
    def __init__(self, model, inputs, folder, tolerance=1e-3):
        options = ort.SessionOptions()
        options.log_severity_level = 3
        options.optimized_model_filepath = str(folder / "optimised.onnx")
        ort.InferenceSession(model, options)
        self.source = Trace(model, inputs)
        self.executed = Trace(options.optimized_model_filepath, inputs)
        self.model, self.inputs, self.tolerance = model, inputs, tolerance
        self.producers = {name: node for node in self.source.nodes for name in node.output}
        self.ran = {node.name: node for node in self.executed.nodes}
        self.by_name = {name_of(node): node for node in self.source.nodes}
        self.renamed = {
            n.output[0]: n.input[0] for n in self.source.nodes if n.op_type == "Identity"
        }

    def products(self):
        """The convolutions and matrix products that run."""
        return [
            name_of(node)
            for node in self.source.nodes
            if node.op_type in PRODUCTS and node.output[0] in self.source.sums
        ]

    def can_check(self, operator):
        return operator in self.ran

    def confirms(self, operator, source_nodes):
        ran = self.ran[operator]
        nodes = [self.by_name[name] for name in source_nodes]
        taken = {self._original(name) for node in nodes for name in node.input}
        given = {name for node in nodes for name in node.output}
        # Sizes are left out of what is taken: the runtime folds them to constants.
        outside = {name for name in taken - given if not self._is_size(name)}
        return self._all_among(
            ran.output, self.executed, given - taken, self.source
        ) and self._all_among(outside, self.source, ran.input, self.executed)

    def _original(self, tensor):
        return self._original(self.renamed[tensor]) if tensor in self.renamed else tensor

    def _is_size(self, tensor):
        producer = self.producers.get(tensor)
        if producer is None:
            return False
        live = [name for name in producer.input if name in self.source.sums]
        return producer.op_type == "Shape" or all(map(self._is_size, live))

    def _all_among(self, names, trace, others, other_trace):
        candidates = [other_trace.sums[name] for name in others if name in other_trace.sums]
        return all(
            any(self._agree(trace.sums[name], sums) for sums in candidates)
            for name in names
            if name in trace.sums
        )

    def _agree(self, one, other):
        """A blocked layout pads the channels with 0, of which a sigmoid makes 0.5."""
        plain, padded = sorted((one, other), key=lambda sums: sums[2])
        padding = (padded[2] - plain[2]) * np.array([0.5, 0.25])
        return any(
            np.allclose(plain[:2] + more, padded[:2], self.tolerance, 0) for more in (0, padding)
        )
