import base64
import io
import json
import re
from functools import reduce
from xml.etree import ElementTree

import ezdxf
import numpy as np
import pytest
import shapely
from PIL import Image
from shapely import affinity

import metaballs as mb

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture(scope="module")
def outline():
    """A washer with an island, and a dot to one side and below, so that a mirror would show."""
    washer = mb.ball((0, 0), 10, color="red") - mb.Field([(1, 0)], 3, strengths=6, colors="red")
    island = mb.Field([(1, 0)], 0.7, strengths=20, colors="red")
    return mb.outline(washer + island + mb.ball((30, 14), 3, color="blue"), 0.1)


def even_odd(rings):
    return reduce(shapely.symmetric_difference, map(shapely.Polygon, rings), shapely.Polygon())


def assert_same(rings, outline, scale, flip, offset=(0, 0)):
    wanted = affinity.translate(even_odd(outline.loops), *offset)
    wanted = affinity.scale(wanted, scale, scale * flip, origin=(0, 0))
    assert len(rings) == len(outline.loops)
    assert (even_odd(rings) ^ wanted).area < 1e-4 * wanted.area


def svg_rings(path):
    runs = re.findall("M([^Z]*)Z", path.get("d"))
    return [np.array(re.split("[ ,]", run), float).reshape(-1, 2) for run in runs]


@pytest.mark.parametrize(("unit", "scale"), [("mm", 1), ("in", 25.4)])
def test_svg_is_filled_at_true_size(outline, tmp_path, unit, scale):
    outline.save(tmp_path / "a.svg", unit)
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    size = [root.get(side).removesuffix("mm") for side in ("width", "height")]
    assert root.get("width").endswith("mm")
    assert root.get("viewBox").split() == ["0", "0", *size]
    assert np.array(size, float) == pytest.approx(np.ptp(outline.bounds, axis=0) * scale, 1e-4)
    assert [path.get("fill") for path in root] == ["#ff0000", "#ff0000", "#0000ff"]
    rings = [ring for path in root for ring in svg_rings(path)]
    assert [shapely.LinearRing(ring).is_ccw for ring in rings] == [True, False, True, True]
    assert_same(rings, outline, scale, 1, -outline.bounds[0])


@pytest.mark.parametrize("up", ["-y", "y"])
def test_svg_shows_each_colour_of_a_piece_where_it_is(tmp_path, up):
    field = mb.Field([(0, 0), (0.5, 2), (9, 0)], colors=["red", "blue", "lime"])
    outline = mb.outline(field)
    outline.save(tmp_path / "a.svg", up=up)
    definitions, *paths = ElementTree.parse(tmp_path / "a.svg").getroot()
    (pattern,) = definitions
    lone, pair = sorted(path.get("fill") for path in paths)
    assert lone == "#00ff00"
    assert re.fullmatch(rf"url\(#{pattern.get('id')}\) #..00..", pair)
    address = pattern[0].get("{http://www.w3.org/1999/xlink}href")
    image = Image.open(io.BytesIO(base64.b64decode(address.split(",")[1])))
    start, size = (
        np.array([*map(pattern.get, keys)], float) for keys in ("xy", ("width", "height"))
    )
    places = field.centers - outline.bounds[0]
    if up == "y":
        places[:, 1] = outline.bounds[1, 1] - field.centers[:, 1]
    shown = [image.getpixel(tuple(map(int, p))) for p in (places - start) / size * image.size]
    assert abs(shown - 255 * field.colors).max() < 8
    assert np.asarray(image).max(axis=2).min() > 128  # No black is there to bleed into an edge.


def test_svg_cut_lines_are_hairlines_from_the_inside_out(outline, tmp_path):
    outline.save(tmp_path / "a.svg", filled=False)
    (group,) = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert group.get("fill") == "none"
    assert float(group.get("stroke-width")) <= 0.0254
    discs = [shapely.Polygon(*svg_rings(path)) for path in group]
    assert len(discs) == 4
    assert not any(disc.contains(later) for n, disc in enumerate(discs) for later in discs[n + 1 :])


@pytest.mark.parametrize("filled", [None, True])
def test_dxf_is_in_millimetres_and_not_mirrored(outline, tmp_path, filled):
    outline.save(tmp_path / "a.dxf", "cm", filled=filled)
    document = ezdxf.readfile(tmp_path / "a.dxf")
    audit, space = document.audit(), document.modelspace()
    assert (audit.errors, audit.fixes, document.units) == ([], [], ezdxf.units.MM)
    assert all(line.closed for line in space.query("LWPOLYLINE"))
    assert_same([line.get_points("xy") for line in space.query("LWPOLYLINE")], outline, 10, -1)
    handles = [
        int(handle, 16)
        for handle in re.findall(r"^ *5\n(\w+)\n(?= *330)", (tmp_path / "a.dxf").read_text(), re.M)
    ]
    assert len(set(handles)) == len(handles) > 4
    hatches = space.query("HATCH")
    assert [hatch.rgb for hatch in hatches] == [(255, 0, 0), (255, 0, 0), (0, 0, 255)] * bool(
        filled
    )
    if filled:
        rings = [np.array(path.vertices)[:, :2] for hatch in hatches for path in hatch.paths]
        assert_same(rings, outline, 10, -1)


@pytest.mark.parametrize(("up", "flip"), [("-y", -1), ("y", 1)])
def test_geojson_polygons_follow_the_right_hand_rule(outline, tmp_path, up, flip):
    outline.save(tmp_path / "a.geojson", up=up)
    text = (tmp_path / "a.geojson").read_text()
    polygons = shapely.from_geojson(text).geoms
    assert shapely.MultiPolygon(list(polygons)).is_valid
    rings = [ring for polygon in polygons for ring in (polygon.exterior, *polygon.interiors)]
    assert [ring.is_ccw for ring in rings] == [True, False, True, True]
    assert_same(rings, outline, 1, flip)
    assert json.loads(text)["features"][-1]["properties"] == {"fill": "#0000ff"}


def test_geojson_cut_lines_are_closed(outline, tmp_path):
    outline.save(tmp_path / "a.geojson", filled=False)
    lines = shapely.from_geojson((tmp_path / "a.geojson").read_text()).geoms
    assert all(line.geom_type == "LineString" and line.is_closed for line in lines)
    assert_same([line.coords for line in lines], outline, 1, -1)


@pytest.mark.parametrize(("radius", "offset"), [(1e-9, 0), (1, 1e6), (1e9, 0)])
def test_rounding_keeps_all_points_apart(tmp_path, radius, offset):
    centers = np.random.default_rng(0).uniform(0, 20, (100, 2)) * radius + offset
    outline = mb.outline(mb.Field(centers, radius), radius / 3, ((centers[0, 0], None), None))
    outline.save(tmp_path / "a.geojson")
    shape = shapely.MultiPolygon(
        list(shapely.from_geojson((tmp_path / "a.geojson").read_text()).geoms)
    )
    assert shape.is_valid
    assert shape.area == pytest.approx(outline.area, rel=1e-4, abs=0)
    assert len(np.unique(shapely.get_coordinates(shape), axis=0)) == sum(map(len, outline.loops))


def test_an_empty_outline_gives_empty_files(tmp_path):
    outline = mb.outline(mb.ball((0, 0), 0, color="red"))
    for ending in ("svg", "dxf", "geojson"):
        outline.save(tmp_path / f"a.{ending}")
    assert len(ElementTree.parse(tmp_path / "a.svg").getroot()) == 0
    assert len(ezdxf.readfile(tmp_path / "a.dxf").modelspace()) == 0
    assert json.loads((tmp_path / "a.geojson").read_text())["features"] == []


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("a.png", {}, r"\.svg, \.dxf"),
        ("a.svg", {"unit": "ft"}, "'ft'"),
        ("a.svg", {"up": "z"}, "'z'"),
    ],
)
def test_bad_settings_write_nothing(outline, tmp_path, name, options, message):
    with pytest.raises(ValueError, match=message):
        outline.save(tmp_path / name, **options)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("radius", [1e-6, 1e6])
def test_a_notebook_shows_any_size_alike(radius):
    root = ElementTree.fromstring(mb.outline(mb.ball((0, 0), radius))._repr_svg_())
    assert (root.tag, len(root)) == (f"{SVG}svg", 1)
    assert float(root.get("width").removesuffix("px")) == pytest.approx(480, abs=0.5)


def test_a_notebook_shows_a_large_outline_with_fewer_points():
    shown = mb.outline(mb.ball((0, 0), 1), 1.2e-5)._repr_svg_()
    (ring,) = svg_rings(ElementTree.fromstring(shown)[0])
    assert len(shown) < 4e6
    assert shapely.Polygon(ring).area == pytest.approx(np.pi * (240 / 1.04) ** 2, rel=1e-3)


def test_a_spot_that_is_clear_of_the_edge_keeps_its_piece_from_a_flat_fill(tmp_path):
    field = mb.Field([(0, 0), (0, 0), (50, 0)], [10, 2, 10], colors=["white", "green", "red"])
    mb.outline(field).save(tmp_path / "a.svg")
    text = (tmp_path / "a.svg").read_text()
    assert text.count('fill="url(') == text.count('fill="#ff0000"') == 1
