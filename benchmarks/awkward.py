"""Fields that nothing was tuned to, beside plain balls, and again with ten times as many."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

import metaballs as mb
from benchmarks.harness import Row, seconds, shown

COUNT, CELL, SIZE = 2000, 0.25, (1920, 1080)
Maker = Callable[[np.random.Generator, np.ndarray], mb.Field]


def one_huge(random: np.random.Generator, centers: np.ndarray) -> mb.Field:
    count, dim = centers.shape
    directions, radius = random.normal(size=centers.shape), count ** (1 / (dim - 1))
    skin = radius * directions / np.linalg.norm(directions, axis=1, keepdims=True)
    return mb.Field([np.zeros(dim), *skin], [radius, *np.ones(count)])


def clustered(random: np.random.Generator, centers: np.ndarray) -> mb.Field:
    return mb.Field(centers[::200].repeat(200, axis=0) + random.normal(0, 1.5, centers.shape))


def long_capsules(random: np.random.Generator, centers: np.ndarray) -> mb.Field:
    starts = centers[::20]
    return mb.capsule(starts, starts + random.normal(0, 25, starts.shape))


def attributed(random: np.random.Generator, centers: np.ndarray) -> mb.Field:
    floats = {f"a{n}": random.random(len(centers)) for n in range(20)}
    colors = random.random((len(centers), 3))
    return mb.Field(centers, colors=colors, attributes=floats | {"id": np.arange(len(centers))})


def inverse(centers: np.ndarray, **parts: object) -> mb.Field:
    """With a threshold that leaves nine tenths of the cloud outside."""
    field = mb.Field(centers, falloff="inverse-square", **parts)
    return field.replace(threshold=np.quantile(field(centers[::-1, ::-1]), 0.9))


FIELDS: dict[str, Maker] = {
    "clusters of 200": clustered,
    "one huge ball, studded with small ones": one_huge,
    "log-normal radii": lambda r, c: mb.Field(c, r.lognormal(-0.3, 0.8, len(c))),
    "a third negative": lambda r, c: mb.Field(c, strengths=r.choice([1, 1, -1], len(c))),
    "capsules 40 radii long": long_capsules,
    "one tube": lambda r, c: mb.tube(r.normal(0, 1.5, c.shape).cumsum(axis=0)),
    "a union of every ball": lambda r, c: mb.Field(c, grouping=("|", *[1] * len(c))),
    "colours and 21 attributes": attributed,
    "spline": lambda r, c: mb.Field(c, falloff="spline"),
    "Gaussian": lambda r, c: mb.Field(c, falloff="gaussian"),
    "inverse square": lambda r, c: inverse(c),
    "inverse-square ellipsoids": lambda r, c: inverse(c, axes=np.eye(c.shape[1]) + 0.2),
}


def made(make: Maker, count: int, dim: int) -> mb.Field:
    """From centres that are five radii apart."""
    random = np.random.default_rng(0)
    return make(random, random.uniform(0, 5 * count ** (1 / dim), (count, dim)))


def per_triangle(field: mb.Field) -> float:
    job = partial(mb.mesh, field, CELL)
    return seconds(job, 0.3) / len(job().faces)


def drawing(field: mb.Field) -> Callable[[], mb.Picture]:
    return partial(mb.render, field, SIZE, mb.render(field, SIZE).bounds, "glossy")


def picture(field: mb.Field) -> float:
    return seconds(drawing(field), 0.3)


def run() -> Iterator[Row]:
    for kind, dim, time, scale in (("1 M triangles", 3, per_triangle, 1e6), ("2D", 2, picture, 1)):
        plain = [time(made(lambda r, c: mb.Field(c), n, dim)) * scale for n in (COUNT, 10 * COUNT)]
        for name, make in FIELDS.items():
            ours = [time(made(make, n, dim)) * scale for n in (COUNT, 10 * COUNT)]
            times, beside = (", ".join(map(shown, pair)) for pair in (ours, plain))
            ratios = ", ".join(f"{a / b:.2g}x" for a, b in zip(ours, plain, strict=True))
            yield Row(f"{kind}: {name}", times, f"plain: {beside}", f"{ratios} its time", "", True)
