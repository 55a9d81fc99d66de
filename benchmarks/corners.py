"""Long tubes, and shapes and unions under the inverse falloffs."""

from collections.abc import Iterator
from functools import partial

import numpy as np

import metaballs as mb
from benchmarks.awkward import COUNT, FIELDS, drawing, inverse, made, per_triangle, picture
from benchmarks.harness import Row, in_turn, seconds, under, within


def helix(count: int) -> mb.Field:
    """Twenty turns, each ten of the tube's radii out from the axis."""
    turn = np.linspace(0, 40 * np.pi, count)
    return mb.tube(np.column_stack([10 * np.cos(turn), 10 * np.sin(turn), turn / 2]))


def _stretched(random: np.random.Generator, centers: np.ndarray) -> mb.Field:
    count, dim = centers.shape
    return inverse(centers, axes=np.eye(dim) + random.uniform(-0.25, 0.25, (count, dim, dim)))


def _tapered(random: np.random.Generator, centers: np.ndarray) -> mb.Field:
    count, dim = centers.shape
    axes = np.linalg.qr(random.normal(size=(count, dim, dim)))[0]
    return inverse(centers, extents=np.eye(dim)[0], axes=axes, tapers=0.5)


INVERSE = {
    "ellipsoids": _stretched,
    "tapered segments": _tapered,
    "a union of every ball": lambda _, c: inverse(c, grouping=("|", *[1] * len(c))),
    "a union of two sums": lambda _, c: inverse(c, grouping=("|", COUNT // 2, COUNT // 2)),
}


def run() -> Iterator[Row]:
    for count in (10_000, 100_000):
        job = partial(mb.render, helix(count))
        yield under(f"a 3D picture of a helix of {count:,} points", seconds(job), 1)
    makers = FIELDS["one tube"], lambda _, centers: mb.Field(centers)
    tube, plain = in_turn(*(drawing(made(make, COUNT, 2)) for make in makers))
    yield within("2D: one tube", tube, "balls", plain, 2)
    for kind, dim, time, scale in (("1 M triangles", 3, per_triangle, 1e6), ("2D", 2, picture, 1)):
        plain = time(made(FIELDS["inverse square"], COUNT, dim)) * scale
        for name, make in INVERSE.items():
            ours = time(made(make, COUNT, dim)) * scale
            yield within(f"{kind}: {name}", ours, "inverse-square balls", plain, 5)
