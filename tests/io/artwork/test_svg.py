import gzip
import re

import numpy as np
import pytest
import shapely
from artworks import area, bounds, checked, geometry, painted
from scipy import ndimage

import metaballs as mb
from metaballs.io.artwork.formats import read_artwork

PX = 96 / 25.4
SIZE = (400, 400)
PAGE = 'width="400" height="400" viewBox="0 0 100 100"'
STAR = "M50 5 77 90 6 37H94L23 90z"
ZIGZAG = 'd="M15 80 30 20 45 70 60 30 85 60" fill="none" stroke="teal" stroke-width="9"'
SQUARE = '<rect width="10" height="10"/>'
DRAWINGS = {
    "nonzero": f'<path d="{STAR}"/>',
    "even-odd": f'<path d="{STAR}" fill-rule="evenodd" fill="#c33"/>',
    "islands": '<path fill-rule="evenodd" d="M5 5h90v90H5zM15 15h70v70H15zM25 25h50v50H25z'
    'M35 35h30v30H35zM45 45h9v9h-9z"/>',
    "curves": '<path d="M10 50C10 0 60 0 50 40S90 90 90 50Q80 5 70 30T40 80t-20 5z"/>',
    "arcs": '<path d="M20 50a20 10 30 1020 10A5 5 0 0 1 80 70a0 0 0 0 0 5 9l-05-4e1z"/>',
    "drawing on after a close": '<path d="m10 10h30v30zl0 60 20 0zm50 0 30 0 0 30"/>',
    "basic shapes": '<rect x="5" y="5" width="40" height="30" rx="8" fill="gold"/>'
    '<rect x="55%" y="5" width="1cm" height="2em" ry="90" rx="4" fill="rgb(10%,50%,90%)"/>'
    '<circle cx="25" cy="60" r="15%" fill="hsl(120 80% 30%)"/><ellipse cx="70" cy="60"'
    ' rx="25" ry="9"/>'
    '<polygon points="5,95 30,80 50,95"/><polyline points="55 95 70 75 95 95" fill="red"/>'
    '<line x1="5" y1="42" x2="95" y2="45" stroke="blue" stroke-width="2"/><circle r="0"/>',
    "transforms": '<g transform="translate(50,10) rotate(30 5 5)"><g transform="scale(2'
    ' -1)skewX(20)">'
    '<circle cy="-30" r="12" fill="none" stroke="red" stroke-width="5"/></g>'
    '<rect width="20" height="9" transform="matrix(1 .2 -.3 1 4 4), skewY(-10)"/></g>',
    "CSS transforms": '<rect x="10" y="10" width="30" height="9" style="transform:rotate(.1turn);'
    'transform-origin:center;transform-box:fill-box"/><rect width="20" height="20" '
    'style="transform:translate(30px,50px) scale(.8);transform-origin:top right"/>',
    "references": '<defs><path id="a" d="M0 0h20L0 20z"/><symbol id="s" viewBox="0 0 10 10">'
    '<circle cx="5" cy="5" r="6"/></symbol></defs><use href="#a" x="5" y="5" fill="red"/>'
    '<g id="g" fill="green"><use xlink:href="#a" transform="scale(2)" x="20"/></g>'
    '<use href="#g" y="50"/><use href="#s" y="50" width="40" height="30"/>',
    "viewports": '<svg x="10" y="10" width="40" height="20" viewBox="0 0 10 10" '
    'preserveAspectRatio="xMaxYMin slice"><circle cx="5" cy="5" r="5"/></svg>'
    '<svg y="50" width="80" height="30" viewBox="5 5 10 10" preserveAspectRatio="none" '
    'overflow="visible"><circle cx="10" cy="10" r="6"/></svg>',
    "cascade": "<style><![CDATA[/* a */ .a,.b{fill:red} g>.b{fill:blue} #c{fill:green!important}"
    ":root{--ink:purple} .d{fill:var(--ink)} @media print{rect{fill:none}}"
    " .no{display:none}]]></style>"
    '<rect class="x a" fill="gold" width="20" height="20"/><g color="orange">'
    '<rect class="b" x="25" width="20" height="20"/><rect id="c" style="fill:red" x="50" '
    'width="20" height="20"/><rect y="30" width="20" height="20" style="FILL: currentColor"/></g>'
    '<circle class="d" cx="50" cy="70" r="20"/><circle class="no" r="90"/>',
    "hidden": '<g display="none"><text>no</text><circle r="90"/></g><circle r="90" opacity="0"/>'
    '<g visibility="hidden"><circle r="90"/><circle cx="50" cy="50" r="9"'
    ' visibility="visible"/></g>'
    '<circle r="90" fill="transparent"/><symbol><circle r="90"/></symbol><text> </text>',
    "switch": '<switch><foreignObject requiredExtensions="x">a</foreignObject>'
    '<circle r="40" cx="50" cy="50"/><circle r="90"/></switch>',
    "opacity": f'<path d="{STAR}" fill="red"/><circle r="60" fill="#00f8" fill-opacity="80%"/>',
    "mitres": f'<path {ZIGZAG} stroke-linecap="square" stroke-miterlimit="3.5"/>',
    "round joins": f'<path {ZIGZAG} stroke-linecap="round" stroke-linejoin="round"/>',
    "bevels": f'<path {ZIGZAG} stroke-linejoin="bevel"/>',
    "dashes": f'<path {ZIGZAG} stroke-dasharray="9 4 2" stroke-dashoffset="3"/><circle'
    ' cx="80" cy="85"'
    ' r="10" fill="none" stroke="red" stroke-width="3" pathLength="8" stroke-dasharray="1"/>',
    "dots": '<path d="M20 20h0M50 50z" stroke="red" stroke-width="20" stroke-linecap="round"/>',
    "paint order": f'<path d="{STAR}" fill="gold" stroke="navy" stroke-width="5"'
    ' paint-order="stroke"/>',
    "unscaled stroke": '<circle cx="10" cy="50" r="8" transform="scale(5 1)" fill="none" '
    'stroke="red" stroke-width="9" vector-effect="non-scaling-stroke"/>',
    "clip paths": '<clipPath id="b"><rect width="100" height="60"/></clipPath>'
    f'<clipPath id="a" clip-path="url(#b)"><path d="{STAR}" clip-rule="evenodd"'
    ' fill="none"/></clipPath>'
    '<clipPath id="c" clipPathUnits="objectBoundingBox"><circle cx=".5" cy=".5" r=".5"/></clipPath>'
    '<g clip-path="url(#a)" transform="translate(3)"><circle cx="50" cy="50" r="35"/></g>'
    '<rect x="20" y="70" width="60" height="20" fill="red" clip-path="url(\'#c\')"/>',
    "a lost clip path": '<circle r="50" clip-path="url(#gone)"/>',
    "off the page": '<circle cx="90" cy="50" r="30"/><circle cx="-90" r="30"/>',
}


@pytest.fixture
def svg(tmp_path):
    def write(body, page=PAGE):
        (path := tmp_path / "a.svg").write_text(
            '<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink"'
            f" {page}>{body}</svg>"
        )
        return path

    return write


def assert_looks_like(theirs, path):
    """Two rasterisers differ along edges, but never over 2 by 2 pixels."""
    ours = painted(checked(read_artwork(path)), theirs.shape[1::-1], PX)
    difference = abs(ours - theirs).max(axis=2)
    assert theirs.min() < 0.9
    assert ndimage.minimum_filter(difference, 2).max() < 0.3
    assert difference.mean() < 0.006


@pytest.mark.parametrize("name", DRAWINGS)
def test_a_drawing_looks_as_it_does_in_a_browser(svg, browse, name):
    assert_looks_like(browse(path := svg(DRAWINGS[name]), SIZE), path)


@pytest.mark.parametrize("seed", range(20))
def test_tangled_paths_look_as_they_do_in_a_browser(svg, browse, seed):
    random, body = np.random.default_rng(seed), ""
    for _ in range(4):
        # Whole tens make edges that coincide and corners that touch.
        points = random.integers(1, 10, (12, 6)) * 10 if seed % 2 else random.uniform(5, 95, (5, 6))
        letter = "L" if seed % 2 else "C"
        data = "M50 50" + "".join(letter + " ".join(map(str, row)) for row in points)
        body += (
            f'<path d="{data}z" fill="#{random.integers(1 << 24):06x}" stroke-linejoin="round"'
            f' fill-rule="{random.choice(["nonzero", "evenodd"])}"'
            f' stroke="{random.choice(["none", "black"])}" stroke-width="{random.uniform(1, 3)}"/>'
        )
    assert_looks_like(browse(path := svg(body), SIZE), path)


@pytest.mark.parametrize("seed", range(20))
def test_spikes_of_no_width_lose_no_area(svg, seed):
    """Optimisers leave curves that run out and back along an edge."""
    a, b, c = np.random.default_rng(seed).uniform(0.01, 0.5, 3).round(3)
    data = f"M2 1h9v9H2zM4 2h5c0 {a} 0-{b} 0 0v6H4s0 {c} 0 0V2c0-{c} 0 0 0 0z"
    path = svg(
        f'<path d="{data}" fill-rule="evenodd" transform="rotate({seed % 2 * seed} 6 6)"/>', ""
    )
    assert area(checked(read_artwork(path)).union) * PX**2 == pytest.approx(81 - 30)


def test_a_real_drawing_of_hairlines_has_a_browsers_ink(line_art, browse):
    path, size = line_art, (2303, 5330)
    ours, theirs = 1 - painted(checked(read_artwork(path)), size, PX), 1 - browse(path, size)
    assert ours.sum() == pytest.approx(theirs.sum(), rel=0.1)
    for these, those in ((ours, theirs), (theirs, ours)):
        assert ndimage.maximum_filter(those[..., 0], 3)[these[..., 0] > 0.1].min() > 0


@pytest.mark.parametrize(
    ("page", "side"),
    [
        ('width="50mm" height="50mm" viewBox="0 0 100 100"', 5),
        ('width="2in" viewBox="0 0 20 40"', 25.4),
        ('height="72pt" width="100%" viewBox="0,0,50,10"', 25.4),
        ('width="8cm" height="2cm" viewBox="0 0 10 10"', 20),
        ('viewBox="0 0 96 96"', 10 / PX),
        ("", 10 / PX),
    ],
)
def test_the_size_is_in_true_millimetres_and_corners_are_exact(svg, page, side):
    union = read_artwork(svg(SQUARE, page)).union
    assert len(union.points) == 4
    assert np.ptp(union.points, axis=0) == pytest.approx([side, side])


def test_a_curve_is_within_a_5000th_of_its_size(svg):
    page = 'width="100mm" height="100mm" viewBox="0 0 100 100"'
    union = read_artwork(svg('<circle cx="50" cy="50" r="50"/>', page)).union
    middles = (union.points + union.points[union.followers()]) / 2
    assert abs(np.hypot(*(np.vstack([union.points, middles]) - 50).T) - 50).max() < 100 / 5000
    assert len(union.points) < 200


def test_shapes_that_abut_leave_no_crack(svg):
    body = (
        '<circle cx="50" cy="50" r="30" fill="red"/><path fill-rule="evenodd" '
        'd="M5 5h90v90H5zM32 26A30 30 0 0 1 68 74A30 30 0 0 1 32 26z"/>'
    )
    artwork = checked(read_artwork(svg(body)))
    assert [region.color for region in artwork.regions] == [(1, 0, 0), (0, 0, 0)]
    assert len(artwork.union.points) == 4


def test_a_gradient_is_its_mean(svg):
    body = (
        '<linearGradient id="a"><stop stop-color="red"/><stop offset="50%"'
        ' style="stop-color:blue"/>'
        '</linearGradient><radialGradient id="b" href="#a"/><circle r="9" fill="url(#b)"/>'
    )
    assert read_artwork(svg(body)).regions[0].color == pytest.approx((0.25, 0, 0.75))


def test_an_outline_that_was_saved_reads_back_at_its_size(tmp_path):
    field = mb.ball((0, 0), 9, color="red") + mb.ball((12, 5), 6, color="blue") - mb.ball((0, 0), 3)
    (outline := mb.outline(field)).save(path := tmp_path / "a.svg")
    union = checked(read_artwork(path)).union
    assert area(union) == pytest.approx(outline.area, rel=1e-4)
    points = np.vstack(outline.loops)
    moved = shapely.points(points - points.min(axis=0) + bounds(union)[0])
    assert shapely.distance(geometry(union).boundary, moved).max() < 1e-3


@pytest.mark.parametrize(
    "saved",
    [
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("utf-8-sig"),
        lambda text: gzip.compress(text.encode()),
        lambda text: f'\n<?xml version="1.0"?>{text}'.encode(),
        lambda text: re.sub(r'xmlns="\S*', "", text).encode(),
        lambda text: ('<!DOCTYPE svg [<!ENTITY n "10">]>' + text.replace('"10"', '"&n;"')).encode(),
    ],
)
def test_how_it_was_saved_changes_nothing(svg, saved):
    clean = read_artwork(path := svg(SQUARE))
    path.write_bytes(saved(path.read_text()))
    assert np.array_equal(read_artwork(path).union.points, clean.union.points)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("<text><tspan>goo</tspan></text>", "live text; convert it to paths"),
        ('<image href="a.png"/>', "embedded image"),
        ('<circle r="5" mask="url(#m)"/>', "a mask"),
        ('<circle r="5" style="filter:blur(2px)"/>', "a filter"),
        ('<path d="M0 0h9" marker-end="url(#m)"/>', "markers"),
        ('<pattern id="p"/><circle r="5" fill="url(#p)"/>', "pattern"),
        ('<use href="other.svg#a"/>', "'other.svg#a', which is not in the file"),
        ('<g id="a"><use href="#a"/></g>', "refers to itself"),
        ('<clipPath id="a" clip-path="url(#a)"/><circle r="5" clip-path="url(#a)"/>', "itself"),
        ('<path d="M0 0L5"/>', "cut off or damaged"),
        ('<path d="M0 0L5 NaN 3 4"/>', "not a number"),
        ('<circle r="5,5"/>', "'5,5' is not one number"),
        ('<circle r="5" fill="rde"/>', "'rde' is not a colour"),
        ('<circle r="5" transform="spin(4)"/>', "not a 2D transform"),
        ('<path d="M0 0h99" stroke="red" stroke-dasharray=".00001"/>', "dashes"),
        ('<circle r="5" fill="none"/>', "draws nothing"),
        ('<circle r="5" transform="scale(0)" stroke="red"/>', "draws nothing"),
        ("<g>", "not well-formed"),
    ],
)
def test_what_cannot_be_honoured_is_named(svg, body, cause):
    with pytest.raises(ValueError, match=rf"cannot read .*a\.svg.*{cause}"):
        read_artwork(svg(body))


def test_references_that_multiply_are_refused(svg):
    levels = "".join(f'<g id="a{n + 1}">' + f'<use href="#a{n}"/>' * 9 + "</g>" for n in range(12))
    with pytest.raises(ValueError, match="elements, with its references"):
        read_artwork(svg(f'<defs><circle id="a0" r="5"/>{levels}</defs><use href="#a12"/>'))
