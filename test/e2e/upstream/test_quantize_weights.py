"""qf-quantize-weights on linalg and TOSA, compiled and run by IREE."""

import numpy as np
import pytest

from support import compiled, iree_runner, litert

LINALG = """
func.func @main(%x: tensor<1x6x6x8xf32>) -> tensor<16x24xf32> {{
  %zero = arith.constant 0.0 : f32
  %filter = arith.constant dense_resource<filter> : tensor<3x3x8x64xf32>
  %dense = arith.constant dense<"0x{dense}"> : tensor<24x64xf32>
  %0 = tensor.empty() : tensor<1x4x4x64xf32>
  %1 = linalg.fill ins(%zero : f32) outs(%0 : tensor<1x4x4x64xf32>) -> tensor<1x4x4x64xf32>
  %2 = linalg.conv_2d_nhwc_hwcf ins(%x, %filter : tensor<1x6x6x8xf32>, tensor<3x3x8x64xf32>)
                                outs(%1 : tensor<1x4x4x64xf32>) -> tensor<1x4x4x64xf32>
  %3 = tensor.collapse_shape %2 [[0, 1, 2], [3]] : tensor<1x4x4x64xf32> into tensor<16x64xf32>
  %4 = tensor.empty() : tensor<64x24xf32>
  %5 = linalg.transpose ins(%dense : tensor<24x64xf32>) outs(%4 : tensor<64x24xf32>) permutation = [1, 0]
  %6 = tensor.empty() : tensor<16x24xf32>
  %7 = linalg.fill ins(%zero : f32) outs(%6 : tensor<16x24xf32>) -> tensor<16x24xf32>
  %8 = linalg.matmul ins(%3, %5 : tensor<16x64xf32>, tensor<64x24xf32>)
                     outs(%7 : tensor<16x24xf32>) -> tensor<16x24xf32>
  return %8 : tensor<16x24xf32>
}}
{{-# dialect_resources: {{builtin: {{filter: "0x04000000{hwcf}"}}}} #-}}
"""
TOSA = """
func.func @main(%x: tensor<1x6x6x8xf32>) -> tensor<1x16x24xf32> {{
  %zero = "tosa.const"() {{values = dense<0.0> : tensor<1xf32>}} : () -> tensor<1xf32>
  %filter = "tosa.const"() {{values = dense<"0x{fhwc}"> : tensor<64x3x3x8xf32>}} : () -> tensor<64x3x3x8xf32>
  %dense = "tosa.const"() {{values = dense<"0x{dense}"> : tensor<1x24x64xf32>}} : () -> tensor<1x24x64xf32>
  %shape = tosa.const_shape {{values = dense<[1, 16, 64]> : tensor<3xindex>}} : () -> !tosa.shape<3>
  %0 = tosa.conv2d %x, %filter, %zero, %zero, %zero
      {{acc_type = f32, pad = array<i64: 0, 0, 0, 0>, stride = array<i64: 1, 1>, dilation = array<i64: 1, 1>}}
      : (tensor<1x6x6x8xf32>, tensor<64x3x3x8xf32>, tensor<1xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x4x4x64xf32>
  %1 = tosa.reshape %0, %shape : (tensor<1x4x4x64xf32>, !tosa.shape<3>) -> tensor<1x16x64xf32>
  %2 = tosa.transpose %dense {{perms = array<i32: 0, 2, 1>}} : (tensor<1x24x64xf32>) -> tensor<1x64x24xf32>
  %3 = tosa.matmul %1, %2, %zero, %zero
      : (tensor<1x16x64xf32>, tensor<1x64x24xf32>, tensor<1xf32>, tensor<1xf32>) -> tensor<1x16x24xf32>
  return %3 : tensor<1x16x24xf32>
}}
"""


@pytest.mark.parametrize("template", [LINALG, TOSA], ids=["linalg", "tosa"])
def test_each_output_channel_is_within_quantization_error(quantfold_opt, template):
    rng = np.random.default_rng(0)
    x = rng.normal(0, 1, (1, 6, 6, 8)).astype(np.float32)
    fhwc = rng.normal(0, 1, (64, 3, 3, 8)).astype(np.float32)
    dense = (rng.normal(0, 1, (24, 64)) * np.geomspace(1e-3, 1, 24)[:, None]).astype(np.float32)
    arrays = {"fhwc": fhwc, "hwcf": fhwc.transpose(1, 2, 3, 0), "dense": dense}
    ir = template.format(**{name: array.tobytes().hex() for name, array in arrays.items()})
    # TOSA's own syntax differs between our MLIR and IREE's.
    quantized = quantfold_opt("-qf-quantize-weights", "--mlir-print-op-generic", input=ir).stdout
    assert len(quantized) < 0.5 * len(ir)

    windows = np.lib.stride_tricks.sliding_window_view(x[0], (3, 3), axis=(0, 1))
    expected = np.einsum("yxchw,fhwc->yxf", windows, fhwc).reshape(16, 64) @ dense.T
    actual = iree_runner.build(quantized).run("main", [x])[0].reshape(16, 24)
    assert 32 < min(litert.sqnr(expected[:, i], actual[:, i]) for i in range(24)) < 60


WINDOW = "{strides = dense<2> : tensor<2xi64>, dilations = dense<[1, 2]> : tensor<2xi64>}"
# The op, the shapes of its operands and result, and which operand is the weight.
NAMED = [
    ("matmul", (3, 5), (5, 4), (3, 4), 0),
    ("matvec", (3, 5), (5,), (3,), 0),
    ("vecmat", (5,), (5, 4), (4,), 1),
    ("batch_matmul", (2, 3, 5), (2, 5, 4), (2, 3, 4), 1),
    ("batch_reduce_matmul", (2, 3, 5), (2, 5, 4), (3, 4), 1),
    ("conv_1d_ncw_fcw", (2, 3, 6), (4, 3, 2), (2, 4, 5), 1),
    ("conv_2d_nchw_fchw", (2, 3, 5, 5), (4, 3, 1, 1), (2, 4, 5, 5), 1),
    (f"conv_2d_nchw_fchw {WINDOW}", (1, 3, 7, 9), (4, 3, 3, 2), (1, 4, 3, 4), 1),
    (f"conv_2d_nhwc_fhwc {WINDOW}", (1, 7, 9, 3), (4, 3, 2, 3), (1, 3, 4, 4), 1),
    ("conv_2d_ngchw_gfchw", (1, 2, 3, 4, 5), (2, 4, 3, 2, 3), (1, 2, 4, 3, 3), 1),
    ("depthwise_conv_2d_nchw_chw", (1, 3, 4, 5), (3, 2, 3), (1, 3, 3, 3), 1),
    ("depthwise_conv_2d_nhwc_hwcm", (1, 4, 5, 3), (2, 3, 3, 2), (1, 3, 3, 3, 2), 1),
]


def named_function(number, rng):
    op, *shapes, weight = NAMED[number]
    types = [f"tensor<{'x'.join(map(str, shape))}xf32>" for shape in shapes]
    values = rng.normal(0, 1, shapes[weight]).astype(np.float32)
    return f"""
    func.func @f{number}(%v{1 - weight}: {types[1 - weight]}, %initial: {types[2]}) -> {types[2]} {{
      %v{weight} = arith.constant dense<"0x{values.tobytes().hex()}"> : {types[weight]}
      %y = linalg.{op} ins(%v0, %v1 : {types[0]}, {types[1]}) outs(%initial : {types[2]}) -> {types[2]}
      return %y : {types[2]}
    }}"""


def test_each_kind_of_op_reads_the_integers_and_keeps_its_result(quantfold_opt, llvm_bin, tmp_path_factory):
    rng = np.random.default_rng(0)
    ir = "".join(named_function(number, rng) for number in range(len(NAMED)))
    quantized = quantfold_opt("-qf-quantize-weights=min-elements-for-weights=1", input=ir).stdout
    assert [op for op, *_ in NAMED if f"linalg.{op.split()[0]} " in quantized] == []
    modules = [compiled.build(llvm_bin, text, tmp_path_factory.mktemp("library")) for text in (ir, quantized)]
    for number, (op, *shapes, weight) in enumerate(NAMED):
        inputs = [rng.normal(0, 1, shapes[i]).astype(np.float32) for i in (1 - weight, 2)]
        expected, actual = (module.run(f"f{number}", [x.copy() for x in inputs])[0] for module in modules)
        assert 38 < litert.sqnr(expected, actual) < 70, op
