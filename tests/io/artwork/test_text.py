import shutil
from importlib.resources import files
from pathlib import Path

import matplotlib
import numpy as np
import pytest
from artworks import area, bounds, checked, painted
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.t2CharStringPen import T2CharStringPen
from fontTools.subset import Subsetter
from fontTools.ttLib import TTFont
from scipy import ndimage

from metaballs.io.artwork.text import set_text

ROBOTO = files("fontpkg_roboto") / "files" / "Roboto[wdth,wght].ttf"
DEJAVU = Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans.ttf"


@pytest.mark.parametrize(
    ("text", "font", "weight", "align"),
    [
        ("AVATAR, To office", None, None, "left"),
        ("José Zoë Åse\nΓειά Привет\n\ne\u0301 & 8%", None, 800, "center"),
        ("Wave\ngoo", DEJAVU, None, "right"),
        ("سلام عليكم 12.5", DEJAVU, None, "left"),
        ("to שלום 42% עולם, or", DEJAVU, None, "left"),
        ("שלום (abc 1-2) עולם!", DEJAVU, None, "left"),
    ],
)
def test_text_looks_as_it_does_in_a_browser(tmp_path, browse, text, font, weight, align):
    shutil.copy(font or ROBOTO, tmp_path / "font.ttf")
    x, size = {"left": 20, "center": 1000, "right": 1980}[align], (2000, 1000)
    (page := tmp_path / "a.html").write_text(
        "<meta charset=utf-8><style>@font-face{font-family:f;src:url(font.ttf);font-weight:1 999}"
        f"div{{position:absolute;top:0;left:20px;width:1960px;font:{weight or 400} 150px/225px f;"
        f"white-space:pre;unicode-bidi:plaintext;text-align:{align};"
        f"text-rendering:geometricPrecision}}</style><div>{text}</div>",
        "utf-8",
    )
    theirs = browse(page, size)
    metrics = TTFont(font or ROBOTO)["hhea"]
    baseline = round(112.5 + 75 * (metrics.ascent + metrics.descent) / 2048)
    artwork = checked(set_text(text, 150, font, align=align, line_height=1.5, weight=weight))
    ours = painted(artwork, size, shift=(x, baseline))
    assert ndimage.minimum_filter(abs(ours - theirs)[..., 0], 3).max() < 0.3
    assert (1 - ours).sum() == pytest.approx((1 - theirs).sum(), rel=0.05)


def test_the_size_is_the_em_and_the_baseline_is_at_zero():
    font = TTFont(ROBOTO)
    (_, top), (_, bottom) = bounds(set_text("H", 20).union)
    assert (top, bottom) == pytest.approx((-20 * font["OS/2"].sCapHeight / 2048, 0))
    pitch = font["hhea"].ascent - font["hhea"].descent + font["hhea"].lineGap
    assert bounds(set_text("H\r\nH", 20).union)[1, 1] == pytest.approx(20 * pitch / 2048)


def test_every_letter_of_the_default_font_gives_valid_loops():
    letters = [chr(code) for code in TTFont(ROBOTO).getBestCmap() if chr(code).isalnum()]
    assert len(checked(set_text(" ".join(letters))).union.pieces()) >= len(letters) > 500


@pytest.mark.parametrize("flavor", ["woff", "woff2"])
def test_a_web_font_gives_the_same_text(tmp_path, flavor):
    (subsetter := Subsetter()).populate(text="AVgo")
    subsetter.subset(font := TTFont(DEJAVU))
    font.flavor = flavor
    font.save(path := tmp_path / f"a.{flavor}")
    ours, plain = (set_text("AVgo", font=each).union for each in (path, DEJAVU))
    assert np.array_equal(ours.points, plain.points)


def test_a_postscript_font_is_read_and_a_letter_with_no_outline_is_refused(tmp_path):
    builder, names = FontBuilder(1000, isTTF=False), [".notdef", "a", "b"]
    (pen := T2CharStringPen(600, None)).moveTo((0, 0))
    pen.lineTo((500, 0))
    pen.curveTo((500, 400), (0, 400), (0, 0))
    pen.closePath()
    glyphs = {name: T2CharStringPen(600, None).getCharString() for name in names}
    builder.setupGlyphOrder(names)
    builder.setupCharacterMap({97: "a", 98: "b"})
    builder.setupCFF("a", {}, glyphs | {"a": pen.getCharString()}, {})
    builder.setupHorizontalMetrics(dict.fromkeys(names, (600, 0)))
    builder.setupHorizontalHeader()
    builder.save(path := tmp_path / "a.otf")
    assert area(set_text("aa", 1, path).union) == pytest.approx(2 * 0.6 * 0.5 * 0.4, rel=1e-3)
    with pytest.raises(ValueError, match="no outline for 'b'"):
        set_text("ab", font=path)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (dict(text="goo 水"), r"Roboto.* no outline for '水' \(U\+6C34"),
        (dict(text="a" * 10**6), "characters"),
        (dict(size=0), "size"),
        (dict(align="middle"), "left, center, right"),
        (dict(weight=5000), "weight"),
        (dict(weight=700, font=DEJAVU), "only one weight"),
        (dict(font=__file__), "not a TTF"),
    ],
)
def test_bad_text_is_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        set_text(**dict(text="goo") | arguments)
