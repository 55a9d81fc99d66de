import numpy as np
import oracle
import pytest

import metaballs as mb
from metaballs.classic import divider

DIVIDER, TABLES = mb.classic.ladder("hardware")


def inside(step):
    return step.picture.pixels[..., 0] > 0


def test_each_quotient_is_that_of_whole_number_division():
    divisors = np.arange(1, 180**2 + 90**2, dtype=np.int64)
    for radius in (0, 1, 7, 100, 255):
        dividend = radius**2 << 15
        assert (divider.divide(dividend, divisors) == dividend // divisors).all()


def test_the_sum_loses_under_one_bit_for_each_ball():
    field = DIVIDER.field
    total = divider.add_quotients(field.centers.astype(int), field.radii).ravel()
    points = oracle.pixel_centers(DIVIDER.picture)
    points, total = (
        each[~(points[:, None] == field.centers).all(2).any(1)] for each in (points, total)
    )
    lost = oracle.value(field, points) * 2**15 - total
    assert -1e-6 < lost.min() <= lost.max() < len(field)


def test_the_dividers_only_error_is_a_dot_at_each_centre():
    x, y = DIVIDER.field.centers.astype(int).T
    assert DIVIDER.picture.size == (180, 90)
    assert not inside(DIVIDER)[y, x].any()
    assert inside(TABLES)[y, x].all()
    assert DIVIDER.error == pytest.approx(len(x) / (180 * 90))


def test_the_tables_are_the_cores_own_picture_in_one_clock_of_the_dividers_32():
    balls = mb.fpga.Balls(TABLES.field.centers + 0.5, TABLES.field.radii)
    (frame,) = mb.fpga.model(
        mb.fpga.Design(balls, video="1280x720", buffer=(180, 90), style="threshold")
    )
    rows, columns = (np.ceil(np.arange(side) * 1280 / 180 - 1e-9).astype(int) for side in (90, 180))
    assert (inside(frame)[np.ix_(40 + rows, columns)] == inside(TABLES)).all()
    assert TABLES.error < 0.005
    assert (180 * 90 * DIVIDER.clocks, TABLES.clocks) == (518_400, 1)
