import numpy as np
import pytest
from PIL import Image, ImageCms

import metaballs as mb

RGB = np.random.default_rng(0).integers(1, 256, (5, 7, 3), np.uint8)
GREY = RGB[..., 0]


def rgba(colors, alpha=255):
    colors = np.dstack([colors] * 3) if colors.ndim == 2 else colors
    texels = np.dstack([colors, np.broadcast_to(alpha, colors.shape[:2])])
    return texels * (texels[..., 3:] > 0)


@pytest.fixture
def saved(tmp_path):
    """The texels of an image, once it has been through a file."""

    def texels(image, name, **options):
        image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
        image.save(tmp_path / name, **options)
        with Image.open(tmp_path / name) as opened:
            assert np.array_equal(mb.BlobGrid(opened).texels, mb.BlobGrid(tmp_path / name).texels)
        return mb.BlobGrid(str(tmp_path / name)).texels

    return texels


@pytest.mark.parametrize("ending", ["png", "bmp", "tif", "tga", "ppm", "pcx", "gif", "webp", "PNG"])
def test_colour_and_grey_files_keep_their_texels(saved, ending):
    for image in (RGB, GREY, RGB[:1, :2], GREY[:1, :1]):
        assert np.array_equal(saved(image, f"é a.{ending}", lossless=True), rgba(image))


@pytest.mark.parametrize(
    ("levels", "name"),
    [
        (GREY.astype("<u2") * 257, "a.png"),
        (GREY.astype("<u2") * 257, "a.pgm"),
        ((GREY.astype("u2") * 257).astype(">u2"), "a.tif"),
        (GREY.astype(np.int32) * 257, "a.tif"),
        (GREY.astype(np.int32), "a.tif"),
        (GREY.astype(np.float32) / 255, "a.tif"),
        (GREY.astype(np.float32), "a.tif"),
    ],
)
def test_deep_greys_are_scaled_and_not_clipped(saved, levels, name):
    assert np.array_equal(saved(levels, name), rgba(GREY))


def test_every_mode_opens():
    for mode in Image.MODES:
        assert mb.BlobGrid(Image.new(mode, (3, 2))).size == (3, 2), mode


def test_other_colour_spaces_become_rgb(saved):
    assert np.array_equal(saved(Image.fromarray(RGB).convert("CMYK"), "a.tif"), rgba(RGB))
    flat = np.full((8, 8, 3), (200, 90, 30), np.uint8)
    assert abs(saved(Image.fromarray(flat).convert("CMYK"), "a.jpg") - rgba(flat)).max() <= 2
    assert abs(saved(Image.fromarray(flat).convert("LAB"), "b.tif") - rgba(flat)).max() <= 2
    assert np.array_equal(saved(GREY > 99, "a.png"), rgba((GREY > 99) * 255))


def test_a_colour_profile_is_obeyed_unless_it_is_broken(saved):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"????").replace(b"bXYZ", b"rXYZ").replace(b"????", b"bXYZ")
    image = np.dstack([RGB, GREY])
    assert np.array_equal(saved(image, "a.png", icc_profile=srgb), image)
    assert abs(saved(image, "a.png", icc_profile=swapped) - rgba(RGB[..., ::-1], GREY)).max() <= 1
    assert np.array_equal(saved(image, "a.png", icc_profile=b"broken"), image)


def test_a_colour_key_is_transparent(saved):
    keyed = 255 * (GREY[0, 0] != GREY)
    assert np.array_equal(saved(GREY, "a.png", transparency=int(GREY[0, 0])), rgba(GREY, keyed))
    deep = saved(GREY.astype("u2") * 257, "a.png", transparency=int(GREY[0, 0]) * 257)
    assert np.array_equal(deep, rgba(GREY, keyed))
    first = 255 * (np.arange(35).reshape(5, 7) > 0)
    assert np.array_equal(
        saved(RGB, "a.png", transparency=(*RGB[0, 0].tolist(),)), rgba(RGB, first)
    )
    as_opened_from_48_bits = Image.fromarray(RGB)
    as_opened_from_48_bits.info["transparency"] = (*(RGB[0, 0].astype(int) * 256 + 7).tolist(),)
    assert np.array_equal(mb.BlobGrid(as_opened_from_48_bits).texels, rgba(RGB, first))
    indexed = Image.fromarray(np.arange(35, dtype=np.uint8).reshape(5, 7))
    indexed.putpalette(RGB.tobytes())
    assert np.array_equal(saved(indexed, "a.gif", transparency=0), rgba(RGB, first))
    assert np.array_equal(saved(indexed, "a.png", transparency=GREY.tobytes()), rgba(RGB, GREY))


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif"])
def test_a_photograph_is_turned_as_its_camera_says(saved, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    assert np.array_equal(saved(RGB, name, exif=exif, lossless=True), rgba(np.rot90(RGB, -1)))


@pytest.mark.parametrize("name", ["a.gif", "a.png", "a.webp"])
def test_an_animation_gives_its_first_frame(saved, name):
    others = dict(save_all=True, append_images=[Image.fromarray(~RGB)], lossless=True)
    assert np.array_equal(saved(RGB, name, **others), rgba(RGB))


def test_arrays_of_any_kind_and_layout():
    deep = RGB.astype(np.uint16) * 257
    for image in (RGB / 255, RGB.tolist(), np.asfortranarray(RGB), deep, RGB.astype("f2") / 255):
        assert np.array_equal(mb.BlobGrid(image).texels, rgba(RGB))
    assert np.array_equal(mb.BlobGrid(RGB[..., :1]).texels, rgba(GREY))
    assert np.array_equal(mb.BlobGrid(RGB[..., :2]).texels, rgba(GREY, RGB[..., 1]))
    picture = mb.BlobGrid(RGB).render(7, 1)
    assert np.array_equal(mb.BlobGrid(picture).texels, rgba(RGB))


def test_a_large_image_is_reduced():
    assert mb.BlobGrid(np.zeros((100, 128))).size == (128, 100)
    assert mb.BlobGrid(np.zeros((300, 400))).size == (48, 36)
    assert mb.BlobGrid(np.zeros((1, 400))).size == (48, 1)
    assert mb.BlobGrid(np.zeros((300, 400)), texels=200).size == (200, 150)
    assert mb.BlobGrid(RGB, texels=99).size == (7, 5)
    enlarged = RGB.repeat(30, 0).repeat(30, 1)
    assert np.array_equal(mb.BlobGrid(enlarged, texels=7).texels, rgba(RGB))
    half_clear = np.array([[(255, 200, 0, 255), (0, 0, 0, 0)]])
    assert abs(mb.BlobGrid(half_clear, texels=1).texels - np.array([255, 200, 0, 128])).max() <= 1


@pytest.mark.parametrize(
    ("image", "error", "message"),
    [
        (None, TypeError, "image must be a picture, an array, .* not None"),
        (np.zeros(5), ValueError, r"shape \(5,\)"),
        (np.zeros((0, 4, 3)), ValueError, "not be empty"),
        (np.zeros((3, 8, 8)), ValueError, r"shape \(3, 8, 8\)"),
        (np.full((2, 2), 200.0), ValueError, "from 200 to 200; they must be floats from 0 to 1"),
        (np.full((2, 2), np.nan), ValueError, "from nan"),
        ([[300]], ValueError, "from 0 to 255"),
        ("absent.png", FileNotFoundError, "absent.png"),
    ],
)
def test_what_is_no_image_is_refused(image, error, message):
    with pytest.raises(error, match=message):
        mb.BlobGrid(image)


def test_a_damaged_file_is_named(tmp_path):
    Image.fromarray(RGB).save(path := tmp_path / "a.png")
    for content, why in ((path.read_bytes()[:-60], "truncated"), (b"text", "no format")):
        path.write_bytes(content)
        with pytest.raises(ValueError, match=rf"a\.png.*{why}"):
            mb.BlobGrid(path)
