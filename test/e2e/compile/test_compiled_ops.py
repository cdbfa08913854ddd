"""Each op, compiled for each instruction set, gives the bits of LiteRT's reference kernel."""

import os

import pytest

from support.families import FAMILIES
from support.suite import Suite

SEED = int(os.environ.get("QF_SEED", "0"))  # Another seed gives other shapes, scales and data.


@pytest.fixture(scope="module")
def every_op():
    suite = Suite(SEED)
    for add_cases in FAMILIES:
        add_cases(suite)
    return suite.finish(), suite.joined().bytes()


def test_equals_the_reference_kernel(every_op, isa, program_for):
    suite, model = every_op
    assert suite.joined_differences(program_for(model, isa)) == []
