import numpy as np
import oracle
import pytest
from PIL import Image

import metaballs as mb


def test_the_palette_is_the_demo_effects():
    random = np.random.default_rng(0)
    centers, powers = random.uniform(0, 300, (6, 2)), random.uniform(1000, 4000, 6)
    field = mb.Field(centers, powers / 255, falloff="inverse")
    picture = mb.render(field, (301, 203), "pixels", "palette")
    distances = np.linalg.norm(oracle.pixel_centers(picture)[:, None] - centers, axis=2)
    index = np.minimum((powers / distances).sum(axis=1), 255).astype(int)
    angles = (index[:, None] + 214) * np.pi / 128 + [0, 2 * np.pi / 3, 4 * np.pi / 3]
    error = abs(picture.pixels.reshape(-1, 4)[:, :3] - (127 * (1 + np.sin(angles))).astype(int))
    assert error.max() <= 4
    assert error.any(axis=1).mean() < 0.02
    assert (picture.pixels[..., 3] == 255).all()


@pytest.mark.parametrize("falloff", oracle.FALLOFFS, ids=repr)
def test_solid_shows_the_inside_in_blended_colours(falloff):
    colors = np.random.default_rng(1).random((30, 3))
    threshold = 4 if falloff.name == "inverse" else 1
    field = oracle.random_field(
        1, 30, 2, 12, shaped=True, falloff=falloff, colors=colors, threshold=threshold
    )
    picture = mb.render(field, (150, 131), antialias=False)
    points, pixels = oracle.pixel_centers(picture), picture.pixels.reshape(-1, 4)
    value = oracle.value(field, points) / threshold
    inside, outside = value > 1.01, value < 0.99
    assert (pixels[inside, 3] == 255).all()
    assert not pixels[outside].any()
    expected = oracle.to_srgb(oracle.blend(field, points[inside], oracle.to_linear(colors)))
    assert abs(pixels[inside, :3] - 255 * expected).max() < 0.75


@pytest.mark.parametrize("falloff", oracle.FALLOFFS, ids=repr)
def test_an_edge_pixel_is_as_opaque_as_it_is_covered(falloff):
    picture = mb.render(mb.ball((32.5, 30.5), 20, falloff=falloff), 64, "pixels")
    distances = np.linalg.norm(oracle.pixel_centers(picture) - (32.5, 30.5), axis=1)
    covered = np.clip(20.5 - distances, 0, 1)
    assert abs(picture.pixels[..., 3].ravel() / 255 - covered).max() < 0.05


@pytest.mark.parametrize("falloff", ["inverse", "inverse-square"])
@pytest.mark.parametrize("miss", [0, 1e-5, 1e-3, 0.3])
def test_a_pole_leaves_no_dot(falloff, miss):
    centers = np.add([(10.5, 10.5), (40.5, 10.5)], miss)
    field = mb.Field(centers, 6, strengths=[2, -1], colors=["teal", "red"], falloff=falloff)
    pixels = mb.render(field, 50, "pixels").pixels
    assert pixels[10, 10].tolist() == [0, 128, 128, 255]
    assert pixels[10, 40, 3] == 0


def test_every_level_of_a_colour_comes_back_exactly():
    levels = np.arange(256, dtype=np.uint8)
    centers = np.column_stack([4.0 * levels + 2.5, np.full(256, 2.5)])
    field = mb.Field(centers, 1, colors=np.column_stack([levels, levels[::-1], levels]))
    pixels = mb.render(field, (1024, 5), "pixels").pixels[2, 2::4]
    assert np.array_equal(pixels[:, :2], np.column_stack([levels, levels[::-1]]))


@pytest.mark.parametrize("falloff", oracle.FALLOFFS, ids=repr)
@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
def test_the_default_view_holds_the_whole_surface_snugly(falloff, scale):
    field = oracle.random_field(2, 20, 2, shaped=True, falloff=falloff).scaled(scale)
    alpha = mb.render(field).pixels[..., 3]
    assert max(alpha.shape) == 512
    for seen in (alpha.any(axis=0), alpha.any(axis=1)):
        assert not seen[[0, -1]].any()
        assert np.ptp(np.flatnonzero(seen)) > 0.75 * len(seen)


def test_bounds_of_another_shape_are_widened_about_their_centre():
    picture = mb.render(mb.ball((1, 1)), (200, 100), ((0, 0), (2, 2)))
    assert np.allclose(picture.bounds, ((-1, 0), (3, 2)))
    assert mb.render(mb.ball((1, 1)), 100, ((0, 0), (2, 4))).size == (50, 100)
    assert mb.render(mb.ball((1, 1)), 100, ((None, 1), None)).bounds[0][1] == pytest.approx(
        1, abs=0.02
    )


def test_out_is_filled_in_place_whatever_its_layout():
    field = oracle.random_field(3, 30, 2, 50)
    expected = np.asarray(mb.render(field, (50, 37), "pixels"))
    canvas = np.full((41, 60, 4), 7, np.uint8)
    for out in (np.full((37, 50, 4), 7, np.uint8), canvas[2:39, 5:55]):
        assert mb.render(field, bounds="pixels", out=out).pixels is out
        assert np.array_equal(out, expected)
    assert (canvas[:, :5] == 7).all()


def test_no_balls_give_a_transparent_picture():
    assert not mb.render(mb.Field(np.empty((0, 2))), 20).pixels.any()


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.TIFF"])
def test_a_saved_picture_is_the_same_picture(tmp_path, name):
    picture = mb.render(oracle.random_field(4, dim=2), 64)
    picture.save(tmp_path / name)
    saved, shown = np.asarray(Image.open(tmp_path / name)), picture.pixels[..., 3] > 0
    assert np.array_equal(saved[shown], picture.pixels[shown])


def test_a_format_without_alpha_gets_white_behind(tmp_path):
    mb.render(mb.ball((0, 0)), 64).save(tmp_path / "a.jpg")
    assert min(Image.open(tmp_path / "a.jpg").getpixel((0, 0))) > 250


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"style": "shiny"}, "unknown style 'shiny'"),
        ({"size": 0}, "size must be"),
        ({"size": (3.5, 2)}, "whole pixels"),
        ({"bounds": "pixel"}, "bounds must be 'pixels'"),
        ({"out": np.zeros((4, 4, 3), np.uint8)}, r"\(height, width, 4\)"),
        ({"out": np.zeros((4, 6, 4), np.uint8), "size": (4, 6)}, "6 wide and 4 high"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(ValueError, match=message):
        mb.render(mb.ball((0, 0)), **arguments)


@pytest.mark.parametrize("bounds", ["pixels", ((0, 0), (9, 9)), ((0, None), (9, None))], ids=str)
def test_a_game_whose_last_ball_is_gone_draws_its_background(bounds):
    for field in (mb.Field([]), mb.Field([], [], colors=[]), mb.ball((0, 0)).replace(centers=[])):
        assert (mb.render(field, 8, bounds, "glow", background="white").pixels == 255).all()


@pytest.mark.parametrize("ending", ["png", "jpg", "tif", "bmp"])
def test_a_picture_records_its_dpi(ending, tmp_path):
    mb.Scene(mb.ball((0, 0)), size=20).save(path := tmp_path / f"a.{ending}", dpi=300)
    with Image.open(path) as saved:
        assert [float(side) for side in saved.info["dpi"]] == pytest.approx([300, 300], abs=0.01)
    with pytest.raises(ValueError, match="no dpi"):
        mb.render(mb.ball((0, 0)), 20).save(tmp_path / "a.webp", dpi=300)
