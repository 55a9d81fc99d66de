import shutil

import pytest

from metaballs.fpga import Sweep, Timing


@pytest.fixture
def tiny():
    """A screen so small that any simulator is quick."""
    return Timing(1.0, Sweep(32, 4, 4, 4, True), Sweep(14, 1, 2, 2))


@pytest.fixture
def needs():
    def check(program):
        if not shutil.which(program):
            pytest.skip(f"{program} is not installed")

    return check
