"""Tubes and other unions of many single balls, which are pruned, thinned and drawn snug."""

import numpy as np
import pytest
from scipy.spatial import KDTree

import metaballs as mb
from metaballs.blocks.dense import cover
from metaballs.blocks.grid import Grid
from metaballs.field.thinning import snug, thinned


def wire(count, seed=0):
    """A smooth curve with uneven steps, and radii that swell and shrink along it."""
    random = np.random.default_rng(seed)
    t = np.sort(random.uniform(0, 6, count))
    points = 4 * np.sin(t[:, None] * random.uniform(0.5, 2, 3) + random.uniform(0, 6, 3))
    return points, 0.6 + 0.3 * np.sin(3 * t)


def depth(points, radii, places):
    """In radii, how far each place is outside the nearest of very many balls."""
    _, near = KDTree(points).query(places, 3000)
    return (np.linalg.norm(places[:, None] - points[near], axis=2) / radii[near]).min(axis=1) - 1


@pytest.mark.parametrize("seed", range(3))
def test_a_thinned_tube_keeps_its_surface(seed):
    points, radii = wire(20_000, seed)
    lean = snug(thinned(mb.tube(points, radii)))
    assert len(lean) < 2500
    random = np.random.default_rng(seed)
    origins = random.normal(size=(200, 3))
    origins *= 20 / np.linalg.norm(origins, axis=1, keepdims=True)
    directions = random.choice(points, 200) - origins
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    hits = origins + directions * mb.raycast(lean, origins, directions)[:, None]
    assert abs(depth(points, radii, hits)).max() < 1.5e-3


def test_thinning_keeps_corners_gaps_and_stripes():
    line = np.linspace((0, 0, 0), (10, 0, 0), 201)
    stripes = np.repeat([(1.0, 0, 0), (0, 0, 1.0)], 100, axis=0)
    bent = mb.tube(np.vstack([line, (10, 0, 0) + line[1:, ::-1]]) + (0, 9, 0), color="lime")
    field = mb.tube(line, color=stripes) | mb.tube(line + (13, 0, 0), color="blue") | bent
    lean, places = thinned(field), np.random.default_rng(0).uniform(-2, 24, (20_000, 3))
    places[:, 1:] /= 2
    assert len(lean) < 30
    assert np.allclose(lean(places), field(places), atol=1e-3)
    first = lean.centers[:, 0] + 99 * lean.centers[:, 1] < 5
    assert (lean.colors[first] == (1, 0, 0)).all()
    assert lean.extents[first, 0].sum() == pytest.approx(2.5)


def test_a_tube_that_blends_keeps_its_reach():
    tube = mb.tube(*wire(300))
    assert snug(blend := tube + mb.ball((0, 0, 0))) is blend
    assert snug(strong := tube.replace(strengths=2)) is strong


@pytest.mark.parametrize("dim", [2, 3])
def test_pruned_inverse_unions_have_the_values_of_the_direct_sum(dim):
    random = np.random.default_rng(dim)

    def some(count, sign):
        centers, radii = random.uniform(0, 60, (count, dim)), random.lognormal(0, 0.6, count)
        return mb.Field(centers, radii, falloff="inverse-square", grouping=(sign, *[1] * count))

    walk = 30 + random.normal(0, 2, (80, dim)).cumsum(axis=0)
    tube = mb.tube(walk, random.uniform(0.5, 1.5, 80), falloff="inverse-square")
    field = (some(60, "|") | some(3, "+")) + tube - some(20, "|") + some(4, "+")
    side, box = 300 if dim == 2 else 70, np.array([[0.0] * dim, [60.0] * dim])
    cells = random.integers(side, size=(2000, dim))
    exact = field(cells * (60 / (side - 1)))  # So few points are summed directly.
    assert np.allclose(field.sample(side, box)[tuple(cells.T)], exact, rtol=2e-3, atol=1e-3)
    grid = Grid((0.0, 0.0, 0.0), (0.1, 0.1, 0.1), 16)
    assert cover(field.curve, field.balls, grid, (600, 600, 1)).counts.mean() < len(field) / 2


@pytest.mark.parametrize(("scale", "tapered"), [(1.5, False), (8, True), (25, False)])
def test_a_tube_is_drawn_as_if_each_segment_were_a_sum(scale, tapered):
    """A sum of a segment and a ball of no size is never culled."""
    random = np.random.default_rng(0)
    points, colors = random.normal(0, 1.2, (301, 2)).cumsum(axis=0), random.random((300, 3))
    tube = mb.tube(points, random.uniform(0.4, 1.5, 301) if tapered else 1, color=colors)
    twice = {k: v.repeat(2, axis=0) for k, v in tube.parts().items() if isinstance(v, np.ndarray)}
    twice["radii"][1::2] = 0
    sums = tube.replace(**twice, grouping=("|", *[2] * 300))
    bounds = points.mean(axis=0) + np.array([[-200], [200]]) / scale
    ours, theirs = (
        mb.render(f, (400, 400), bounds, "glossy", background="white") for f in (tube, sums)
    )
    errors = abs(ours.pixels.astype(int) - theirs.pixels).max(axis=2)
    assert errors.max() <= 3


def test_a_part_of_an_inverse_union_keeps_its_colour_along_its_core():
    red = mb.capsule((5, 10.3), (55, 19), 5, color="red", falloff="inverse-square")
    blue = mb.ball((30, 50), 5, color="blue", falloff="inverse-square")
    assert not mb.render(red | blue, (60, 60), "pixels").pixels[:22, :, 2].any()


def test_a_core_that_loses_an_inverse_intersection_leaves_the_winner_its_colour():
    plate = mb.box((30, 30), 30, color="red", falloff="inverse-square")
    disc = mb.ball((5, 30), 50, color="lime", falloff="inverse-square")
    both = (plate + disc).replace(grouping=("&", 1, 1))
    assert (mb.render(both, (60, 60), "pixels").pixels[24:36, 24:36, :3] == (0, 255, 0)).all()


def test_a_core_beside_an_inverse_intersection_leaves_no_mark_in_its_shadow():
    disc = mb.ball((30, 30), 15, falloff="inverse-square")
    centers = np.random.default_rng(0).uniform(10, 55, (12, 2))
    cover = mb.Field([(30, 30), *centers], [60, *[5] * 12], falloff="inverse-square")
    both = (disc + cover).replace(grouping=("&", 1, 13))
    alone, cut = (mb.render(f, (60, 60), "pixels", "glossy").pixels[..., 3] for f in (disc, both))
    assert (cut >= 0.8 * alone - 3).all()
