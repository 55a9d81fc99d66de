"""The inverse falloffs, in which every ball touches every point."""

from collections.abc import Callable, Iterator
from functools import partial
from unittest import mock

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, faster, in_turn, seconds, within
from metaballs.blocks import far

SIZE = 1920, 1080
CUBE = (0, 0, 0), (1, 1, 1)


def directly(job: Callable[[], object]) -> object:
    """The same vector loops over the same blocks, with every ball in each."""
    with mock.patch.object(far, "_WORTHWHILE", np.inf):
        return job()


def half_outside(count: int, corner: tuple[float, ...], falloff: mb.Falloff):
    """Centres in a box, and the radius that leaves half of the box outside."""
    random = np.random.default_rng(0)
    centers = random.random((count, len(corner))) * corner
    value = np.median(
        mb.Field(centers, falloff=falloff)(random.random((999, len(corner))) * corner)
    )
    return centers, value ** (-1 / falloff.power)


def draw(centers: np.ndarray, radius: float) -> np.ndarray:
    return mb.render(mb.Field(centers, radius, falloff="inverse"), SIZE, "pixels", "palette").pixels


def mesh(centers: np.ndarray, radius: float) -> mb.Mesh:
    return mb.mesh(mb.Field(centers, radius, falloff="inverse-square"), 1 / 255, CUBE)


def run() -> Iterator[Row]:
    job = partial(draw, *half_outside(10_000, SIZE, mb.Inverse()))
    assert abs(job().astype(int) - directly(job)).max() <= 4
    base, direct = in_turn(job, partial(directly, job))
    name = "10,000 inverse balls at 1920x1080, palette"
    yield faster(name, base, "the direct sum, all cores", direct, 300)

    job = partial(draw, *half_outside(100_000, SIZE, mb.Inverse()))
    yield within("100,000 inverse balls", seconds(job), "10,000", base, 10)

    job = partial(mesh, *half_outside(10_000, (1, 1, 1), mb.InverseSquare()))
    assert abs(job().volume / directly(job).volume - 1) < 1e-3
    name = "10,000 inverse-square balls to a mesh at 256³"
    yield faster(
        name, seconds(job), "the direct sum, all cores", seconds(partial(directly, job)), 30
    )
