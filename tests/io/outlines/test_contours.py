import json
from xml.etree import ElementTree

import contourpy
import ezdxf
import numpy as np
import oracle
import pytest
import shapely

import metaballs as mb

LEVELS, BOUNDS = [-0.3, 0.4, 1, 1.7], ((1, 2), (9, 8))
FIELD = oracle.random_field(6, 30, 2, 10.0)


@pytest.fixture(scope="module")
def contours():
    return mb.outline(FIELD, bounds=BOUNDS, levels=LEVELS[::-1])


def closed_in(lines):
    return [bool((line[0] == line[-1]).all()) for line in lines]


@pytest.mark.parametrize("cell", [None, 0.02])
def test_lines_are_contourpys_and_open_at_the_bounds(cell):
    xs, ys = np.linspace(1, 9, 401), np.linspace(2, 8, 301)
    values = oracle.value(FIELD, np.stack(np.meshgrid(xs, ys), -1).reshape(-1, 2))
    peer = contourpy.contour_generator(xs, ys, values.reshape(301, 401))
    contours = mb.outline(FIELD, cell, BOUNDS, levels=LEVELS)
    for level, ours in zip(LEVELS, contours.lines, strict=True):
        theirs = peer.lines(level)
        assert sorted(closed_in(ours)) == sorted(closed_in(theirs)) != []
        assert shapely.hausdorff_distance(*map(shapely.MultiLineString, (ours, theirs))) < (
            cell or 0.01
        )


def test_an_svg_has_a_layer_of_visible_strokes_for_each_level(contours, tmp_path):
    contours.save(tmp_path / "a.svg", "cm", stroke=0.4)
    root = ElementTree.parse(tmp_path / "a.svg").getroot()
    assert (root.get("width"), root.get("height")) == ("80mm", "60mm")
    for layer, lines in zip(root, contours.lines, strict=True):
        assert [layer.get(key) for key in ("fill", "stroke-width")] == ["none", "0.4"]
        assert [path.get("d").endswith("Z") for path in layer] == closed_in(lines)
    assert contours._repr_svg_().count('stroke-width="0.8"') == 4


def test_dxf_and_geojson_keep_the_levels_and_the_open_ends(contours, tmp_path):
    contours.save(tmp_path / "a.dxf")
    contours.save(tmp_path / "a.geojson")
    document = ezdxf.readfile(tmp_path / "a.dxf")
    assert not document.audit().has_errors
    features = json.loads((tmp_path / "a.geojson").read_text())["features"]
    for number, (level, lines) in enumerate(zip(LEVELS, contours.lines, strict=True), 1):
        drawn = document.modelspace().query(f'*[layer=="{number} level {level}"]')
        assert [line.closed for line in drawn][::-1] == closed_in(lines)
        shapes = [
            f["geometry"]["coordinates"] for f in features if f["properties"]["level"] == level
        ]
        length = shapely.MultiLineString(lines).length
        assert shapely.MultiLineString(shapes).length == pytest.approx(length, rel=1e-4)


def test_the_command_takes_a_count_or_values(command):
    mb.Scene(mb.ball((0, 0))).save("a.toml")
    for levels, summary in (("5", "5 lines at 5 levels"), ("-1,0.5,1,9", "2 lines at 2 levels")):
        assert summary in command("render", "a.toml", "-o", "a.svg", "--levels", levels)
    assert mb.outline(mb.ball((0, 0)), levels=3).levels.tolist() == [0.5, 1, 1.5]


@pytest.mark.parametrize("levels", [0, [], [0, 1], [[1, 2]], [np.nan], "high", 10**6])
def test_bad_levels_are_named(levels):
    with pytest.raises((ValueError, TypeError), match="level"):
        mb.outline(FIELD, levels=levels)
