"""Each op, compiled for each instruction set, gives the bits of LiteRT's reference kernel."""

import os

import numpy as np
import pytest

from support import random_networks
from support.families import FAMILIES, LARGE_FAMILIES
from support.suite import Suite

SEED = int(os.environ.get("QF_SEED", "0"))  # Another seed gives other shapes, scales and data.


@pytest.fixture(scope="module")
def every_op():
    suite = Suite(SEED)
    for add_cases in FAMILIES + LARGE_FAMILIES:
        add_cases(suite)
    return suite.finish(), suite.joined().bytes()


# One of each kind. The others differ from these only in what the networks below use.
@pytest.mark.parametrize("isa", ["sse2", "avx512-vbmi", "neon-dot", "scalar"])
def test_each_op_equals_the_reference_kernel(every_op, isa, program_for):
    suite, model = every_op
    assert suite.joined_differences(program_for(model, isa)) == []


@pytest.fixture(scope="module")
def networks():
    suite = Suite(SEED)
    random_networks.networks(suite)
    return suite.finish(), suite.joined().bytes()


def test_fused_ops_equal_the_reference_kernels(networks, isa, program_for):
    suite, model = networks
    assert all(len(np.unique(case.expected[0])) > 3 for case in suite.cases), "a network has saturated"
    assert suite.joined_differences(program_for(model, isa)) == []
