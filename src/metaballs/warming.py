"""Compiling ahead of need, by doing each kind of job on a small sample."""

import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

import metaballs as mb
from metaballs import checks
from metaballs.arrays import Array
from metaballs.messages import collected_notes
from metaballs.rendering.styles.catalog import STYLES, styles_for

_PIXELS = 48
_SIDES = {2: (_PIXELS, 2), 3: (_PIXELS,)}
"""In the smallest picture the balls are specks, which are supersampled."""
_MESH_FILES = "ply", "stl", "obj", "glb", "3mf", "vtk", "vtp"


def _points(count: int, dim: int) -> Array:
    return np.random.default_rng(0).uniform(0, 2 * count ** (1 / dim), (count, dim))


def _samples(dim: int, falloff: Any) -> list[mb.Field]:
    """Sums and unions compile apart, and so do a few inverse balls and many."""
    few = mb.Field(_points(12, dim), 0.8, falloff=falloff)
    sums = [few, mb.Field(_points(40, dim), 0.8, colors="grey", falloff=falloff)]
    return sums + [each | each.moved(np.ones(dim)) for each in sums]


def _draw(field: mb.Field, styles: Sequence[mb.Style] | None) -> None:
    """Kernels for a pygame Surface are of use only to a program that has imported pygame."""
    pygame = sys.modules.get("pygame") if field.dim == 2 else None
    for style in styles_for(field.dim).values() if styles is None else styles:
        for side in _SIDES[field.dim] if field.dim in style.dims else ():
            for out in [None, pygame.Surface((side, side), depth=32)] if pygame else [None]:
                mb.render(field, side, style=style, out=out)


def _ask(field: mb.Field) -> None:
    """A game's hit tests."""
    for question in (field, field.gradient, field.distance):
        question(field.centers[:1])


def _finish(solid: mb.Mesh) -> None:
    """All that `metaballs mesh` may do with it."""
    solid = solid.smoothed(1).decimated(len(solid.faces) // 2)
    _ = solid.volume, solid.pieces
    with tempfile.TemporaryDirectory() as folder:
        for ending in _MESH_FILES:
            solid.save(Path(folder, f"sample.{ending}"))


def _pictures(dim: int) -> Callable[[Any, Any], None]:
    def job(falloff: Any, styles: Any) -> None:
        for field in _samples(dim, falloff):
            _draw(field, styles)

    return job


def _outlines(falloff: Any, _: Any) -> None:
    for field in _samples(2, falloff):
        mb.outline(field)
        mb.outline(field, cell=0.2)
        _ask(field)


def _meshes(falloff: Any, _: Any) -> None:
    mb.mesh(mb.Field(_points(120, 3), 0.8, falloff=falloff))  # So many are drafted on a grid.
    for field in _samples(3, falloff):
        mb.mesh(field)
        mb.mesh(field, bounds=((None, None, 1), None), tolerance=0.02)
        _finish(mb.mesh(field, cell=0.3))


def _fluids(*_: Any) -> None:
    positions = 2.0 * np.indices((8, 8, 8)).reshape(3, -1).T
    particles = mb.Particles(positions, attributes={"velocity": positions})
    for surface in ("smooth", "splashsurf"):
        _finish(mb.mesh(mb.fluid(positions, 1, surface=surface)))
        _finish(mb.mesh(mb.fluid(particles, 1, surface=surface, color_by="velocity")))


def _molecules(*_: Any) -> None:
    atoms = mb.Particles(_points(60, 3), radii=np.full(60, 1.7))
    for surface in ("excluded", "accessible", "gaussian"):
        _finish(mb.mesh(mb.molecule(atoms, surface=surface)))


def _scans(*_: Any) -> None:
    points = np.random.default_rng(0).normal(size=(2000, 3))
    _finish(mb.mesh(mb.scan(points / np.linalg.norm(points, axis=1, keepdims=True))))


JOBS: dict[str, Callable[[Any, Any], None]] = {
    "3d": _pictures(3),
    "mesh": _meshes,
    "2d": _pictures(2),
    "fluid": _fluids,
    "molecule": _molecules,
    "scan": _scans,
    "outline": _outlines,
}
"""The longest first, for those who run them side by side."""
_BY_FALLOFF = "3d", "mesh", "2d", "outline"
"""The other jobs have falloffs of their own."""


def falloffs_for(job: str, falloffs: list[Any]) -> list[Any]:
    return falloffs if job in _BY_FALLOFF else falloffs[:1]


def _listed(choices: Any) -> list[Any]:
    many = isinstance(choices, Iterable) and not isinstance(choices, str)
    return list(choices) if many else [choices]


def checked(jobs: Sequence[Any], styles: Any, falloffs: Any) -> tuple[list[Any], Any, list[Any]]:
    """`warm_up`'s arguments as lists. A slip in the last must not wait for the first to compile."""
    for job in jobs:
        if not isinstance(job, mb.Field) and not (isinstance(job, str) and job in JOBS):
            raise ValueError(f"there is no job {checks.quoted(job)}; choose from {', '.join(JOBS)}")
    if styles is not None:
        styles = [checks.named("style", style, STYLES, mb.Style) for style in _listed(styles)]
    falloffs = [mb.Field([], falloff=falloff).falloff for falloff in _listed(falloffs)]
    return list(jobs or JOBS), styles, falloffs


def warm_up(*jobs: mb.Field | str, styles: Any = None, falloffs: Any = "smooth") -> None:
    """Compile now what would otherwise be compiled on first use, or load it from the cache.

    Args:
        jobs: Fields like those that will be drawn, or any of `"2d"`, `"3d"`, `"outline"`, `"mesh"`,
            `"fluid"`, `"molecule"` and `"scan"`. Left out, all of those, which takes minutes.
        styles: A style or a list of them, for pictures. Left out, all.
        falloffs: A falloff or a list of them, for the first four names. A field has its own.
    """
    chosen, styles, falloffs = checked(jobs, styles, falloffs)
    with collected_notes():
        for job in chosen:
            if isinstance(job, mb.Field):
                _draw(job, styles)
                if job.dim == 2:
                    _ask(job)
                continue
            for falloff in falloffs_for(job, falloffs):
                JOBS[job](falloff, styles)
