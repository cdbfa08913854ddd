"""Puts a model or IR through the LiteRT converter's own `tfl` dialect. It runs in the converter's environment.

usage: converter.py SOURCE TEXT [SOURCE TEXT...]     Each .tflite or .mlir is verified, and printed in generic form.
"""

import sys
from pathlib import Path

from litert_converter.mlir import ir
from litert_converter.mlir._mlir_libs import converter_api_ext, model_utils_ext


def reprinted(source):
    with ir.Context() as context:
        converter_api_ext.prepare_mlir_context(context)
        content = source.read_bytes()
        is_model = source.suffix == ".tflite"
        module = model_utils_ext.flatbuffer_to_mlir(content, context) if is_model else ir.Module.parse(content.decode())
        module.operation.verify()
        return module.operation.get_asm(print_generic_op_form=True)


paths = list(map(Path, sys.argv[1:]))
for source, text in zip(paths[::2], paths[1::2], strict=True):
    text.write_text(reprinted(source))
