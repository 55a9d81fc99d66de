import math

import contourpy
import numpy as np
import oracle
import pytest
import shapely
from outlines import shape_of

import metaballs as mb
from metaballs.meshing.outlines import outliner, sample_grid


def ring(radius, size, count):
    turns = np.arange(count) * 2 * np.pi / count
    return mb.Field(radius * np.column_stack([np.cos(turns), np.sin(turns)]), size)


@pytest.mark.parametrize(("radius", "offset"), [(50, 0), (1e-9, 0), (1e9, 0), (1, 1e6)])
def test_a_lone_ball_is_a_circle_true_to_a_2000th(radius, offset):
    outline = mb.outline(mb.ball((offset, -offset), radius))
    (loop,) = outline.loops
    both = np.concatenate([loop, (loop + np.roll(loop, 1, axis=0)) / 2])
    assert abs(np.hypot(*(both - (offset, -offset)).T) / radius - 1).max() < 1 / 2000
    assert shape_of(outline).area == pytest.approx(math.pi * radius**2, rel=5e-4, abs=0)


def test_a_short_reach_is_as_smooth():
    (loop,) = mb.outline(mb.ball((0, 0), 1, reach=1.05)).loops
    assert abs(np.hypot(*loop.T) - 1).max() < 1 / 2000


@pytest.mark.parametrize("falloff", ["smooth", "inverse-square"])
@pytest.mark.parametrize("shaped", [False, True])
def test_it_matches_contourpy_on_the_exact_field(falloff, shaped):
    threshold = 1.0 if falloff == "smooth" else 2.5
    field = oracle.random_field(3, 40, 2, 12.0, True, shaped, falloff=falloff, threshold=threshold)
    axis = np.arange(-70, 190) * 0.1
    values = oracle.value(field, np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2))
    theirs = contourpy.contour_generator(axis, axis, values.reshape(260, 260)).lines(threshold)
    outline = mb.outline(field, cell=0.1)
    assert len(outline.loops) == len(theirs)
    apart = shapely.hausdorff_distance(shape_of(outline).boundary, shapely.MultiLineString(theirs))
    assert apart < 0.002


@pytest.mark.parametrize("seed", range(6))
def test_a_grid_too_coarse_for_its_balls_still_gives_sound_loops(seed):
    field = oracle.random_field(seed, 2500, 2, 50.0, reach=1.3)
    outline = mb.outline(field, 0.8, ((5, None), (44, 40)) if seed % 2 else None)
    assert shape_of(outline).area > 500


def test_islands_nest_within_holes():
    outline = mb.outline(ring(12, 1, 60) + ring(6, 1, 30) + mb.ball((0, 0), 1))
    assert outline.parents.tolist() == [-1, 0, 1, 2, 3]
    assert [len(piece) for piece in outline.pieces] == [2, 2, 1]
    shape_of(outline)


def test_samples_equal_to_the_threshold_leave_loops_apart():
    centers = np.indices((6, 6)).reshape(2, -1).T * 4
    field = mb.Field(centers, 1, falloff=mb.Smooth(reach=2))
    assert field([(1, 0)]) == pytest.approx(1)
    assert len(shape_of(mb.outline(field, cell=1)).geoms) in (0, 36)
    plateau = mb.Field([(0, 0)], 1, strengths=27 / 64, extents=(20, 20)) + mb.ball((0, 0), 3)
    assert shape_of(mb.outline(plateau, cell=1)).area > 25


def test_loops_close_where_two_blocks_disagree_on_a_sample(monkeypatch):
    def disagreeing(start, stop, curve, balls, domain, blocks, out, exact=sample_grid._sum_blocks):
        exact(start, stop, curve, balls, domain, blocks, out)
        for block in range(start, stop):
            out[block] *= 1 + 9e-4 * np.random.default_rng(block).choice([-1, 1], 256)

    monkeypatch.setattr(sample_grid, "_sum_blocks", disagreeing)
    field = mb.Field([(0, 0)], 1, strengths=27 / 64, extents=(3, 3))  # It is 1 all over the box.
    assert len(shape_of(mb.outline(field, 0.1)).geoms) > 50


@pytest.mark.parametrize("seed", range(4))
def test_loops_close_where_a_block_was_wrongly_dropped(monkeypatch, seed):
    def careless(*arguments, exact=outliner.surface_blocks, **options):
        blocks = exact(*arguments, **options)
        return blocks.select(np.random.default_rng(seed).random(len(blocks.spans)) > 0.2)

    monkeypatch.setattr(outliner, "surface_blocks", careless)
    assert shape_of(mb.outline(oracle.random_field(seed, 300, 2, 25.0), 0.07)).area > 100


def test_many_inverse_balls_give_sound_loops_on_the_threshold():
    field = oracle.random_field(4, 3000, 2, 200.0, False, falloff="inverse-square", threshold=1.5)
    outline = mb.outline(field, 0.15)
    assert len(shape_of(outline).geoms) > 100
    assert np.median(abs(oracle.value(field, np.concatenate(outline.loops)[::99]) - 1.5)) < 0.01


def test_bounds_cut_exactly():
    field = oracle.random_field(5, 60, 2, 10.0)
    whole, cut = shape_of(mb.outline(field)), mb.outline(field, bounds=((2, 3), (7.5, None)))
    wanted = whole & shapely.box(2, 3, 7.5, 99)
    assert shape_of(cut).bounds[:3] == (2, 3, 7.5)
    assert (shape_of(cut) ^ wanted).area < 1e-3 * wanted.area
    filled = mb.outline(mb.ball((0, 0), 100), bounds=((0, 0), (2, 1)))
    assert shape_of(filled).area == pytest.approx(2, rel=1e-6)


@pytest.mark.parametrize(
    ("field", "bounds"),
    [
        (mb.Field(np.empty((0, 2))), None),
        (mb.ball((0, 0), 0, color="red"), None),
        (-mb.ball((0, 0), 1), None),
        (mb.Field([(0, 0)], strengths=0.1), None),
        (mb.ball((0, 0), 1), ((5, 5), None)),
    ],
)
@pytest.mark.parametrize("cell", [None, 0.1])
def test_no_inside_gives_no_loops(field, bounds, cell):
    outline = mb.outline(field, cell, bounds)
    assert (outline.loops, outline.pieces, outline.area, outline.length) == ([], [], 0, 0)
    assert (outline.bounds[0] < outline.bounds[1]).all()
    assert "<path" not in outline._repr_svg_()


def test_the_default_keeps_tiny_islands_and_holes_at_little_cost():
    tiny = mb.ball((3, 0), 1e-3) + mb.ball((3, 1), 1e-7) + mb.ball((0.1, 0), 1e-5)
    pin = mb.Field([(0.3, 0.2)], 1e-4, strengths=-3)
    outline = mb.outline(mb.ball((0, 0), 1) + tiny + pin)
    assert sorted(map(len, outline.pieces)) == [1, 1, 2]
    assert sorted(outline.areas)[1:3] == pytest.approx([np.pi * 1e-14, np.pi * 1e-6], 0.01, 0)
    assert sum(map(len, outline.loops)) < 100_000
    shape_of(outline)


def test_loops_of_very_different_sizes_nest():
    field = ring(40, 4, 50) + ring(12, 0.1, 500) + mb.ball((0, 0), 4) + mb.ball((0, 10), 0.01)
    outline = mb.outline(field)
    assert outline.parents.tolist() == [-1, 0, 1, 2, 3, 3]
    shape_of(outline)


@pytest.mark.parametrize("falloff", ["smooth", "inverse-square"])
def test_the_default_keeps_a_small_ball_beside_a_large_one(falloff):
    outline = mb.outline(mb.Field([(0, 0), (1.1, 0)], [1, 0.002], falloff=falloff))
    assert len(shape_of(outline).geoms) == 2


@pytest.mark.parametrize("bounds", [None, ((4, 4), (16, 17))])
def test_the_default_has_each_centre_on_its_own_side_at_any_mix_of_sizes(bounds):
    random = np.random.default_rng(1)
    centers, radii = random.uniform(0, 20, (150, 2)), 2 * 10 ** random.uniform(-4, 0, 150)
    field = mb.Field(centers, radii, strengths=random.choice([1, 1, -4], 150))
    inside = oracle.value(field, centers) > 1
    if bounds:
        inside &= ((centers > bounds[0]) & (centers < bounds[1])).all(axis=1)
    shape = shape_of(mb.outline(field, bounds=bounds))
    assert (shapely.contains_xy(shape, *centers.T) == inside).all()


def test_a_wide_plate_with_a_tiny_radius_is_not_filled_with_tiny_blocks():
    plate = mb.Field([(9, 0)], 1e-5, extents=(2, 2))
    outline = mb.outline(mb.ball((0, 0), 1) + plate + mb.ball((1.001, 0), 1e-5))
    assert shape_of(outline).area == pytest.approx(16 + np.pi, rel=1e-3)


def test_threads_change_nothing(threads):
    field = oracle.random_field(2, 3000, 2, 90.0)
    results = []
    for count in (1, 5):
        threads(count)
        results.append(np.concatenate(mb.outline(field, 0.05).loops))
    assert np.array_equal(*results)


def test_a_loop_has_the_mean_colour_along_it():
    field = mb.Field([(0, 0), (9, 9), (10, 9)], colors=["teal", "red", "blue"])
    lone, pair = mb.outline(field).colors
    assert lone == pytest.approx([0, 128 / 255, 128 / 255], abs=0.002)
    assert pair == pytest.approx(oracle.to_srgb(np.array([0.5, 0, 0.5])), abs=0.03)


@pytest.mark.parametrize("cell", [1e-8, 1e-11])
def test_a_cell_too_small_for_memory_is_refused(cell):
    with pytest.raises(ValueError, match="larger cell"):
        mb.outline(oracle.random_field(0, 40, 2), cell)


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e-9, 0), (1, 1e6)])
def test_a_cut_makes_a_hole_of_the_exact_size(scale, offset):
    def placed(field):
        return field.scaled(scale).moved((offset, 0))

    tags = mb.outline(placed(mb.Field([(0, 0), (50, 0)], 10, colors=["red", "blue"])))
    cut = tags.cut(placed(mb.ball((45, 1), 2)))
    shape_of(cut)
    assert cut.parents.tolist() == [-1, -1, 1]
    radii = np.hypot(*((cut.loops[2] - (offset, 0)) / scale - (45, 1)).T)
    assert radii == pytest.approx(2, rel=1e-3)
    assert cut.colors.round(2).tolist() == [[1, 0, 0], [0, 0, 1], [0, 0, 1]]


@pytest.mark.parametrize("seed", range(4))
def test_outlines_that_share_a_grid_and_even_balls_cut_cleanly(tmp_path, seed):
    centers = np.random.default_rng(seed).integers(0, 24, (60, 2)) * 0.75
    a, b = (mb.outline(mb.Field(part), 0.125) for part in (centers[:40], centers[30:]))
    cut, wanted = a.cut(b), shape_of(a) - shape_of(b)
    assert (shape_of(cut) ^ wanted).area < 2e-3 * wanted.area
    cut.save(tmp_path / "a.geojson")
    saved = shapely.from_geojson((tmp_path / "a.geojson").read_text())
    assert shapely.MultiPolygon(list(saved.geoms)).boundary.is_simple


def test_a_cut_may_miss_or_leave_nothing():
    disc = mb.outline(mb.ball((0, 0), color="red"))
    assert disc.cut(mb.ball((9, 0))).area == disc.area
    for everything in (disc, mb.ball((0, 0), 100)):
        assert disc.cut(everything).cut(disc).loops == []
    with pytest.raises(TypeError, match="a Field or an Outline, not 'drill'"):
        disc.cut("drill")


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="2D field"):
        mb.outline(mb.ball((0, 0, 0), 1))
    with pytest.raises(TypeError, match="takes a Field"):
        mb.outline([(0, 0)])
    with pytest.raises(ValueError, match=r"cell .* -1"):
        mb.outline(mb.ball((0, 0), 1), -1)
