"""Paths of cubic Bézier curves, and their flattening to polylines by Wang's formula."""

from typing import NamedTuple

import numpy as np
from fontTools.pens.basePen import BasePen

from metaballs.arrays import Array

FLATNESS = 1 / 5000
"""The most that a polyline strays from its curve, as a share of the size of its subpath."""

type Point = tuple[float, float]


class Subpath(NamedTuple):
    points: Array
    """(3N + 1, 2): the start, and then three control points for each curve."""
    closed: bool

    def transformed(self, matrix: Array) -> Subpath:
        """By a (3, 3) affine matrix."""
        return self._replace(points=self.points @ matrix[:2, :2].T + matrix[:2, 2])

    def flattened(self, tolerance: float = np.inf) -> Array:
        """Within `FLATNESS`, and within the tolerance. The end of every curve is a point of it."""
        points = self.points
        size = np.ptp(points, axis=0).max()
        if not size:
            return points[:1]
        a, b, c, d = points[:-1:3], points[1::3], points[2::3], points[3::3]
        bends = np.maximum(np.hypot(*(a - 2 * b + c).T), np.hypot(*(b - 2 * c + d).T))
        tolerance = np.clip(tolerance, size * FLATNESS / 100, size * FLATNESS)
        steps = np.ceil(np.sqrt(0.75 * bends / tolerance)).astype(int).clip(1)
        curve = np.arange(len(steps)).repeat(steps)
        t = ((np.arange(len(curve)) - (steps.cumsum() - steps)[curve]) / steps[curve])[:, None]
        s = 1 - t
        along = s**3 * a[curve] + 3 * s * t * (s * b[curve] + t * c[curve]) + t**3 * d[curve]
        return np.vstack([along, points[-1:]])


class CubicPen(BasePen):
    """Records what a font or a parser draws. Lines and quadratic curves become cubic ones."""

    def __init__(self) -> None:
        super().__init__()
        self._runs: list[list[Point]] = []
        self._closed: set[int] = set()

    def subpaths(self) -> list[Subpath]:
        runs = (
            Subpath(np.array(run, float), n in self._closed) for n, run in enumerate(self._runs)
        )
        return [run for run in runs if len(run.points) > 1]

    def _moveTo(self, point: Point) -> None:
        self._runs.append([point])

    def _lineTo(self, point: Point) -> None:
        x, y = self._runs[-1][-1]
        dx, dy = (point[0] - x) / 3, (point[1] - y) / 3
        self._runs[-1] += (x + dx, y + dy), (point[0] - dx, point[1] - dy), point

    def _curveToOne(self, *points: Point) -> None:
        self._runs[-1] += points

    def _closePath(self) -> None:
        if len(run := self._runs[-1]) == 1:
            self._lineTo(run[0])  # A dot, if it is stroked with round caps.
        self._closed.add(len(self._runs) - 1)
