"""The functions of quantfold.h. ctypes releases the GIL around each call."""

import ctypes
from ctypes import POINTER, c_char_p, c_double, c_float, c_int, c_int32, c_int64, c_void_p
from pathlib import Path
from typing import Any

WRONG_USAGE, STOPPED = 2, 130
WarningCallback = ctypes.CFUNCTYPE(None, c_void_p, c_char_p)
ProgressCallback = ctypes.CFUNCTYPE(None, c_void_p, c_char_p, c_int64, c_int64)


class Output(ctypes.Structure):
    _fields_ = (
        ("sample", c_int64),
        ("signature", c_char_p),
        ("name", c_char_p),
        ("is_integer", c_int32),
        ("rank", c_int32),
        ("shape", POINTER(c_int64)),
        ("values", POINTER(c_float)),
    )


MetricCallback = ctypes.CFUNCTYPE(c_double, c_void_p, POINTER(Output), c_int64)

_library = ctypes.CDLL(str(Path(__file__).with_name("libquantfold.so")))


def _declare(name: str, result: Any, *parameters: Any) -> Any:
    return ctypes.CFUNCTYPE(result, *parameters)((f"quantfold_{name}", _library))


version = _declare("version", c_char_p)
job_create = _declare("job_create", c_void_p, c_char_p)
job_destroy = _declare("job_destroy", None, c_void_p)
job_set = _declare("job_set", c_int, c_void_p, c_char_p, c_char_p)
job_on_warning = _declare("job_on_warning", None, c_void_p, WarningCallback, c_void_p)
job_on_progress = _declare("job_on_progress", None, c_void_p, ProgressCallback, c_void_p)
job_set_metric = _declare("job_set_metric", c_int, c_void_p, MetricCallback, c_void_p, c_double)
job_run = _declare("job_run", c_int, c_void_p)
job_stop = _declare("job_stop", None, c_void_p)
job_error = _declare("job_error", c_char_p, c_void_p)
job_summary = _declare("job_summary", c_char_p, c_void_p)
job_json = _declare("job_json", c_char_p, c_void_p)
