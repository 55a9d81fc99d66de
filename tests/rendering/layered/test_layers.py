import numpy as np
import pytest

import metaballs as mb

FRONT = mb.Camera((0, -30, 0), (0, 0, 0), orthographic=True, fov=2 * np.degrees(np.arctan(0.1)))
"""It shows from -3 to 3."""
SIZE = 60, 60


def draw(layers, camera=FRONT, **options):
    return np.asarray(mb.render(layers, SIZE, camera=camera, **options), int)


def at(pixels, x, z):
    return pixels[int(30 - 10 * z), int(30 + 10 * x)]


def crowd(seed, count=12, **options):
    random = np.random.default_rng(seed)
    radii = random.uniform(0.5, 1, count) * count ** (-1 / 3)
    return mb.Field(random.uniform(-2, 2, (count, 3)), radii, **options)


def slab(y, thickness, color="white"):
    return mb.mesh(mb.box((0, y, 0), (9, thickness, 9), 0, color=color))


@pytest.mark.parametrize("count", [12, 300])
@pytest.mark.parametrize("seed", range(2))
def test_opaque_layers_hide_one_another_by_depth(seed, count):
    fields = [crowd(seed, count, colors="red"), crowd(seed + 9, count)]
    layers = [mb.Layer(fields[0], "matte"), mb.Layer(fields[1], mb.Matte(color="blue"))]
    options = {"size": SIZE, "camera": FRONT, "depth": True, "antialias": False}
    both, (a, b) = mb.render(layers, **options), (mb.render(f, **options).depth for f in fields)
    assert np.isclose(both.depth, np.minimum(a, b), atol=2e-3).mean() > 0.999
    red, _, blue, _ = both.pixels.transpose(2, 0, 1).astype(int)
    assert (red > blue)[a < b - 0.01].all()
    assert (red < blue)[b < a - 0.01].all()


def test_a_mesh_is_drawn_like_its_field():
    field = crowd(3, colors=np.random.default_rng(0).random((12, 3)))
    ours, theirs = draw(mb.mesh(field, tolerance=0.003)), draw(field)
    assert (abs(ours - theirs).max(axis=-1) > 24).mean() < 0.02


def test_a_layer_out_of_sight_changes_nothing():
    field = crowd(4, colors="teal")
    assert abs(draw([field, mb.Layer(field, opacity=0)]) - draw(field)).max() <= 1


@pytest.mark.parametrize("opacity", [0.1, 0.4, 0.9])
def test_opacity_is_the_share_that_a_layer_hides(opacity):
    pixels = draw(mb.Layer(mb.ball((0, 0, 0), 2), "matte", opacity))
    assert at(pixels, 0, 0)[3] == pytest.approx(255 * opacity, abs=2)


@pytest.mark.parametrize(("style", "opacity"), [("matte", 0.3), ("glass", 1), ("water", 1)])
def test_what_lies_within_a_see_through_layer_shows(style, opacity):
    shell = mb.Layer(mb.ball((0, 0, 0), 2, color="white"), style, opacity)
    red, green, _, alpha = at(draw([shell, mb.ball((0, 0, 0), 0.5, color="red")]), 0, 0)
    assert alpha == 255
    assert red > green + 60


@pytest.mark.parametrize("index", [1.2, 1.8])
def test_a_slab_shifts_what_is_behind_it_by_snells_law(index):
    glass = mb.Layer(slab(0, 2).rotated(40), mb.Glass(index=index))
    red, green = draw([glass, mb.ball((0, 8, 0), 0.4, color="red")])[30, :, :2].T
    angle = np.radians(40)
    bent = np.arcsin(np.sin(angle) / index)
    middle = (np.average(np.arange(60) + 0.5, weights=red - green > 40) - 30) / 10
    assert abs(middle) == pytest.approx(2 * np.sin(angle - bent) / np.cos(bent), abs=0.07)


def test_clear_layers_that_touch_have_no_seam(monkeypatch):
    # The room is blurred a little more after each surface, seam or none.
    monkeypatch.setattr("metaballs.rendering.layered.integrator.blurred", lambda room, *_: room)
    glass, target = mb.Glass(index=1.5, shadows=False), mb.ball((0, 8, 0), 1)
    halves = [mb.Layer(slab(y, 1).rotated(40), glass) for y in (-0.5, 0.5)]
    whole = mb.Layer(slab(0, 2).rotated(40), glass)
    changes = abs(draw([*halves, target]) - draw([whole, target]))[15:45, 15:45].max(axis=-1)
    assert (changes > 3).mean() < 0.03  # A few pixels on the target's edge.


@pytest.mark.parametrize(("style", "least"), [("metal", 80), (mb.Glass(index=2.5), 15)])
def test_a_layer_reflects_another(style, least):
    mirror = mb.Layer(slab(0, 0.3).rotated(45), style)
    red, green = at(draw([mirror, mb.ball((7, 0, 0), 1, color="red")]), 0, 0)[:2]
    assert red > green + least


def test_a_layer_shadows_another_softly_and_glass_does_so_lightly():
    wall, size = mb.Layer(slab(2, 0.5), "matte"), np.s_[30:, 30:, 1]
    ball = mb.ball((-1.2, -1, 1.7), 0.9)
    lit = draw([wall, mb.Layer(ball, mb.Matte(shadows=False))])[size]
    hard, light = (lit - draw([wall, mb.Layer(ball, style)])[size] for style in ("matte", "glass"))
    assert hard.max() > 50
    assert 5 < light.max() < hard.max() / 2
    assert ((hard > 0.2 * hard.max()) & (hard < 0.8 * hard.max())).sum() > 60


def test_bounds_on_a_layer_show_a_section_of_it_alone():
    hollow = mb.mesh(mb.ball((0, 0, 0), 2)).cut(mb.ball((0, 0, 0), 1.5))
    layers = [mb.Layer(hollow, bounds=((None, 0, None), None)), mb.ball((0, -3, 0), 0.5)]
    depth = mb.render(layers, SIZE, camera=FRONT, depth=True).depth - 30
    found = [at(depth, x, 0) for x in (0, 1, 1.75)]
    assert found == pytest.approx([-3.5, np.sqrt(1.5**2 - 1.05**2), 0], abs=0.1)


def test_water_is_deeper_in_colour_with_depth_and_its_floor_shows_through():
    above = mb.Camera((0, -0.01, 30), (0, 0, 0), orthographic=True, fov=FRONT.fov)
    pools = mb.box((-1.5, 0, 0.1), (2.8, 6, 0.2), 0) | mb.box((1.5, 0, 0.6), (2.8, 6, 1.2), 0)
    pixels = draw(mb.mesh(pools), above, style="water")
    shallow, deep = pixels[15:45, 8:22], pixels[15:45, 38:52]
    assert (pixels[..., 3] == 255).all()
    assert deep[..., 0].mean() < shallow[..., 0].mean() - 30
    assert deep[..., 2].mean() > deep[..., 0].mean() + 40
    assert min(np.ptp(part[..., 2]) for part in (shallow, deep)) >= 8


def test_layers_are_the_same_on_any_number_of_threads(threads):
    layers = [mb.Layer(crowd(1), "water"), mb.Layer(crowd(2), opacity=0.5), crowd(3)]
    threads(1)
    alone = np.asarray(mb.render(layers, 150))
    threads(3)
    assert np.array_equal(mb.render(layers, 150), alone)


def test_empty_layers_are_passed_over():
    nothing, ball = mb.Field(np.empty((0, 3))), mb.ball((0, 0, 0))
    assert not draw([nothing, mb.mesh(nothing)]).any()
    assert not draw(nothing, style="water").any()
    assert abs(draw([mb.Field([]), nothing, ball]) - draw(ball)).max() <= 1


def test_flat_layers_lie_over_one_another_in_linear_light():
    under, over = mb.ball((0, 0), 2, color="black"), mb.ball((2, 0), 2, color="white")
    top = mb.Layer(over, opacity=0.5, bounds=(None, (3, None)))
    row = np.asarray(mb.render([under, top], (80, 60), ((-3, -3), (5, 3))), int)[30]
    assert row[20].tolist() == [0, 0, 0, 255]
    assert row[40] == pytest.approx([188, 188, 188, 255], abs=1)
    assert row[55] == pytest.approx([255, 255, 255, 128], abs=1)
    assert not row[65].any()


def test_flat_layers_are_framed_together():
    picture = mb.render([mb.ball((0, 0)), mb.ball((10, 4))], 100, background="white")
    (left, top), (right, bottom) = picture.bounds
    assert (left < -1, top < -1, 11 < right < 12, 5 < bottom < 6) == (True,) * 4
    assert (picture.pixels[..., 3] == 255).all()


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mb.render([]), "nothing to draw"),
        (lambda: mb.render([mb.ball((0, 0)), mb.ball((0, 0, 0))]), "mix 2D and 3D"),
        (lambda: mb.render([(0, 0), (1, 1)]), "takes a Field or a Mesh"),
        (lambda: mb.Layer(mb.ball((0, 0)), opacity=40), "opacity"),
        (lambda: mb.Layer(mb.ball((0, 0)), "water"), "cannot draw a 2D"),
        (lambda: mb.render(mb.ball((0, 0, 0)), 9, style="water", device="gpu"), "GPU draws no"),
    ],
)
def test_bad_layers_are_refused(make, message):
    with pytest.raises((TypeError, ValueError), match=message):
        make()


def test_an_empty_frame_of_a_film_keeps_its_floor():
    def drops(time):
        return mb.Field(np.zeros((int(time < 0.5), 3)))

    full, empty = map(
        np.asarray, mb.Scene(drops, seconds=1, fps=2, style="water", size=60).frames()
    )
    assert empty[-1, :, 3].all()
    assert abs(full[-1, -1].astype(int) - empty[-1, -1]).max() < 12


def test_a_section_of_a_fluid_shows_the_colours_within():
    points = (np.indices((10, 6, 10)).reshape(3, -1).T - (4.5, 2.5, 4.5)) / 2
    water = mb.fluid(points, 0.25, color_by="z", colormap=["blue", "red"])
    pixels = draw(water, bounds=((None, 0, None), None), style="matte")
    assert at(pixels, 0, 1.8)[0] > at(pixels, 0, -1.8)[0] + 60


def test_a_stray_atom_is_left_out_of_the_view(capsys):
    positions = np.random.default_rng(0).uniform(0, 15, (200, 3))
    atoms = mb.Particles(np.vstack([positions, [9999.999] * 3]), np.full(201, 1.7))
    wanted = np.asarray(mb.render(mb.molecule(atoms[:-1]), SIZE), int)
    for picture in mb.render(m := mb.molecule(atoms), SIZE), mb.Scene(m, size=SIZE).render():
        assert abs(np.asarray(picture) - wanted).mean() < 8
    assert capsys.readouterr().err.count("1 stray ball") == 2
