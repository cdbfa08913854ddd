"""One op without weights at the size of a vision or speech model's activations, as MLIR in int8 or in float."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

IMAGE, SCORES, HEADS = "1x56x56x32", "1x6x256x256", "1x6x256x64"
_NO_ACTIVATION = 'fused_activation_function = "NONE"'
_SCALE = "0.03125:-128"
_NO_ZERO_POINT = ("fully_connected", "matrix_diag", "scatter_nd")
# The results whose scale the kernel fixes.
_FIXED = {
    "softmax": "0.00390625:-128",
    "logistic": "0.00390625:-128",
    "tanh": "0.0078125",
    "l2_normalization": "0.0078125",
    "log_softmax": "0.0625:127",
}


@dataclass(frozen=True)
class Case:
    """A string is an input or a result: a shape for real values, or a shape and a type. Others are int32 constants."""

    op: str
    operands: Sequence[Any]
    results: Sequence[str] = (IMAGE,)
    options: str = ""
    variant: str = ""


def _is_real(shape: str) -> bool:
    return not re.search(r"i\d+$", shape)


def _type(shape: str, element: str) -> str:
    return f"tensor<{'x'.join(filter(None, [shape, element]))}>" if _is_real(shape) else f"tensor<{shape}>"


def _int8(shape: str, scale: str) -> str:
    return _type(shape, f"!quant.uniform<i8:f32, {scale}>")


def module(case: Case, *, in_float: bool) -> str:
    """The model reads and writes int8 either way."""
    arguments, lines, operands, types, returned = [], [], [], [], []
    scale = "0.03125" if case.op in _NO_ZERO_POINT else _SCALE
    for i, operand in enumerate(case.operands):
        name = f"%x{i}"
        if isinstance(operand, str):
            kind = _int8(operand, scale)
            arguments.append(f"{name}: {kind}")
            if in_float and _is_real(operand):
                lines.append(f'%f{i} = "tfl.dequantize"({name}) : ({kind}) -> {_type(operand, "f32")}')
                name, kind = f"%f{i}", _type(operand, "f32")
        else:
            kind = _type("x".join(map(str, np.shape(operand))), "i32")
            lines.append(f'{name} = "tfl.pseudo_const"() <{{value = dense<{operand}> : {kind}}}> : () -> {kind}')
        operands.append(name)
        types.append(kind)
    outputs = [_int8(shape, _FIXED.get(case.op, scale)) for shape in case.results]
    results = [_type(shape, "f32") for shape in case.results] if in_float else outputs
    lines.append(
        f'%y:{len(results)} = "tfl.{case.op}"({", ".join(operands)}) <{{{case.options}}}> '
        f": ({', '.join(types)}) -> ({', '.join(results)})"
    )
    for i, (result, output) in enumerate(zip(results, outputs, strict=True)):
        returned.append(f"%y#{i}" if result == output else f"%q{i}")
        if result != output:
            lines.append(f'%q{i} = "tfl.quantize"(%y#{i}) <{{qtype = {output}}}> : ({result}) -> {output}')
    head = f"func.func @main({', '.join(arguments)}) -> ({', '.join(outputs)}) {{"
    return "\n".join([head, *lines, f"return {', '.join(returned)} : {', '.join(outputs)}", "}"])


def _pool(op: str, window: int, variant: str) -> Case:
    sizes = ", ".join(f"{name} = {window} : i32" for name in ("filter_height", "filter_width", "stride_h", "stride_w"))
    result = f"1x{56 // window}x{56 // window}x32"
    return Case(op, [IMAGE], [result], f'{sizes}, padding = "VALID", {_NO_ACTIVATION}', variant)


def _reductions(op: str) -> list[Case]:
    return [
        Case(op, [IMAGE, [1, 2]], ["1x1x1x32"], "keep_dims = true", "over an image"),
        Case(op, ["1x256x384", [2]], ["1x256x1"], "keep_dims = true", "over rows"),
    ]


_UNARY = "abs elu exp gelu hard_swish log logistic relu relu6 relu_0_to_1 relu_n1_to_1 rsqrt sqrt tanh"
_COMPARISONS = "equal greater greater_equal less less_equal not_equal"
_HALVES, _PADDED, _PADDING = ["1x56x56x16"] * 2, ["1x58x58x32"], [[0, 0], [1, 1], [1, 1], [0, 0]]
_NO_CROPS = [[0, 0], [0, 0]]
_CENTRED = "align_corners = false, half_pixel_centers = true"
_DENSE = f'{_NO_ACTIVATION}, keep_num_dims = false, weights_format = "DEFAULT"'
_MASKS = ("begin", "end", "ellipsis", "new_axis", "shrink_axis")
_NO_MASKS = ", ".join([*(f"{name}_mask = 0 : i32" for name in _MASKS), "offset = false"])

CASES = [
    *(Case(op, [IMAGE]) for op in _UNARY.split()),
    *(Case(op, [IMAGE, IMAGE], options=_NO_ACTIVATION) for op in ("add", "sub", "mul", "div")),
    *(Case(op, [IMAGE, IMAGE]) for op in ("maximum", "minimum", "squared_difference")),
    *(Case(op, [IMAGE, IMAGE], [f"{IMAGE}xi1"]) for op in _COMPARISONS.split()),
    *(case for op in ("mean", "sum", "reduce_max", "reduce_min", "reduce_prod") for case in _reductions(op)),
    *(Case(op, [IMAGE, 3], ["1x56x56xi32"]) for op in ("arg_max", "arg_min")),
    *(Case(op, [f"{IMAGE}xi1", IMAGE, IMAGE]) for op in ("select", "select_v2")),
    Case("prelu", [IMAGE, "1x1x32"]),
    Case("leaky_relu", [IMAGE], options="alpha = 0.2 : f32"),
    Case("l2_normalization", ["256x384"], ["256x384"], _NO_ACTIVATION),
    Case("softmax", [SCORES], [SCORES], "beta = 1.0 : f32"),
    Case("log_softmax", [SCORES], [SCORES]),
    Case("batch_matmul", [HEADS, HEADS], [SCORES], "adj_y = true", "queries by keys"),
    Case("batch_matmul", [SCORES, HEADS], [HEADS], "adj_y = false", "scores by values"),
    Case("fully_connected", ["256x64", "256x64"], ["256x256"], _DENSE, "computed weights"),
    Case("topk_v2", ["100x1000", 5], ["100x5", "100x5xi32"]),
    Case("shape", [IMAGE], ["4xi32"]),
    Case("rank", [IMAGE], ["i32"]),
    _pool("average_pool_2d", 2, "2x2"),
    _pool("average_pool_2d", 56, "over an image"),
    _pool("max_pool_2d", 2, ""),
    Case("resize_bilinear", ["1x28x28x32", [56, 56]], options=_CENTRED),
    Case("resize_nearest_neighbor", ["1x28x28x32", [56, 56]], options=_CENTRED),
    Case("reshape", [IMAGE, [3136, 32]], ["3136x32"]),
    Case("squeeze", [IMAGE], ["56x56x32"], "squeeze_dims = [0]"),
    Case("expand_dims", ["56x56x32", 0]),
    Case("transpose", [IMAGE, [0, 3, 1, 2]], ["1x32x56x56"]),
    Case("reverse_v2", [IMAGE, [1]]),
    Case("tile", ["1x28x56x32", [1, 2, 1, 1]]),
    Case("broadcast_to", ["1x1x56x32", [1, 56, 56, 32]]),
    Case("fill", [[1, 56, 56, 32], ""]),
    Case("slice", [IMAGE, [0, 0, 0, 0], [1, 56, 56, 16]], _HALVES[:1]),
    Case("strided_slice", [IMAGE, [0, 0, 0, 0], [1, 56, 56, 32], [1, 2, 2, 1]], ["1x28x28x32"], _NO_MASKS),
    Case("split", [3, IMAGE], _HALVES, "num_splits = 2 : i32"),
    Case("split_v", [IMAGE, [16, 16], 3], _HALVES, "num_splits = 2 : i32"),
    Case("unpack", ["2x56x56x16"], ["56x56x16"] * 2, "axis = 0 : i32, num = 2 : i32"),
    Case("pack", ["56x56x16"] * 2, ["2x56x56x16"], "axis = 0 : i32, values_count = 2 : i32"),
    Case("concatenation", _HALVES, options=f"axis = 3 : i32, {_NO_ACTIVATION}"),
    Case("gather", ["256x384", "256xi32"], ["256x384"], "axis = 0 : i32"),
    Case("gather_nd", ["256x384", "256x1xi32"], ["256x384"]),
    Case("one_hot", ["256xi32", 384, "", ""], ["256x384"], "axis = -1 : i32"),
    Case("sparse_to_dense", ["256xi32", [100000], "256", ""], ["100000"]),
    Case("scatter_nd", ["256x1xi32", "256x384", [256, 384]], ["256x384"]),
    Case("dynamic_update_slice", [IMAGE, "1x1x56x32", "4xi32"]),
    Case("pad", [IMAGE, _PADDING], _PADDED),
    Case("padv2", [IMAGE, _PADDING, ""], _PADDED),
    Case("mirror_pad", [IMAGE, _PADDING], _PADDED, "mode = #tfl<mirror_pad_attr REFLECT>"),
    Case("matrix_diag", ["32x56"], ["32x56x56"]),
    Case("matrix_set_diag", ["32x56x56", "32x56"], ["32x56x56"]),
    Case("space_to_depth", [IMAGE], ["1x28x28x128"], "block_size = 2 : i32"),
    Case("depth_to_space", ["1x28x28x128"], options="block_size = 2 : i32"),
    Case("space_to_batch_nd", [IMAGE, [2, 2], _NO_CROPS], ["4x28x28x32"]),
    Case("batch_to_space_nd", ["4x28x28x32", [2, 2], _NO_CROPS]),
]
