"""The average pool's other conventions: PyTorch's, truncation, and rescaling."""

import hashlib
import json
import math
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from support import builder, litert, lowered, op_cases
from support.suite import FLOAT, Format, Suite

POOL = "AVERAGE_POOL_2D"
RECORDED = np.load(Path(__file__).with_name("pytorch.npz"))  # Written by record_pytorch.py.
INDEX = json.loads(str(RECORDED["index"]))


def add_recorded_case(suite, number, record):
    case, form = suite.case(record), Format(np.dtype(record["dtype"]).type, record["scale"], record["zero_point"])
    x, *case.expected = (RECORDED[f"case{number}_{step}"] for step in range(len(record["ops"]) + 1))
    x = case.input(x.shape, FLOAT if x.dtype == np.float32 else form, x)
    for op in record["ops"]:
        if op == "pool":
            window, stride, padding = record["pool"]
            x = op_cases.pool(case, POOL, x, form, window, stride, getattr(builder, padding))
        else:
            x = case.op(op.upper(), [x], form if op == "quantize" else FLOAT)


def pytorch(suite, count_include_pad=False):
    for number, record in enumerate(INDEX["cases"]):
        if record["count_include_pad"] == count_include_pad:
            add_recorded_case(suite, number, record)
    return f"rounding=pytorch count-include-pad={str(count_include_pad).lower()}"


def pytorch_counting_padding(suite):
    return pytorch(suite, count_include_pad=True)


def add_exact_case(suite, source, target, mean):
    """A 3x2 pool with SAME padding, of which `mean(sum, count)` gives each result."""
    case = suite.case(source, target)
    op_cases.pool(case, POOL, case.input([1, 4, 5, 35], source), target, (3, 2), (1, 1), builder.SAME)
    image, limits = case.inputs[0].astype(int), np.iinfo(target.dtype)
    case.expected = [np.zeros(image.shape, target.dtype)]
    for _, row, column, channel in np.ndindex(image.shape):
        cells = image[0, max(row - 1, 0) : row + 2, column : column + 2, channel]
        case.expected[0][0, row, column, channel] = np.clip(mean(int(cells.sum()), cells.size), limits.min, limits.max)


def truncate(suite):
    for dtype in op_cases.TYPES:
        form = suite.format(dtype)
        add_exact_case(suite, form, form, lambda total, count: math.trunc(Fraction(total, count)))
    return "rounding=truncate"


def rescale(suite):
    for dtype in op_cases.TYPES:
        source = suite.format(dtype)
        doubled = source._replace(scale=2 * source.scale)  # Gives many exact ties.
        for target in (suite.format(dtype, 3), doubled):

            def mean(total, count, source=source, target=target):
                ratio = Fraction(float(source.scale)) / Fraction(float(target.scale))
                steps = Fraction(total - count * source.zero_point, count) * ratio
                return int(math.copysign(math.floor(abs(steps) + Fraction(1, 2)), steps)) + target.zero_point

            add_exact_case(suite, source, target, mean)
    return "rescale=true"


@pytest.fixture(scope="module", params=[pytorch, pytorch_counting_padding, truncate, rescale], ids=lambda f: f.__name__)
def convention(request, lower):
    suite = Suite()
    options = request.param(suite)
    return suite, lower(suite.finish().model, options)


def test_follows_the_convention(convention, backend):
    suite, result = convention
    assert suite.differences(result.ir, result.program(backend)) == []


def test_the_docs_count_the_differences_from_pytorch(lower, root):
    image = np.random.RandomState(0).randint(0, 256, (1, 224, 224, 64), np.uint8)
    suite, form, sizes = Suite(), Format(np.uint8, 1.0), [int(size) for size in INDEX["survey"]]
    case = suite.case("survey")
    x = case.input(image.shape, form, image)
    for size in sizes:
        op_cases.pool(case, POOL, x, form, (size, size), (size, size), builder.VALID)
    suite.finish()
    results = {}
    for rounding in ("pytorch", "truncate"):
        result = lower(suite.model, f"rounding={rounding}")
        results[rounding] = result.program("baseline").run(lowered.functions(result.ir)[0], [image])
    results["litert"] = litert.run(suite.model, image, "reference")

    page = (root / "docs" / "benchmarks.md").read_text()
    rows = []
    for i, size in enumerate(sizes):
        exact = results["pytorch"][i]
        assert hashlib.sha256(exact.tobytes()).hexdigest() == INDEX["survey"][str(size)]
        counts = [lowered.count_differences(exact, results[rounding][i]) for rounding in ("truncate", "litert")]
        cells = [f"{size}x{size}", f"{exact.size:,}", *(f"{count:,} ({count / exact.size:.1%})" for count in counts)]
        rows.append(f"| {' | '.join(cells)} |")
    assert "\n".join(rows) in page, "\n".join(rows)
