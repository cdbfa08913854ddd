"""Post-training quantization of .tflite models: the `quantfold` command's work, on files or on Python objects."""

from ._commands import calibrate, compare, quantize, tune
from ._job import Error, QuantfoldWarning, UsageError
from ._library import version as _version
from ._results import Comparison, Model, Statistics

__all__ = [
    "Comparison",
    "Error",
    "Model",
    "QuantfoldWarning",
    "Statistics",
    "UsageError",
    "calibrate",
    "compare",
    "quantize",
    "tune",
]
for _name in __all__:
    globals()[_name].__module__ = __name__  # For tracebacks and pickles, which should not show the private modules.
__version__: str = _version().decode().split()[0]
