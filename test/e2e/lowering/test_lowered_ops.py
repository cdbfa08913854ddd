"""Each lowered op, compiled, gives the bits of LiteRT's reference kernel."""

import os

import pytest

from support.families import FAMILIES, LARGE_FAMILIES
from support.suite import Suite

SEED = int(os.environ.get("QF_SEED", "0"))  # Another seed gives other shapes, scales and data.


@pytest.fixture(scope="module", params=FAMILIES, ids=lambda family: family.__name__)
def family(request, lower):
    suite = Suite(SEED)
    request.param(suite)
    return suite, lower(suite.finish().model)


def test_equals_the_reference_kernel(family, backend):
    suite, lowered = family
    assert suite.differences(lowered.ir, lowered.program(backend)) == []


@pytest.mark.parametrize("add_cases", LARGE_FAMILIES, ids=lambda family: family.__name__)
def test_equals_the_reference_kernel_through_stock_tools(add_cases, lower):
    suite = Suite(SEED)
    add_cases(suite)
    lowered = lower(suite.finish().model)
    assert suite.differences(lowered.ir, lowered.program("baseline")) == []
