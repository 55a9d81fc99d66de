"""Turned shapes beside Blender's, and what a union and a user's falloff cost."""

import runpy
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from scipy.spatial.transform import Rotation

import metaballs as mb
from benchmarks import meshing
from benchmarks.harness import Row, faster, not_run, seconds, shown, within
from benchmarks.peers.blender import mesh_in_blender

COUNT, HAND_CELL = 200, 0.315
STRENGTH = 2 / 0.6 * 0.75**3
"""Blender's stiffness of 2, under its threshold of 0.6."""


def elements() -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The same shapes as the arguments of `Field`, and as Blender's elements."""
    random = np.random.default_rng(0)
    centers, supports = random.uniform(0, 18, (COUNT, 3)), random.uniform(0.8, 1.4, COUNT)
    sizes, turns = random.uniform(0.5, 1.5, (COUNT, 3)), Rotation.random(COUNT, random)
    kinds = np.arange(COUNT) % 3
    extents = sizes * np.array([(1, 0, 0), (0, 0, 0), (1, 1, 1)])[kinds]
    axes = turns.as_matrix() * np.where(kinds[:, None] == 1, sizes, 1)[:, None]
    theirs = [
        {
            "type": ("CAPSULE", "ELLIPSOID", "CUBE")[kinds[n]],
            "co": centers[n].tolist(),
            "radius": supports[n],
            "rotation": np.roll(turns[n].as_quat(), 1).tolist(),
            **dict(zip(("size_x", "size_y", "size_z"), sizes[n], strict=True)),
        }
        for n in range(COUNT)
    ]
    return dict(centers=centers, radii=supports / 2, extents=extents, axes=axes), theirs


def in_turns(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[float, float]:
    """Times for two jobs, taken alternately so that a slow spell falls on both."""
    times = np.median([(seconds(ours, 0.1), seconds(theirs, 0.1)) for _ in range(5)], axis=0)
    return times[0], times[1]


def shapes() -> Row:
    ours, theirs = elements()
    job = f"{COUNT} turned capsules, ellipsoids and boxes to a mesh"

    def mesh() -> mb.Mesh:
        return mb.mesh(mb.Field(**ours, strengths=STRENGTH), meshing.CELL)

    time = seconds(mesh)
    if not (blender := mesh_in_blender(theirs, meshing.CELL)):
        return not_run(job, "set BLENDER_PYTHON to a Python that has bpy")
    error = mesh().volume / blender[1] - 1
    assert abs(error) < 0.01
    return faster(f"{job} (volume {error:+.2%})", time, "Blender", blender[0], 50)


def hand() -> Row:
    model = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "hand.py"))
    fields = model["field"], model["field"].replace(grouping=None)
    jobs = [partial(mb.mesh, field, HAND_CELL, model["base"]) for field in fields]
    joined, summed = (f"{len(job().faces):,} triangles" for job in jobs)
    ours, plain = in_turns(*jobs)
    return within(f"the hand, {joined}", ours, f"one plain sum, {summed}", plain, 1.5)


def own_falloff() -> Iterator[Row]:
    centers, supports = meshing.scene(1000)
    copy = mb.Custom(lambda t: (1 - t * t / 4) ** 3, reach=2)
    for name, places, job in (
        ("to a mesh", centers, partial(mb.mesh, cell=meshing.CELL)),
        ("to a 1080p picture", centers[:, :2] * (4, 2.25), partial(mb.render, size=(1920, 1080))),
    ):
        fields = [mb.Field(places, supports / 2, falloff=falloff) for falloff in (copy, "smooth")]
        assert np.allclose(*(field(places) for field in fields), rtol=1e-3)
        ours, built_in = in_turns(*(partial(job, field) for field in fields))
        title = f"a user's copy of the default falloff, 1,000 balls {name}"
        yield within(title, ours, "the built-in one", built_in, 1.2)


def tabled_falloff() -> Row:
    centers, supports = meshing.scene(1000)
    falloffs = mb.Custom(lambda t: 2 - t, reach=2), "cone"
    fields = [mb.Field(centers, supports / 2, falloff=falloff) for falloff in falloffs]
    ours, built_in = in_turns(*(partial(mb.mesh, field, meshing.CELL) for field in fields))
    job = "a user's copy of the cone, which takes a table, 1,000 balls to a mesh"
    result = f"{ours / built_in:.3g}x its time"
    return Row(job, shown(ours), f"the built-in one: {shown(built_in)}", result, "", True)


def run() -> Iterator[Row]:
    yield shapes()
    yield hand()
    yield from own_falloff()
    yield tabled_falloff()
