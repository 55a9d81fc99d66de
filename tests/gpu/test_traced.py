import numpy as np
import pytest
import trimesh
from parts import machine
from skins import globe

import metaballs as mb

SIZE, SMALL = (163, 122), (82, 61)
RANDOM = np.random.default_rng(7)
CENTERS, RADII = RANDOM.uniform(0, 5, (40, 3)), RANDOM.uniform(0.3, 0.6, 40)
COLORS, STRENGTHS = RANDOM.random((40, 3)), np.where(np.arange(40) % 9, 1, -0.7)
CUT = (None, 1.5, None), (None, None, 3.5)


def crowd(falloff="smooth", thinner=1):
    radii = RADII / thinner
    return mb.Field(CENTERS, radii, strengths=STRENGTHS, colors=COLORS, falloff=falloff)


def sculpture():
    body = mb.ellipsoid((0, 0, 0), (1.3, 1, 0.8), color="tomato") + mb.ball((1.6, 0, 0.6), 0.6)
    horn = mb.tube([(0, 0, 0.5), (-0.5, 0.5, 2)], [0.5, 0.15], color="gold")
    plate = mb.box((0, 0, -1), (3, 2, 0.4), color="teal").rotated(20)
    return (body | horn | plate) - (mb.ball((0, -1, 0), 0.4) | mb.ball((0.5, -1, 0.3), 0.3))


def assert_traced_alike(device, field, **options):
    options = {"size": SIZE, **options}
    ours, theirs = mb.render(field, **options, device=device), mb.render(field, **options)
    expected = np.asarray(theirs, int)
    assert (expected != expected[0, 0]).any(-1).mean() > 0.05, "there is nothing to compare"
    assert (abs(np.asarray(ours, int) - expected).max(-1) > 2).mean() <= 0.002
    return ours, theirs


@pytest.mark.parametrize(
    ("falloff", "thinner", "style"),
    [
        ("smooth", 1, "glossy"),
        (mb.Smooth(power=2), 1, "glass"),
        ("wyvill", 1, "metal"),
        ("spline", 1, "toon"),
        ("cone", 1, mb.Matte(floor=True, color="tan", light=60)),
        ("gaussian", 1, "depth"),
        ("inverse", 6, "normals"),
        ("inverse-square", 1.7, mb.Glossy(occlusion=False)),
        (mb.Custom(lambda t: np.minimum(2 - t, 1.5), reach=2), 1, "normals"),
    ],
)
def test_each_falloff_and_style_looks_as_on_the_cpu(device, falloff, thinner, style):
    """Inverse balls all reach every ray, so their pictures are smaller."""
    size = SIZE if thinner == 1 else SMALL
    assert_traced_alike(device, crowd(falloff, thinner), style=style, size=size)


@pytest.mark.parametrize("camera", [None, mb.Camera((0, 0.1, 0), (1, -1, 0.3), fov=100)])
def test_shapes_and_unions_look_as_on_the_cpu_from_outside_and_inside(device, camera):
    assert_traced_alike(device, sculpture(), camera=camera)


@pytest.mark.parametrize(
    "options",
    [
        dict(antialias=False, background="#20304080"),
        dict(bounds=CUT),
        dict(camera=mb.Camera(orthographic=True), bounds=CUT),
        dict(camera=mb.Camera(azimuth=0, elevation=0, orthographic=True)),
        dict(camera=mb.Camera(fov=1)),
    ],
)
def test_cuts_and_cameras_look_as_on_the_cpu(device, options):
    assert_traced_alike(device, crowd(), **options)


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e9, 0), (1, 1e6)])
def test_neither_size_nor_distance_from_zero_matters(device, scale, offset):
    field = crowd().scaled(scale).moved((offset, -offset, offset))
    ours, theirs = assert_traced_alike(device, field, depth=True)
    assert np.isclose(ours.depth, theirs.depth, rtol=1e-4, atol=0).mean() >= 0.998


def test_parts_look_as_on_the_cpu(device):
    """In two pictures, since a ray past all of them takes more steps than Mesa allows."""
    assert_traced_alike(device, machine(corner=0.8), size=SMALL)
    tetrahedron = trimesh.convex.convex_hull([(0, 0, 0), *2 * np.eye(3)])
    crossing = mb.part(tetrahedron + tetrahedron.copy().apply_translation((0.4, 0.3, 0.2)), 0.6)
    dented = crossing - mb.ball((1, 0, 0.5), 0.4)
    assert_traced_alike(device, dented | mb.ball((0, 2, 1), 0.5), size=SMALL)


def test_unions_of_thousands_of_inverse_balls_look_as_on_the_cpu(device):
    centers = np.random.default_rng(1).uniform(0, 14, (2000, 3))
    field = mb.Field(centers, 0.12, colors=centers / 14, falloff="inverse-square")
    field = field.replace(radii=0.15, grouping=("|", 1200, 760, *[1] * 40))
    assert_traced_alike(device, field, size=48, antialias=False, style=mb.Glossy(occlusion=False))


def test_a_crowd_in_metal_looks_as_on_the_cpu(device):
    centers = np.random.default_rng(1).uniform(0, 16, (1000, 3))
    field = mb.Field(centers, 0.55, colors="silver", falloff="wyvill")
    assert_traced_alike(device, field, size=64, style="metal")


def test_balls_under_a_pixel_look_as_on_the_cpu(device):
    assert_traced_alike(device, crowd(thinner=8), size=24)


def test_a_part_that_is_far_away_costs_no_accuracy(device):
    field = crowd().moved((-1e6, 0, 0)) + crowd()
    assert_traced_alike(device, field, camera=mb.Camera((9, -7, 6), (2.5, 2.5, 2.5)))


def test_a_picture_of_nothing_is_its_background(device):
    field = mb.Field([(0, 0, 0)], strengths=-1, colors="red")
    picture = mb.render(field, (9, 5), background="white", depth=True, device=device)
    assert (picture.pixels == 255).all()
    assert np.isinf(picture.depth).all()


def test_a_ray_that_leaves_through_a_cap_has_the_colour_of_the_balls(device):
    camera, bounds = mb.Camera((0, 0, 0), (0, 1, 0)), (None, (None, 0.3, None))
    for where in ("cpu", device):
        picture = mb.render(
            mb.ball((0, 0, 0), 1, color="lime"), 8, bounds, None, camera, device=where
        )
        red, green, blue, _ = picture.pixels[4, 4].astype(int)
        assert green > 1.5 * max(red, blue)


def test_a_driver_that_cuts_loops_short_gives_an_error_and_no_wrong_picture(device):
    from metaballs.gpu import devices, loop_guard

    centers = np.random.default_rng(1).uniform(0, 1e-3, (70_000, 3))
    field = mb.Field(centers, strengths=1 / 70_000, colors="red")
    options = dict(size=(4, 4), antialias=False)
    if devices.on_thread(loop_guard.are_limited):
        with pytest.raises(ValueError, match="stops after 65,536 steps"):
            mb.render(field, **options, device=device)
    else:
        assert_traced_alike(device, field, **options)


def test_a_skin_looks_as_on_the_cpu(device):
    assert_traced_alike(device, globe(), bounds=((None, -4, None), (None, None, 11)))
    assert_traced_alike(device, globe() + mb.ball((30, 0, 13), 2, color="red"))


@pytest.mark.parametrize("surface", ["excluded", "gaussian"])
def test_opaque_layers_of_one_style_are_drawn_as_one_solid(device, surface):
    atoms = mb.Particles(CENTERS * 2, attributes={"element": np.resize(["C", "N", "O"], 40)})
    layers = [mb.molecule(half, surface=surface) for half in (atoms[:30], atoms[30:])]
    assert_traced_alike(device, layers, style=mb.Glossy(occlusion=False, shadows=False))
    for unlike in [layers[0], mb.Layer(layers[1], "matte")], mb.Layer(layers[0], opacity=0.5):
        with pytest.raises(ValueError, match="GPU draws no"):
            mb.render(unlike, 9, device=device)
    with pytest.raises(ValueError, match="GPU draws no"):
        mb.render(layers, 9, style="glass", device=device)
