"""A fluid in a container: its particles gain their `ghosts`, and then the container cuts it."""

import operator
from functools import reduce
from itertools import accumulate

import numpy as np

from metaballs.arrays import frozen
from metaballs.field.csg_tree import Grouping, count_of
from metaballs.field.field import Field
from metaballs.field.selecting import selection
from metaballs.messages import say
from metaballs.sources.ghosts import ghosts_of
from metaballs.sources.smooth_fluid import smooth_balls

_WALL = 8
"""In particle radii: a radius for a container, at which its field is about straight over a cell."""
_GLANCE = 100_000
"""So many particles are enough to tell whether a container holds any."""


def _with_ghosts(balls: Field, container: Field) -> Field:
    """The particles of a plain sum gain their ghosts, and are weighed again with those."""
    own = np.flatnonzero(np.asarray(balls.is_particle))
    some = balls.centers[own[:: 1 + len(own) // _GLANCE]]
    if not (container(some) > container.threshold).any():
        return balls
    own = own[balls.strengths[own] > 0]  # The rest lie so deep that no wall near them can show.
    images, places = ghosts_of(balls.centers.take(own, axis=0), balls.radii[own], container)
    balls = selection(balls, np.append(np.arange(len(balls)), own[images]))
    centers, reach, strengths = map(np.array, (balls.centers, balls.reach, balls.strengths))
    centers[len(balls) - len(places) :], own = places, np.asarray(balls.is_particle)
    particles = frozen(centers.compress(own, axis=0)), frozen(balls.radii[own])
    reach[own], strengths[own] = smooth_balls(*particles)
    return balls.replace(
        centers=frozen(centers), reach=frozen(reach), strengths=frozen(strengths), is_particle=own
    )


def _mirrored(fluid: Field, container: Field) -> Field:
    """Each sum in its CSG tree is mirrored on its own."""
    if not fluid.grouping:
        return _with_ghosts(fluid, container)
    flat, runs = fluid.replace(grouping=None), []

    def grown(grouping: Grouping, first: int) -> Grouping:
        run = selection(flat, first + np.arange(count_of(grouping)))
        if run.is_particle is None:
            runs.append(run)
            return grouping
        if isinstance(grouping, int):
            runs.append(_with_ghosts(run, container))
            return len(runs[-1])
        firsts = accumulate(map(count_of, grouping[1:]), initial=first)
        return grouping[0], *map(grown, grouping[1:], firsts, strict=False)

    grouping = grown(fluid.grouping, 0)
    return reduce(operator.add, runs).replace(grouping=grouping)


def _steepened(container: Field, radius: float) -> Field:
    """A part's radius does not move its surface, and deeper than that no distance is needed."""
    lone = len(container) == 1 and container.is_part[0]
    if not lone or container.strengths[0] != container.threshold:
        return container
    if container.dim == 2:
        # The lesser field gives a pixel its relief, so this one must rise steeply and far.
        return container.replace(radii=0.1 * radius, reach=1.2)
    return container.replace(radii=np.minimum(container.radii, _WALL * radius))


def contained(left: Field, right: Field) -> Field:
    """`left & right`, where one has a smooth fluid in it and the other is its container."""
    cut = left._then("&", right)  # It refuses what cannot be combined, before any work.
    fluid, container = (left, right) if left._is_smooth_fluid else (right, left)
    if not len(fluid):
        return cut
    if fluid.is_particle is None:
        say(
            "The fluid is only cut, so it may not meet the walls."
            " Use & before you stretch it, or change its strengths or reach."
        )
        return cut
    mirrored = _mirrored(fluid, container)
    container = _steepened(container, fluid.radii[fluid.is_particle].max())
    container = container.replace(colors=None if fluid.colors is None else container.colors)
    return mirrored._then("&", container) if fluid is left else container._then("&", mirrored)
