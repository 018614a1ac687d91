"""Tracing numpy code into an ONNX graph, so that a policy and its features are written only once."""

from typing import Any

import numpy as np
from onnx import helper, numpy_helper

OPERATORS: dict[Any, str] = {
    **{np.add: "Add", np.subtract: "Sub", np.multiply: "Mul", np.divide: "Div", np.matmul: "MatMul"},
    **{np.maximum: "Max", np.minimum: "Min", np.power: "Pow", np.negative: "Neg", np.absolute: "Abs"},
    **{np.sin: "Sin", np.cos: "Cos", np.tanh: "Tanh", np.exp: "Exp", np.log: "Log", np.sqrt: "Sqrt", np.floor: "Floor"},
    np.sign: "Sign",
}


class Graph:
    def __init__(self) -> None:
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def constant(self, array: Any, dtype: Any = np.float32) -> "Traced":
        array = np.asarray(array, dtype)
        self.constants.append(numpy_helper.from_array(array, f"constant{len(self.constants)}"))
        return Traced(self, self.constants[-1].name, array)

    def node(self, operator: str, inputs: list["Traced"], example: Any, **attributes: Any) -> "Traced":
        name = f"{operator}{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, [each.name for each in inputs], [name], **attributes))
        return Traced(self, name, np.asarray(example))


class Traced(np.lib.mixins.NDArrayOperatorsMixin):
    """A value of the graph, with an example that gives its shape and type. What it lacks raises a TypeError."""

    def __init__(self, graph: Graph, name: str, example: np.ndarray) -> None:
        self.graph, self.name, self.example = graph, name, example

    def __array__(self, *_: Any, **__: Any) -> np.ndarray:
        raise TypeError("it needs the values of an array")

    def __array_ufunc__(self, ufunc: Any, method: str, *operands: Any, **options: Any) -> Any:
        if ufunc is np.remainder:
            return operands[0] - np.floor(operands[0] / operands[1]) * operands[1]
        if ufunc not in OPERATORS or method != "__call__" or options:
            return NotImplemented
        inputs = self._traced(operands)
        return self.graph.node(OPERATORS[ufunc], inputs, ufunc(*(each.example for each in inputs)))

    def __array_function__(self, function: Any, types: Any, arguments: Any, options: Any) -> Any:
        first, axis = arguments[0], options.get("axis", 0)
        if function is np.clip and len(arguments) == 3:
            return np.minimum(np.maximum(first, arguments[1]), arguments[2])
        if len(arguments) > 1 or options.keys() != {"axis"}:
            return NotImplemented
        if function is np.argmax:
            return self.graph.node("ArgMax", [first], first.example.argmax(axis), axis=axis, keepdims=0)
        if function not in (np.stack, np.concatenate):
            return NotImplemented
        inputs = self._traced(first)
        example = function([each.example for each in inputs], axis=axis)
        if function is np.stack:
            axes = self.graph.constant([axis], np.int64)
            inputs = [self.graph.node("Unsqueeze", [each, axes], np.expand_dims(each.example, axis)) for each in inputs]
        return self.graph.node("Concat", inputs, example, axis=axis)

    def __getitem__(self, index: Any) -> "Traced":
        """Rows, as in `x[labels]`, or columns, as in `x[..., 2:5]`."""
        if isinstance(index, Traced):
            return self.graph.node("Gather", [self, index], self.example[index.example], axis=0)
        if not isinstance(index, tuple):
            return self[self.graph.constant(np.arange(len(self.example))[index], np.int64)]
        if len(index) != 2 or index[0] not in (..., slice(None)):
            raise TypeError(f"it indexes an array by {index}")
        columns = self.graph.constant(np.arange(self.example.shape[-1])[index[1]], np.int64)
        return self.graph.node("Gather", [self, columns], self.example[index], axis=-1)

    def astype(self, dtype: Any) -> "Traced":
        if np.dtype(dtype).kind != "f":
            raise TypeError(f"it converts an array to {np.dtype(dtype)}")
        return self  # the graph computes in float32 throughout

    def _traced(self, values: Any) -> list["Traced"]:
        return [each if isinstance(each, Traced) else self.graph.constant(each, self.example.dtype) for each in values]
