"""Tagged unions, by which one kernel serves every falloff and style."""

from typing import get_args

import numpy as np
import pytest

from metaballs.blocks import balls  # noqa: F401  It makes the curves one type.
from metaballs.compute.jit import kernel, unswitched
from metaballs.compute.memory import load, store
from metaballs.formulas.curves import ClosedForm, CubeCurve

MEMBERS = get_args(ClosedForm.__value__)


@unswitched(ClosedForm)
def _slope(curve, q):
    return curve.slope(q)


@kernel
def _evaluate(curve, q, out):
    store(out, 0, curve.value(load(q, 0)))
    store(out, 16, _slope(curve, load(q, 0)))


@pytest.mark.parametrize("member", MEMBERS)
def test_each_member_gives_what_it_does_in_numpy_from_one_kernel(member):
    random = np.random.default_rng(MEMBERS.index(member))
    curve = member(*random.uniform(0.1, 0.9, len(member._fields)).tolist())
    q, out = random.uniform(0.01, 1.2, 16).astype(np.float32), np.empty(32, np.float32)
    _evaluate(curve, q, out)
    assert out == pytest.approx([*curve.value(q), *curve.slope(q)], rel=3e-4, abs=1e-6)
    assert len(_evaluate.signatures) == 1


def test_a_constant_that_is_no_number_is_an_error():
    with pytest.raises((TypeError, ValueError)):
        _evaluate(CubeCurve("one"), np.zeros(16, np.float32), np.empty(32, np.float32))
