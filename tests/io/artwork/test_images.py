import numpy as np
import pytest
import shapely
from artworks import area, bounds, checked, geometry
from PIL import Image, ImageColor, ImageDraw
from scipy import ndimage

from metaballs.io.artwork.formats import read_artwork
from metaballs.io.artwork.images import trace_image


def coverage(shape, size=(120, 90)):
    """The exact share of each pixel that the shape covers, as uint8."""
    x, y = np.meshgrid(*map(np.arange, size))
    shares = shapely.area(shapely.intersection(shapely.box(x, y, x + 1, y + 1), shape))
    return np.rint(255 * shares).astype(np.uint8)


RING = shapely.Point(50.3, 44.6).buffer(35, 64) - shapely.Point(42, 40).buffer(12.2, 64)
INK = coverage(RING)


def strays(artwork, shape):
    return shapely.hausdorff_distance(geometry(artwork.union).boundary, shape.boundary, 0.2)


def on_paper(ink, paper):
    size = INK.shape[::-1]
    return Image.composite(*(Image.new("RGB", size, c) for c in (ink, paper)), Image.fromarray(INK))


IMAGES = {
    "alpha.png": Image.fromarray(np.dstack([np.full((*INK.shape, 3), 255, np.uint8), INK])),
    "faint.webp": Image.fromarray(np.dstack([INK * 0] * 3 + [INK // 3])),
    "grey.bmp": Image.fromarray(255 - INK),
    "deep.png": Image.fromarray((255 - INK).astype(np.uint16) * 257),
    "float.tif": Image.fromarray(1 - INK.astype(np.float32) / 255),
    "opaque.png": on_paper("black", "white").convert("RGBA"),
    "yellow.png": on_paper("yellow", "white"),
    "scan.jpg": on_paper("#334", "#dcb"),
    "print.jpg": on_paper("black", "white").convert("CMYK"),
    "palette.gif": on_paper("navy", "white"),
}


@pytest.mark.parametrize("name", IMAGES)
def test_an_edge_is_placed_within_a_pixel(tmp_path, name):
    IMAGES[name].save(tmp_path / name)
    artwork = checked(read_artwork(tmp_path / name))
    assert list(artwork.union.parents) == [-1, 0]
    assert strays(artwork, RING) < 0.25
    assert area(artwork.union) == pytest.approx(RING.area, rel=0.005)


@pytest.mark.parametrize("degrees", [0, 10, 27, 45, 71])
def test_corners_stay_sharp(degrees):
    box = shapely.affinity.rotate(shapely.box(30.2, 25.5, 90, 64.7), degrees)
    assert strays(checked(trace_image(Image.fromarray(255 - coverage(box)))), box) < 0.4


@pytest.mark.parametrize("radius", [3, 5, 9])
def test_what_is_round_stays_round(radius):
    for core in shapely.Point(40.2, 40.7), shapely.box(30.2, 25.5, 90, 64.7):
        shape = core.buffer(radius, 32)
        assert strays(trace_image(Image.fromarray(255 - coverage(shape))), shape) < 0.25


def test_hard_pixels_at_the_border_give_their_exact_box():
    ImageDraw.Draw(image := Image.new("1", (30, 20), 1)).rectangle((0, 0, 9, 19), 0)
    union = trace_image(image).union
    assert len(union.points) == 4
    assert bounds(union) == pytest.approx(np.array([[0, 0], [10, 20]]), abs=1e-3)


def test_a_photo_is_turned_as_its_exif_says(tmp_path):
    (exif := Image.Exif())[0x0112] = 6
    Image.fromarray(np.rot90(255 - INK)).save(tmp_path / "a.jpg", exif=exif, quality=95)
    assert strays(read_artwork(tmp_path / "a.jpg"), RING) < 0.25


def test_each_piece_has_its_colour():
    draw = ImageDraw.Draw(image := Image.new("RGBA", (60, 30)))
    draw.ellipse((2, 2, 25, 25), "red")
    draw.rectangle((35, 5, 55, 5), "blue")
    found = {r.color: bounds(r.loops)[0, 0] > 30 for r in checked(trace_image(image)).regions}
    assert found == {(1, 0, 0): False, (0, 0, 1): True}


@pytest.mark.parametrize("seed", range(6))
def test_noise_gives_valid_loops_round_its_dark_pixels(seed):
    noise = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=(70, 90)), seed / 2)
    shape = geometry(checked(trace_image(Image.fromarray(noise > 0))).union)
    y, x = np.indices(noise.shape) + 0.5
    assert (shapely.contains_xy(shape, x, y) == (noise <= 0)).mean() > 0.995


@pytest.mark.parametrize(
    ("color", "cause"), [("white", "one shade"), ("black", "one shade"), ("#0000", "transparent")]
)
def test_a_blank_image_is_refused(color, cause):
    with pytest.raises(ValueError, match=cause):
        trace_image(Image.new("RGBA", (9, 9), color))


def test_an_image_that_is_cut_off_is_refused(tmp_path):
    IMAGES["alpha.png"].save(path := tmp_path / "a.png")
    path.write_bytes(path.read_bytes()[:300])
    with pytest.raises(ValueError, match=r"a\.png.*cut off"):
        read_artwork(path)


def shown(artwork, x, y):
    """The colour at each point, in levels."""
    colors = np.full((*np.shape(x), 3), np.nan)
    for region in artwork.regions:
        colors[shapely.contains_xy(geometry(region.loops), x, y)] = region.color
    return 255 * colors


@pytest.mark.parametrize("seed", range(3))
def test_pixel_art_keeps_every_pixels_colour(seed):
    random = np.random.default_rng(seed)
    inks = np.array([(0, 0, 0, 0), (200, 0, 0, 255), (0, 90, 250, 255), (20, 230, 40, 255)])
    pixels = inks[random.integers(0, 4, (6, 5))].repeat(3, 0).repeat(3, 1).astype(np.uint8)
    pixels[7, 7] = 255
    y, x = np.nonzero(pixels[..., 3])
    found = shown(trace_image(Image.fromarray(pixels)), x + 0.5, y + 0.5)
    assert found == pytest.approx(pixels[y, x, :3])


@pytest.mark.parametrize(("name", "off"), [("badge.png", 0.3), ("badge.jpg", 2)])
def test_colours_that_meet_keep_their_edge(tmp_path, name, off):
    disc, image = shapely.Point(60.3, 44.6).buffer(40, 64), Image.new("RGB", (120, 90), "white")
    spots = {"navy": disc, "firebrick": RING.envelope.buffer(-20), "green": disc.centroid.buffer(8)}
    for color, shape in spots.items():
        image.paste(color, mask=Image.fromarray(coverage(shape)))
    image.save(tmp_path / name, quality=90)
    artwork = read_artwork(tmp_path / name)
    x, y = np.random.default_rng(0).uniform(0, (120, 90), (20_000, 2)).T
    edges = shapely.union_all(shapely.boundary([*spots.values()])).buffer(off)
    clear = shapely.contains_xy(disc - edges, x, y)
    wanted = np.zeros((clear.sum(), 3))
    for color, shape in spots.items():
        wanted[shapely.contains_xy(shape, x[clear], y[clear])] = ImageColor.getrgb(color)
    assert (abs(shown(artwork, x[clear], y[clear]) - wanted).max(axis=1) < 12).mean() > 0.998
