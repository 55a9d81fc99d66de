from pathlib import Path

import numpy as np
import oracle
import pytest

import metaballs as mb

BOUNDS = (-2, -2), (2, 2)


def drawn(field, style, **options):
    return mb.render(field, 101, BOUNDS, style, **options).pixels.astype(int)


def pool(**options):
    return mb.Field(np.mgrid[:60, :40].reshape(2, -1).T, 0.8, **options)


@pytest.mark.parametrize("falloff", ["smooth", "inverse-square"])
def test_alpha_blends_as_premultiplied_colour_does(falloff):
    random = np.random.default_rng(0)
    centers, colors = random.uniform(-2, 2, (40, 2)), random.random((40, 4))
    field = mb.Field(centers, 0.3, colors=colors, falloff=falloff)
    axis = (np.arange(101) + 0.5) * 4 / 101 - 2
    points = np.stack(np.meshgrid(axis, axis), -1).reshape(-1, 2)
    terms = np.array([oracle.value(mb.Field([c], 0.3, falloff=falloff), points) for c in centers])
    inside = terms.sum(axis=0) > 1.8
    terms = terms.T[inside]
    linear = np.where(colors > 0.04045, ((colors + 0.055) / 1.055) ** 2.4, colors / 12.92)[:, :3]
    alpha = terms @ colors[:, 3]
    tint = oracle.to_srgb(terms @ (linear * colors[:, 3:]) / alpha[:, None])
    wanted = 255 * np.column_stack([tint, alpha / terms.sum(axis=1)])
    assert abs(drawn(field, "solid").reshape(-1, 4)[inside] - wanted).max() < 2


@pytest.mark.parametrize("style", [mb.Solid, mb.Glossy, mb.Toon])
def test_water_shows_what_is_behind_it(style):
    own = drawn(mb.ball((0, 0), color="#0000ff80"), style())
    assert abs(own - drawn(mb.ball((0, 0)), style(color="#0000ff80"))).max() <= 1
    assert own[50, 50] == pytest.approx([0, 0, 255, 128], abs=1)
    over_red = drawn(mb.ball((0, 0), color="#0000ff80"), style(), background="red")
    assert over_red[50, 50] == pytest.approx([187, 0, 188, 255], abs=1)


def test_alpha_lasts_through_sums_keyframes_and_files(command):
    clear, solid = mb.ball((0, 0), color="#0000ff40"), mb.ball((0, 0), color="red")
    field = clear + solid.moved((5, 0)) + mb.ball((9, 0))
    assert field.colors[:, 3] == pytest.approx([64 / 255, 1, 1])
    assert field.replace(colors="red").colors.shape == (3, 3)
    for name in ("a.toml", "a.json"):
        mb.Scene(field).save(name)
        assert np.array_equal(mb.Scene.load(name).field.colors, field.colors)
        mb.Scene(solid, mb.Keyframes({0: solid, 2: clear})).save(name)
        assert mb.Scene.load(name).at(1).colors[0, 3] == pytest.approx(0.625, abs=0.01)
    mb.Scene(solid).save("b.toml")
    command("render", "b.toml", "--color", "#00ff0080", "-o", "b.svg")
    assert 'fill="#00ff00" fill-opacity="0.502"' in Path("b.svg").read_text()


def test_3d_refuses_alpha():
    with pytest.raises(ValueError, match="only a 2D field"):
        mb.ball((0, 0, 0), color="#ff000080")
    with pytest.raises(ValueError, match="only a 2D field"):
        mb.render(mb.ball((0, 0, 0)), 16, style=mb.Glossy(color="#ff000080"))


@pytest.mark.parametrize("color", [(255, 255, 255), (24, 119, 242), (229, 9, 20), (20, 20, 20)])
def test_glossy_keeps_a_colour(color):
    assert drawn(mb.ball((0, 0), color=color), "glossy")[50, 50, :3] == pytest.approx(color, abs=1)


def test_a_pool_deepens_far_from_its_shore_and_white_stays_white():
    view = 300, ((0, -10.5), (60, 49.5))
    blues = mb.render(pool(), *view, "glossy").pixels[:, 150, 2].astype(int)
    assert blues[[65, 80, 150]].tolist() == sorted(blues[[65, 80, 150]], reverse=True)
    assert blues[65] - blues[150] > 20
    assert mb.render(pool(colors="white"), *view, "glossy").pixels[150, 150].min() > 250
    greens = mb.render(pool(), *view, "normals").pixels[:, 150, 1]
    assert greens[75] > 140 > greens[150] > 115 > greens[220]


def test_a_lone_balls_normals_are_a_domes():
    pixels = drawn(mb.ball((0, 0)), "normals")
    normals = pixels[pixels[..., 3] == 255][:, :3] / 127.5 - 1
    assert np.linalg.norm(normals, axis=1) == pytest.approx(1, abs=0.02)
    assert pixels[50, 50] == pytest.approx([128, 128, 255, 255], abs=1)
    assert min(pixels[50, 73, 0], pixels[27, 50, 1]) > 220


def test_toon_is_a_few_flat_tones_within_a_dark_line():
    pixels = drawn(mb.ball((0, 0), color="red"), mb.Toon(shadows=False), antialias=False)
    assert len(np.unique(pixels[pixels[..., 3] > 0], axis=0)) == 5
    assert pixels[50, 75, 0] < 60
    assert not pixels[:22].any()


def test_bands_are_anti_aliased_and_still_indexed():
    style, ball = mb.Palette(["black", "white"], bands=3, top=2), mb.ball((0, 0))
    picture = mb.render(ball, 101, BOUNDS, style)
    assert np.array_equal(picture.palette[picture.indices], picture.pixels)
    fine = mb.render(ball, 808, BOUNDS, style, antialias=False).pixels[..., 0] / 255
    assert len(np.unique(fine)) == 3
    wanted = (fine**2.2).reshape(101, 8, 101, 8).mean(axis=(1, 3))
    assert abs((picture.pixels[..., 0] / 255) ** 2.2 - wanted).max() < 0.08
