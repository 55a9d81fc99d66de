import math
import operator
import re
from functools import reduce

import contourpy
import numpy as np
import oracle
import pytest
import shapely
from outlines import shape_of

import metaballs as mb
from metaballs import memory
from metaballs.meshing.outlines import nesting, outliner


def points_in(outline):
    return sum(map(len, outline.loops))


def apart(a, b, step):
    """The Hausdorff distance between two sets of lines."""

    def farthest(ours, theirs):
        lines = [shapely.get_coordinates(line) for line in shapely.get_parts(theirs)]
        ends = np.concatenate([np.stack([line[:-1], line[1:]], axis=1) for line in lines])
        points = shapely.points(shapely.get_coordinates(shapely.segmentize(ours, step)))
        tree = shapely.STRtree(shapely.linestrings(ends))
        return tree.query_nearest(points, return_distance=True)[1].max()

    return max(farthest(a, b), farthest(b, a))


def rounded_box(size, radius):
    x, y = np.divide(size, 2) - radius
    return shapely.box(-x, -y, x, y).buffer(radius, 256)


@pytest.mark.parametrize("degrees", [0, 45, 17.3])
def test_hairs_and_gaps_survive(degrees):
    hair = mb.ball((0, 0), 10) + mb.ball((50, 0), 10) + mb.capsule((0, 0), (50, 0), 0.06)
    shape = shape_of(mb.outline(hair.rotated(degrees))).geoms
    assert len(shape) == 1
    middle = shapely.affinity.rotate(shapely.box(23, -9, 27, 9), degrees, (0, 0))
    assert (shape[0] & middle).area == pytest.approx(4 * 0.12, rel=0.015)
    spike = mb.box((0, 0), (200, 20)) + mb.capsule((0, 0), (20, 80), 0.3)
    for field in (spike, mb.tube([(0, 0), (20, 100)], [5, 0.1])):
        assert len(mb.outline(field.rotated(degrees)).loops) == 1
    for gap, count in ((0.2, 2), (0.01, 2), (0, 1)):
        boxes = mb.box((0.2, 0), 20) | mb.box((20.2 + gap, 0), 20)
        assert len(shape_of(mb.outline(boxes.rotated(degrees))).boundary.geoms) == count


@pytest.mark.parametrize("degrees", [0, 90, 45, 0.3, 31])
@pytest.mark.parametrize(("size", "radius"), [((200, 0.1), 0.025), ((20, 20), 1e-4)])
def test_bars_and_crisp_boxes_take_few_points(size, radius, degrees):
    outline = mb.outline(mb.box((0, 0), size, radius).rotated(degrees))
    wanted = shapely.affinity.rotate(rounded_box(size, radius), degrees, (0, 0))
    assert points_in(outline) < 60
    assert (shape_of(outline) ^ wanted).area < 0.005 * wanted.area


def test_a_crisp_box_is_true_though_its_core_is_a_pole():
    outline = mb.outline(mb.box((0, 0), (3, 1), 0.0045, falloff="inverse-square"))
    wanted = rounded_box((3, 1), 0.0045)
    assert apart(shape_of(outline).boundary, wanted.boundary, 0.05) < outline.tolerance


def test_every_lone_ball_of_any_size_has_its_area():
    radii = np.random.default_rng(0).lognormal(0, 1.5, 900)
    centers = np.indices((30, 30)).reshape(2, -1).T * 4.1 * radii.max()
    outline = mb.outline(mb.Field(centers, radii))
    assert np.sort(outline.areas) == pytest.approx(np.pi * np.sort(radii) ** 2, rel=0.015)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("tolerance", [None, 0.2, 0.002])
def test_a_union_is_that_of_its_exact_shapes(seed, tolerance):
    random = np.random.default_rng(seed)
    centers, radii = random.uniform(0, 12, (40, 2)), random.lognormal(-0.3, 0.5, 40)
    field = mb.Field(centers, radii, grouping=("|", *[1] * 40))
    outline = mb.outline(field, bounds=((1, None), (11, 10)), tolerance=tolerance)
    discs = shapely.union_all(shapely.buffer(shapely.points(centers), radii, quad_segs=128))
    wanted, shape = discs & shapely.box(1, -99, 11, 10), shape_of(outline)
    assert len(outline.loops) == len(wanted.boundary.geoms)
    assert apart(shape.boundary, wanted.boundary, 0.05) < (tolerance or outline.tolerance)


def test_corners_are_points_of_the_outline():
    (loop,) = mb.outline(mb.ball((-0.6, 0)) | mb.ball((0.6, 0)), tolerance=0.02).loops
    for notch in ((0, 0.8), (0, -0.8)):
        assert np.hypot(*(loop - notch).T).min() < 2e-4
    (loop,) = mb.outline(mb.ball((0, 0), 100), bounds=((0, 0), (200, 0.1))).loops
    assert len(loop) == 4
    assert {(0, 0), (0, 0.1)} < set(map(tuple, loop))


@pytest.mark.parametrize("falloff", ["smooth", "inverse-square"])
@pytest.mark.parametrize("tolerance", [0.1, 0.004])
def test_blends_are_within_the_tolerance_of_contourpy(falloff, tolerance):
    threshold = 1.0 if falloff == "smooth" else 2.5
    field = oracle.random_field(3, 40, 2, 12.0, True, True, falloff=falloff, threshold=threshold)
    outline = mb.outline(field, bounds=((2, 2), (9, 9)), tolerance=tolerance)
    axis = np.linspace(2, 9, 400)
    values = oracle.value(field, np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2))
    contours = contourpy.contour_generator(axis, axis, values.reshape(400, 400))
    points, offsets = contours.filled(threshold, np.inf)
    rings = [ring for p, o in zip(points, offsets, strict=True) for ring in np.split(p, o[1:-1])]
    assert len(outline.loops) == len(rings)
    assert apart(shape_of(outline).boundary, shapely.MultiLineString(rings), 0.05) < tolerance


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("tolerance", [None, 5.0])
def test_crowded_loops_never_touch_even_in_a_file(tmp_path, seed, tolerance):
    field = oracle.random_field(seed, 250, 2, 20.0, True, True, reach=1.3)
    field |= mb.tube(np.random.default_rng(seed).uniform(0, 20, (12, 2)), 0.05)
    outline = mb.outline(
        field, bounds=((3, 2), (17, 19)) if seed % 2 else None, tolerance=tolerance
    )
    assert shape_of(outline).area > 50
    outline.save(tmp_path / "a.geojson")
    saved = shapely.from_geojson((tmp_path / "a.geojson").read_text())
    assert shapely.MultiPolygon(list(saved.geoms)).boundary.is_simple


@pytest.mark.parametrize(("seed", "reach"), [(15, 3), (27, 1.05), (30, 1.05), (2, 1.05)])
def test_steep_parts_leave_no_specks_at_their_corners(seed, reach):
    random = np.random.default_rng(seed)
    field = oracle.random_field(seed, 30, 2, 10.0, True, seed % 2 == 0, reach=reach)
    field |= mb.tube(random.uniform(0, 10, (6, 2)), 10 ** random.uniform(-2, 0, 6))
    field |= mb.box((5, 5), (7, 3), 1e-3).rotated(seed, about=(5, 5))
    outline = mb.outline(field)
    assert abs(outline.areas).min() > 1e-8
    assert shape_of(outline).area == pytest.approx(mb.outline(field, 0.01).area, rel=0.003)


def test_a_pool_takes_a_fifth_of_the_points_on_any_count_of_threads(threads):
    field, results = mb.Field(np.random.default_rng(0).uniform(0, (100, 40), (2000, 2))), []
    for count in (1, 5):
        threads(count)
        results.append(mb.outline(field))
    assert np.array_equal(*(np.concatenate(outline.loops) for outline in results))
    uniform = mb.outline(field, 1 / 32)
    assert 5 * points_in(results[0]) < points_in(uniform)
    assert results[0].area == pytest.approx(uniform.area, rel=0.002)
    assert (uniform.tolerance, uniform.cell) == (None, 1 / 32)
    assert 0 < results[0].cell < results[0].tolerance


def test_a_plateau_at_the_threshold_is_not_searched_for_ever():
    plateau = mb.Field([(0, 0)], 1, strengths=27 / 64, extents=(20, 20)) + mb.ball((0, 0), 3)
    assert shape_of(mb.outline(plateau)).area > 9 * math.pi


@pytest.fixture
def little_memory(monkeypatch):
    monkeypatch.setattr(memory, "SURELY_FITS", 0)
    for module in (memory, outliner):
        monkeypatch.setattr(module, "free_memory", lambda: 3e7)


@pytest.mark.parametrize("degrees", [0, 45, 107.3])
@pytest.mark.parametrize("radius", [0.02, 0.001])
def test_tiles_that_abut_are_one_piece_at_little_cost(little_memory, radius, degrees):
    tiles = reduce(operator.or_, [mb.box(place, 1, radius) for place in np.ndindex(2, 2)])
    outline = mb.outline(tiles.rotated(degrees))
    assert shape_of(outline).area == pytest.approx(4, rel=0.001)
    assert np.sign(outline.areas).tolist() == [1, -1]


@pytest.mark.parametrize("degrees", [146.39, 164.3])
def test_a_long_hair_is_one_loop(degrees):
    assert len(mb.outline(mb.capsule((0, 0), (5, 0), 0.001).rotated(degrees)).loops) == 1


def test_a_pole_in_a_part_that_loses_is_not_refined(little_memory):
    own = dict(falloff="inverse-square")
    dented = mb.ball((9, 0), **own) - mb.capsule((0, -3), (0.3, 3), **own)
    outline = mb.outline(mb.ball((0, 0), **own) | dented)
    assert outline.areas[0] == pytest.approx(math.pi, rel=0.002)


@pytest.mark.parametrize("start", range(3))
@pytest.mark.parametrize("flip", [1, -1])
def test_a_loop_that_is_level_with_anothers_tip_is_not_within_it(start, flip):
    triangle = (np.array([(0.0, 0), (1, 1), (-1, 1)]) * (1, flip))[::flip]
    beside = np.array([(3.0, 0), (4, -1), (4, 1)])
    assert nesting.nested([np.roll(triangle, start, axis=0), beside]).parents.tolist() == [-1, -1]


def test_a_refusal_names_a_tolerance_that_fits(little_memory):
    field = oracle.random_field(1, 400, 2, 60.0)
    with pytest.raises(ValueError, match="use a tolerance of") as refusal:
        mb.outline(field, tolerance=2e-5)
    assert mb.outline(field, tolerance=float(re.findall(r"\S+$", str(refusal.value))[0])).loops


def test_bad_tolerances_are_named():
    for options, words in (
        (dict(tolerance=0.1, cell=0.1), "not both"),
        (dict(tolerance=0), "tolerance .* 0"),
        (dict(tolerance=1e-9), "use 1e-05 or more"),
    ):
        with pytest.raises(ValueError, match=words):
            mb.outline(mb.ball((0, 0)), **options)
