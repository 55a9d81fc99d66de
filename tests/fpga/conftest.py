import shutil

import pytest

from metaballs.fpga import Sweep, Timing


@pytest.fixture
def tiny():
    """A screen so small that any simulator is quick."""
    return Timing(1.0, Sweep(32, 4, 4, 4, True), Sweep(14, 1, 2, 2))


@pytest.fixture
def wide():
    """The same with time to interpolate: three balls to a unit, and the least blanking."""
    return Timing(1.0, Sweep(44, 50, 50, 6, True), Sweep(5, 1, 2, 2))


@pytest.fixture
def needs():
    def check(program):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    return check
