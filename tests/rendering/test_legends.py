from itertools import pairwise
from pathlib import Path

import cmap
import numpy as np
import pytest
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen
from PIL import Image, ImageColor

import metaballs as mb
from metaballs.rendering.legends.blocks import laid_out
from metaballs.rendering.legends.lettering import label, ticks
from metaballs.rendering.legends.sheet import sheet_for

POINTS = np.random.default_rng(1).uniform(0, 8, (40, 3))
KINDS = np.array(["oil", "water", "air", "water"] * 10)


def drops(dim=2, **options):
    return mb.cloud(mb.Particles(POINTS[:, :dim], attributes={"kind": KINDS}), 0.5, **options)


def has_color(pixels, color):
    return (np.asarray(pixels)[..., :3] == ImageColor.getrgb(color)).all(axis=-1).any()


@pytest.mark.parametrize("make", [mb.cloud, mb.fluid])
@pytest.mark.parametrize("name", ["viridis", "magma_r", "cmocean:balance"])
def test_a_coordinate_takes_the_colours_that_cmap_gives(make, name):
    field, z = make(POINTS, 0.5, color_by="z", colormap=name), POINTS[:, 2]
    assert field.legend.range == (z.min(), z.max())
    assert np.allclose(field.colors, cmap.Colormap(name)((z - z.min()) / np.ptp(z))[:, :3], 0, 0.02)


def test_a_key_has_the_chosen_colours_and_only_what_is_present():
    field = drops(color_by="kind", colormap="oil=tomato, air=teal", color_range=("mud", "oil"))
    assert list(field.legend.colormap) == ["air", "oil", "water"]
    assert np.allclose(255 * field.colors[[0, 2]], [(255, 99, 71), (0, 128, 128)])
    with pytest.raises(ValueError, match=r"'milk'.*'air', 'oil', 'water'"):
        drops(color_by="kind", colormap={"milk": "white"})


def test_whole_numbers_may_be_categories_and_many_stay_distinct():
    typed = mb.Particles(POINTS, attributes={"type": np.arange(40)})
    field = mb.cloud(typed, 1, color_by="type", colormap={10: "red"})
    assert list(field.legend.colormap) == [*map(str, range(40))]
    assert len(np.unique(field.colors, axis=0)) == 40
    assert field.colors[10].tolist() == [1, 0, 0]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (dict(color_by="z"), "flat"),
        (dict(colormap="magma"), "needs color_by"),
        (dict(color_by="x", colormap="nope"), "unknown colormap 'nope'"),
        (dict(color_by="x", colormap="a=red"), "no categories"),
        (dict(color_by="kind", colormap="oil=red,blue"), "must be like"),
        (dict(color_by="kind", colormap="oil=red,oil=blue"), "two colours"),
    ],
)
def test_bad_colouring_names_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        drops(**options)


def test_a_legend_lasts_only_while_it_is_true():
    field = drops(color_by="x")
    assert (field.moved((1, 2)).scaled(2) + mb.ball((0, 0))).legend == field.legend
    assert field.replace(colors="red").legend is None
    assert drops(color_by="x", colors="red").legend is None
    assert (field + drops(color_by="y")).legend is None
    with pytest.raises(ValueError, match="style hides"):
        mb.render(field, style="palette", legend=True)
    with pytest.raises(ValueError, match="give color_by"):
        mb.render(drops(), legend=True)


def test_ticks_are_round_within_the_range_and_say_their_values():
    rng = np.random.default_rng(0)
    for _ in range(500):
        low = rng.normal() * 10 ** rng.uniform(-9, 9)
        high = low + abs(low) * 10 ** rng.uniform(-6, 2)
        values, texts = zip(*ticks(low, high, 7), strict=True)
        step = values[1] - values[0]
        assert 2 <= len(values) <= 7
        assert low - 1e-5 * step <= values[0] < values[-1] <= high + 1e-5 * step
        assert f"{step:.2e}"[:4] in ("1.00", "2.00", "5.00")
        assert tuple(float(text.replace("\N{MINUS SIGN}", "-")) for text in texts) == values


@pytest.mark.parametrize("level", [False, True])
@pytest.mark.parametrize("ends", [(-3, 11), (11, -3)])
def test_each_tick_points_at_the_colour_of_its_number(level, ends):
    legend = mb.Legend("charge", "RdBu", ends, center=0)
    block = laid_out(legend, 16, 400, 400, level)
    [((left, top, _, _), colors)] = block.patches
    for (x, y, _, _), (_, _, text) in zip(block.marks, block.labels[1:], strict=True):
        shown = colors[0, x - left] if level else colors[y - top, 0]
        wanted = 255 * legend.colors(float(text.text.replace("\N{MINUS SIGN}", "-")))
        assert abs(shown - wanted).max() < 6


def test_any_legend_keeps_the_size_and_stays_clear_of_the_subject():
    rng = np.random.default_rng(0)
    for turn in range(24):
        names = ["é" * rng.integers(60) + str(n) for n in range(rng.integers(1, 30))]
        bar = mb.Legend("a b " * rng.integers(9), "magma", rng.normal(size=2) * 1e4)
        legends = [bar, mb.Legend("names", dict.fromkeys(names, "red"))][turn % 3 // 2 :]
        sides = tuple(rng.integers(300, 700, 1 + turn % 2).tolist())
        sheet = sheet_for(legends, sides, 10 ** rng.uniform(-0.7, 0.7), None)
        (width, height), size = sheet.room, sheet.pixels.shape[1::-1]
        assert size == sides or (max(size),) == sides
        assert sheet.pixels[..., 3].any()
        assert not sheet.pixels[:height, :width, 3].any()


def test_a_long_key_counts_what_it_leaves_out_and_never_overlaps():
    block = laid_out(mb.Legend("n", {f"t{n}": "red" for n in range(500)}), 12, 200, 300, False)
    assert block.labels[-1][2].text == f"and {500 - len(block.patches)} more"
    rows = sorted((y, x, text.width) for x, y, text in block.labels)
    assert all(a[0] + 12 <= b[0] or a[1] + a[2] < b[1] for a, b in pairwise(rows))


@pytest.mark.parametrize("background", ["white", "#777", "navy", None, "#ff000080"])
def test_text_stands_out_from_any_background(background):
    pixels = sheet_for([mb.Legend("Title", {"name": "gray"})], (900, 900), 1, background).pixels
    levels = pixels[pixels[..., 3] == 255][:, :3].mean(axis=1)
    assert abs(levels - np.median(levels)).max() > 90


def test_letters_that_roboto_lacks_need_a_font(tmp_path):
    assert label("Ελληνικά Кириллица", 12).width > 80
    legend = mb.Legend("phase", {"水": "blue"})
    with pytest.raises(ValueError, match=r"no '水'.*--legend-font"):
        mb.render(drops(), legend=legend)
    pen, font = TTGlyphPen(None), FontBuilder(1000)
    pen.moveTo((0, 0)), pen.lineTo((0, 800)), pen.lineTo((800, 0)), pen.closePath()
    font.setupGlyphOrder([".notdef", "water"])
    font.setupCharacterMap({ord("水"): "water"})
    font.setupGlyf({".notdef": TTGlyphPen(None).glyph(), "water": pen.glyph()})
    font.setupHorizontalMetrics({".notdef": (1000, 0), "water": (1000, 0)})
    font.setupHorizontalHeader(ascent=800, descent=-200)
    font.save(path := tmp_path / "water.ttf")
    assert (label("水", 20, str(path)).width, label("phase", 20, str(path)).text) == (20, "phase")
    assert has_color(mb.render(drops(), legend=legend.replace(font=path)), "blue")


def test_a_tiny_picture_is_refused():
    with pytest.raises(ValueError, match="no room"):
        mb.render(drops(color_by="x"), 40, legend=True)


@pytest.mark.parametrize("draw", [mb.render, lambda *a, **k: mb.Scene(*a, **k).render()])
@pytest.mark.parametrize("bounds", [None, "pixels"])
def test_a_flat_pictures_bounds_still_find_its_balls(draw, bounds):
    balls = mb.Particles(np.array([(20.0, 20), (280, 180)]), attributes={"k": np.array(["a", "b"])})
    field = mb.cloud(balls, 15, color_by="k", colormap=["red", "blue"])
    picture = draw(field, size=(300, 200), bounds=bounds, legend=True)
    low, high = np.array(picture.bounds)
    x, y = ((field.centers - low) / (high - low) * (300, 200)).astype(int).T
    assert picture.pixels[y, x].tolist() == [[255, 0, 0, 255], [0, 0, 255, 255]]


def test_a_solid_is_whole_beside_its_legend_and_keeps_its_depth():
    field, out = drops(3, color_by="z"), np.zeros((200, 300, 4), np.uint8)
    picture = mb.render(field, legend=True, depth=True, out=out)
    hit = np.isfinite(picture.depth)
    assert hit.sum() == hit[1:-1, 1:-1].sum() > 1000
    assert out[hit, 3].all()
    assert np.array_equal(mb.Scene(field, size=(300, 200), legend=True).render(), out)


def test_a_film_has_one_scale_or_is_refused():
    def rising(**options):
        def at(time):
            return mb.cloud(POINTS[:, :2] * (1 + time), 0.5, color_by="y", **options)

        return mb.Scene(at, seconds=1, fps=4, legend=True)

    assert rising(color_range=(0, 16)).legends[0].range == (0, 16)
    with pytest.raises(ValueError, match="same color_range"):
        rising().render()


def test_a_film_of_files_lists_a_category_that_one_frame_has(command):
    for n in range(20):
        kind = "wax" if n == 1 else "oil"
        Path(f"f{n}.csv").write_text(f"x,y,radius,kind\n0,{n},1,oil\n3,0,1,{kind}\n")
    [key] = mb.Scene.from_files("f{}.csv", color_by="kind").replace(legend=True).legends
    assert list(key.colormap) == ["oil", "wax"]
    film = command("render", "f{}.csv", "-o", "y.gif", "--color-by=y", "--legend", "--size=200")
    assert "Using --color-range 0 19." in film
    assert "Using --color-range 0 5." in command("render", "f5.csv", "-o", "y.png", "--color-by=y")


@pytest.mark.parametrize("ending", ["toml", "json"])
@pytest.mark.parametrize("motion", [None, "orbit"])
def test_a_scene_file_keeps_its_legends(tmp_path, ending, motion):
    layers = [drops(color_by="x", colormap=["navy", "red"]), drops(color_by="kind").moved((9, 0))]
    scene = mb.Scene(layers, motion, legend=True)
    scene.save(path := tmp_path / f"scene.{ending}")
    assert len((loaded := mb.Scene.load(path)).legends) == 2
    assert loaded.legends == scene.legends
    assert np.array_equal(loaded.render(), scene.render())


@pytest.mark.parametrize(("dim", "name"), [(2, "a.svg"), (2, "a.html"), (3, "a.ply")])
def test_what_cannot_hold_a_legend_refuses_it(tmp_path, dim, name):
    with pytest.raises(ValueError, match="cannot hold a legend"):
        mb.Scene(drops(dim, color_by="x"), legend=True).save(tmp_path / name)
    assert not any(tmp_path.iterdir())


def test_a_molecules_key_has_its_chains_and_its_ligands_elements(command, data):
    chosen = "--color-by", "chain", "--colormap", "A=tomato,B=teal", "--surface", "gaussian"
    command("render", data / "molecules/1hvr.pdb", "-o", "a.png", *chosen, "--legend", "--size=256")
    assert all(has_color(Image.open("a.png"), color) for color in ("tomato", "teal", "#3050f8"))


def test_an_electrostatic_map_has_its_unit_and_its_colormap(data):
    atoms = mb.read(data / "molecules/fas2.pqr")[:80]
    field = mb.molecule(atoms, "charge", colormap=["black", "lime"])
    assert (field.legend.title, field.legend.range) == ("potential (kcal/mol/e)", (-10, 10))
    red, green, blue = mb.mesh(field).colors.T
    assert green.min() < green.max()
    assert red.max() == blue.max() == 0


def test_a_close_view_fills_the_room_beside_its_legend_and_loses_nothing():
    wall, mark = mb.ball((0, 60, 0), 50), mb.ball((3.3, 0, 0), 0.2, color="red")
    options = dict(size=(320, 240), camera=mb.Camera((0, -8, 0), (0, 0, 0)))
    options["legend"] = mb.Legend("heat", "viridis", (0, 1))
    for picture in mb.render(wall | mark, **options), mb.Scene(wall | mark, **options).render():
        pixels = np.asarray(picture, int)
        assert pixels[:, 120, 3].all()
        assert (pixels[..., 0] > pixels[..., 2] + 100).any()
