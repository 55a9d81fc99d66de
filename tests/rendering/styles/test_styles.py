import dataclasses
import json

import numpy as np
import oracle
import pytest
from scipy.ndimage import gaussian_filter, laplace

import metaballs as mb
from metaballs.rendering.styles.catalog import STYLES

FALLOFFS = ["smooth", "inverse"]
MIDDLE = 100.5, 100.5


def lone(style, falloff, radius=40, **options):
    """A ball in the middle of pixel (100, 100)."""
    return mb.render(mb.ball(MIDDLE, radius, falloff=falloff), 201, "pixels", style, **options)


def values(field, picture):
    return oracle.value(field, oracle.pixel_centers(picture)).reshape(picture.size[::-1])


def test_threshold_has_two_tones_parted_at_the_threshold():
    field = oracle.random_field(1, 12, 2, threshold=0.7)
    picture = mb.render(field, (90, 61), style="threshold")
    value = values(field, picture)
    expected = np.where(value[..., None] > 0.7, [255] * 4, [0, 0, 0, 255])
    assert (picture.pixels == expected)[abs(value - 0.7) > 1e-3].all()
    clear = mb.render(field, 64, style=mb.Threshold("red"), background="transparent")
    assert np.unique(clear.pixels.reshape(-1, 4), axis=0).tolist() == [[0] * 4, [255, 0, 0, 255]]


@pytest.mark.parametrize("falloff", FALLOFFS)
def test_a_band_holds_the_values_within_its_margin(falloff):
    field = mb.Field([(0, 0), (2.4, 0), (1, 1)], [1, 1, 0.3], strengths=[1, 1, -1], falloff=falloff)
    picture = mb.render(field, 120, style=mb.Membrane(0.2), antialias=False)
    miss = abs(values(field, picture) - 1)
    assert ((picture.pixels[..., 3] == 255) == (miss < 0.2))[abs(miss - 0.2) > 5e-3].all()


@pytest.mark.parametrize("falloff", FALLOFFS)
@pytest.mark.parametrize("radius", [15, 80])
def test_a_stroke_is_as_wide_as_asked_on_any_ball_and_spares_its_centre(falloff, radius):
    picture = lone(mb.Membrane(width=5), falloff, radius)
    distances = np.linalg.norm(oracle.pixel_centers(picture) - MIDDLE, axis=1)
    covered = np.clip(3 - abs(distances - radius), 0, 1)
    assert abs(picture.pixels[..., 3].ravel() / 255 - covered).max() < 0.2


def test_a_list_of_colours_blends_in_linear_light():
    palette = lone(mb.Palette(["red", "lime"]), "smooth").palette
    share = np.arange(256) / 255
    expected = 255 * oracle.to_srgb(np.column_stack([1 - share, share, 0 * share]))
    assert abs(palette[:, :3] - expected).max() < 0.6


def test_a_named_map_is_cmaps():
    import cmap

    expected = cmap.Colormap("magma").lut(256) * 255
    assert abs(lone(mb.Palette("magma"), "smooth").palette - expected).max() < 0.6


def test_bands_are_flat_and_the_last_begins_at_the_top():
    picture = lone(mb.Palette("grey", bands=4, top=2), "inverse", 41)
    grey = picture.pixels[100, 100:, 0]
    assert np.flatnonzero(np.bincount(grey) > 1).tolist() == [0, 85, 170, 255]
    assert (grey > 220).sum() in (20, 21)


@pytest.mark.parametrize("style", ["palette", "threshold", mb.Palette(["transparent", "teal"], 5)])
def test_a_palette_picture_has_indices_until_it_is_drawn_on(style):
    picture = lone(style, "inverse", 20)
    assert np.array_equal(picture.palette[picture.indices], picture.pixels)
    picture.pixels[3, 4] = 1, 2, 3, 255
    assert picture.indices is None
    assert lone("solid", "smooth").indices is None


@pytest.mark.parametrize("falloff", FALLOFFS)
def test_glow_fades_all_the_way_out_with_no_ring(falloff):
    pixels = lone("glow", falloff, 30, background="black").pixels
    brightness = pixels[100, 100:, :3].sum(axis=1, dtype=int)
    steps = -np.diff(brightness)
    assert brightness[40] > 30
    assert brightness[-1] == 0
    assert steps.min() >= 0
    assert steps[brightness[1:] == 0].max() <= 3


@pytest.mark.parametrize("falloff", [*FALLOFFS, "cone"])
def test_glossy_is_smooth_through_a_centre_and_lit_from_the_lamp(falloff):
    grey = lone(mb.Glossy(light=90), falloff, 80).pixels[..., 1].astype(float)
    assert abs(laplace(gaussian_filter(grey, 1)))[90:111, 90:111].max() < 0.5
    row, column = np.argwhere(grey > 240).mean(axis=0)
    assert row == pytest.approx(100, abs=0.5)
    assert 125 < column < 175


@pytest.mark.parametrize("falloff", ["smooth", "gaussian", "inverse-square"])
@pytest.mark.parametrize("seed", range(3))
def test_a_droplet_never_lightens_a_large_balls_shadow(falloff, seed):
    random = np.random.default_rng(seed)
    large = mb.ball((0, 0), 100, falloff=falloff)
    drops = mb.Field(random.normal(60, 60, (40, 2)), random.uniform(3, 12, 40), falloff=falloff)
    view = dict(size=200, bounds=((-200, -200), (200, 200)), style="glossy")
    alone = mb.render(large, **view).pixels[..., 3].astype(int)
    outside = mb.render(large, **view | {"style": "solid"}).pixels[..., 3] == 0
    for both in (large + drops, large | drops):
        assert (mb.render(both, **view).pixels[..., 3] - alone)[outside].min() >= -5


def test_a_merged_droplet_has_no_crease_or_grey_ring():
    field = mb.Field([(0, 0), (100, 40), (45, 125)], [100, 12, 12], colors="blue")
    view = dict(size=100, bounds=((70, 20), (110, 60)), background="white")
    grey = mb.render(field, style="glossy", **view).pixels[..., 0].astype(float)
    y, x = np.indices(grey.shape) * 0.4 + np.reshape((20, 70), (2, 1, 1))
    within = np.hypot(x, y) < 99
    assert abs(laplace(grey))[within & (x > 71) & (y > 21)].max() < 12


def test_glossy_has_solids_outline_and_a_shadow_away_from_the_lamp():
    bare, solid = lone(mb.Glossy(shadows=False), "smooth"), lone("solid", "smooth")
    assert np.array_equal(bare.pixels[..., 3], solid.pixels[..., 3])
    alpha = lone(mb.Glossy(light=0), "smooth").pixels[..., 3]
    assert alpha[145, 100] > 20
    assert alpha[55, 100] == 0


@pytest.mark.parametrize("style", ["solid", "glow", "glossy"])
@pytest.mark.parametrize("background", [(1.0, 0.9, 0.2, 1.0), (0.3, 0.2, 1.0, 0.5)])
def test_a_background_goes_behind_in_linear_light(style, background):
    top = lone(style, "smooth").pixels / 255
    weight, rest = top[..., 3:], (1 - top[..., 3:]) * background[3]
    light = (
        oracle.to_linear(top[..., :3]) * weight + oracle.to_linear(np.array(background[:3])) * rest
    )
    expected = np.dstack([oracle.to_srgb(light / (weight + rest)), weight + rest])
    assert abs(lone(style, "smooth", background=background).pixels - 255 * expected).max() < 3


@pytest.mark.parametrize("falloff", FALLOFFS)
@pytest.mark.parametrize("style", ["glow", "glossy", mb.Membrane(0.5), mb.Membrane(width=14)])
def test_the_default_view_has_room_for_all_that_a_style_draws(style, falloff):
    alpha = mb.render(mb.Field([(0, 0), (3, 1)], falloff=falloff), 100, style=style).pixels[..., 3]
    assert max(alpha[[0, -1]].max(), alpha[:, [0, -1]].max()) <= 1
    assert alpha.any(axis=0).mean() > 0.6


@pytest.mark.parametrize("scale", [1e-9, 1e9])
def test_glossy_looks_the_same_at_any_scale(scale):
    field = oracle.random_field(5, 8, 2, shaped=True)
    usual, scaled = (mb.render(f, 80, style="glossy") for f in (field, field.scaled(scale)))
    assert abs(usual.pixels.astype(int) - scaled.pixels).mean() < 0.1


@pytest.mark.parametrize(
    "style",
    [*STYLES.values(), mb.Palette(np.eye(3), 3), mb.Solid(np.array([9, 200, 30]))],
    ids=repr,
)
def test_a_style_survives_json(style):
    again = type(style)(**json.loads(json.dumps(dataclasses.asdict(style))))
    assert (again, hash(again)) == (style, hash(style))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mb.Palette("magmar"), "unknown colour map 'magmar'"),
        (lambda: mb.Palette(["red"]), "two or more colours"),
        (lambda: mb.Palette(bands=2.5), "bands must be a whole number from 2 to 256, not 2.5"),
        (lambda: mb.Membrane(margin=1), "margin must be"),
        (lambda: mb.Membrane(width=0), "width must be"),
        (lambda: mb.Glow(halo="lots"), "halo must be a number from 0 to 1, not 'lots'"),
        (lambda: mb.Glossy(shadows="no"), "shadows must be true or false"),
        (lambda: mb.Threshold("whyte"), "unknown colour 'whyte'"),
        (lambda: lone("solid", "smooth", background=(1, 0, 0)), "out of 1 or out of 255"),
    ],
)
def test_a_bad_setting_is_named(make, message):
    with pytest.raises(ValueError, match=message):
        make()


@pytest.mark.parametrize("width", [150, 600])
def test_a_parts_shadow_has_no_break_between_two_strokes(width):
    field = mb.text("ll", weight=800).rotated(20)
    view = dict(size=(width, width), bounds=((-3, -8), (7, 2)))
    alpha, bare = (
        mb.render(field, style=mb.Glossy(shadows=shadows), **view).pixels[..., 3].astype(int)
        for shadows in (True, False)
    )
    clear = (bare[:, 1:] == 0) & (bare[:, :-1] == 0)
    assert alpha[bare == 0].max() > 25
    assert abs(np.diff(alpha))[clear].max() <= 5600 / width


@pytest.mark.parametrize("style", ["glossy", "toon"])
@pytest.mark.parametrize("falloff", ["smooth", "spline", "cone", "gaussian", mb.Smooth(reach=4)])
@pytest.mark.parametrize("seed", range(3))
def test_balls_that_do_not_show_cast_no_shadow(style, falloff, seed):
    centers = np.random.default_rng(seed).uniform(0, 3, (1 + 2 * seed, 2))
    weak, view = mb.Field(centers, falloff=falloff), (80, ((-3, -3), (6, 6)))
    margin = 1.15 if falloff == "cone" else 1.03  # A cone is lit by a slope that is not its own.
    weak = weak.replace(threshold=margin * weak.sample(200, view[1]).max())
    carved = weak.replace(strengths=3) - weak.replace(strengths=2)
    for field in (weak, carved):
        assert not mb.render(field, *view, style).pixels.any()


@pytest.mark.parametrize("style", [mb.Glossy, mb.Toon])
@pytest.mark.parametrize(
    ("falloff", "gap"), [("smooth", 0), ("gaussian", 0), ("inverse-square", 0.6)]
)
def test_what_is_trimmed_away_casts_no_shadow(style, falloff, gap):
    random, view = np.random.default_rng(0), (120, ((-20, -20), (20, 20)))
    disc, wider = (mb.ball((0, 0), radius, falloff=falloff) for radius in (10, 20))
    for turn, radius in random.uniform((0, 0.5), (np.pi / 2, 4), (8, 2)):
        center = (10.1 + (1 + gap) * radius) * np.array([np.cos(turn), np.sin(turn)])
        dot = mb.ball(center, radius, falloff=falloff)
        for field in (disc & dot, dot & disc, dot & wider & disc):
            # Where the gap is under a pixel, the two smooth edges meet faintly.
            shaded, bare = (mb.render(field, *view, style(shadows=on)) for on in (True, False))
            assert np.array_equal(shaded.pixels[..., 3], bare.pixels[..., 3])


@pytest.mark.parametrize("style", ["glossy", "toon"])
def test_what_a_trim_leaves_keeps_its_shadow(style):
    dot, view = mb.ball((1, 2), 2), (120, ((-3, -2), (5, 6)), style)
    alone, trimmed = (mb.render(f, *view).pixels[..., 3] for f in (dot, dot & mb.ball((0, 0), 10)))
    bare = mb.render(dot, *view[:2], "solid").pixels[..., 3] == 0
    assert trimmed[bare].sum() == pytest.approx(alone[bare].sum(), rel=0.05)


def alphas(style, *fields):
    view = 140, ((-14, -14), (16, 16))
    return [mb.render(field, *view, style).pixels[..., 3].astype(int) for field in fields]


def dots_beside_a_rim(seed):
    """They lie in the shadow of a ball of radius 10, and do not reach its surface."""
    random = np.random.default_rng(seed)
    turns, radii = np.array([0.2, 0.9, 1.6]) + random.uniform(0, 0.2, 3), random.uniform(0.4, 1, 3)
    centers = np.column_stack([np.cos(turns), np.sin(turns)]) * (10.3 + 2 * radii[:, None])
    return mb.Field(centers, radii, strengths=random.uniform(1, 3, 3))


@pytest.mark.parametrize("style", ["glossy", "toon"])
@pytest.mark.parametrize("seed", range(3))
def test_a_small_ball_that_carves_nothing_leaves_no_hole_in_a_shadow(style, seed):
    large, dots = mb.ball((0, 0), 10), dots_beside_a_rim(seed)
    alone, carved = alphas(style, large, large - dots)
    assert (abs(carved - alone) > 8).sum() <= 12  # The tails of their reach touch its rim.


@pytest.mark.parametrize("style", ["glossy", "toon"])
@pytest.mark.parametrize("seed", range(3))
def test_dots_that_are_trimmed_away_leave_no_notch_in_a_shadow(style, seed):
    large, trim = mb.ball((0, 0), 10), mb.ball((-2, -2), 13)
    alone, dotted = alphas(style, large & trim, (large | dots_beside_a_rim(seed)) & trim)
    assert (dotted < alone - 8).sum() <= 4  # A few lie on the shadow's edge.


@pytest.mark.parametrize("style", ["glossy", "toon", "normals"])
@pytest.mark.parametrize("color", [None, "tomato"])
def test_dots_keep_their_own_lighting_within_a_large_trim(style, color):
    centers = np.indices((4, 4)).reshape(2, -1).T * 3 + np.random.default_rng(0).random((16, 2))
    dots, view = mb.Field(centers, 0.7, colors=color), (120, ((-1, -1), (11, 11)), style)
    alone, trimmed = (mb.render(f, *view).pixels for f in (dots, dots & mb.ball((5, 5), 10)))
    assert abs(trimmed.astype(int) - alone)[alone[..., 3] == 255].max() <= 3


@pytest.mark.parametrize("summed", [False, True])
def test_lighting_moves_neither_the_outline_nor_the_colours_of_an_intersection(summed):
    dots = mb.Field(np.random.default_rng(0).uniform(-9, 9, (30, 2)), colors="red")
    field = dots & mb.ball((0, 0), 9, color=None if summed else "blue")
    field = field - mb.ball((2, 2), 5, strength=0.3, color="red") if summed else field
    styles = mb.Glossy(shadows=False, shine=0), "solid"
    lit, solid = (mb.render(field, 140, ((-12, -12), (12, 12)), s).pixels for s in styles)
    assert np.array_equal(lit[..., 3], solid[..., 3])
    assert np.array_equal(lit[..., :3] > 0, solid[..., :3] > 0)


def test_an_inverse_ball_that_carves_casts_no_shadow():
    field = mb.ball((0, 0), falloff="inverse-square") - mb.ball((6, 0), falloff="inverse-square")
    assert not mb.render(field, 80, ((3, -3), (9, 3)), "toon").pixels.any()


def test_a_thin_strokes_toon_shadow_is_the_stroke_moved():
    stroke = mb.cylinder((20, 30), (180, 90), 3).replace(radii=50)
    shaded, bare = (
        mb.render(stroke, (200, 150), "pixels", mb.Toon(shadows=shadows, light=0)).pixels[
            :, 40:160, 3
        ]
        for shadows in (True, False)
    )
    widths = (shaded - bare).sum(axis=0) / (shaded - bare).max()
    assert widths == pytest.approx(bare.sum(axis=0) / 255 - 1, abs=0.7)
