"""Each lowered op, compiled, gives the bits of LiteRT's reference kernel."""

import os

import pytest

from support import movement_cases, op_cases
from support.suite import Suite

SEED = int(os.environ.get("QF_SEED", "0"))  # Another seed gives other shapes, scales and data.
FAMILIES = [
    op_cases.activations,
    op_cases.average_pool,
    op_cases.batch_matmul,
    op_cases.binary,
    op_cases.conv,
    op_cases.depthwise_conv,
    op_cases.fully_connected,
    op_cases.max_pool,
    op_cases.mean,
    op_cases.quantize,
    op_cases.softmax,
    op_cases.transpose_conv,
    movement_cases.concatenation,
    movement_cases.pad,
    movement_cases.reshape,
    movement_cases.slices,
]


@pytest.fixture(scope="module", params=FAMILIES, ids=lambda family: family.__name__)
def family(request, lower):
    suite = Suite(SEED)
    request.param(suite)
    return suite, lower(suite.finish().model)


def test_equals_the_reference_kernel(family, backend):
    suite, lowered = family
    assert suite.differences(lowered.ir, lowered.program(backend)) == []
