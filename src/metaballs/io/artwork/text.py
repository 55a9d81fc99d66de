"""Text as outlines. HarfBuzz does the shaping, with the font's kerning and ligatures."""

import io
import unicodedata
from collections.abc import Iterator
from functools import lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
import shapely
import uharfbuzz as hb

from metaballs import checks
from metaballs.data.artwork import Artwork
from metaballs.io.artwork.curves import CubicPen
from metaballs.io.artwork.fills import Area, Layer, artwork_of, filled, united
from metaballs.io.artwork.runs import runs_of
from metaballs.io.output import PathLike
from metaballs.io.readers.source import blamed_on_file, naming_file
from metaballs.limits import Limit

_CHARACTERS = Limit(20_000, "characters", "set it in parts")
_ALIGNMENTS = {"left": 0.0, "center": 0.5, "right": 1.0}
_TAB = 4
"""In spaces."""
_MISSING = 0
"""The glyph that stands for a character that a font lacks."""


@lru_cache(maxsize=4)
def _face(data: bytes) -> Any:
    if data.startswith((b"wOFF", b"wOF2")):
        from fontTools.ttLib import TTFont

        with blamed_on_file("it is cut off or damaged"):
            font = TTFont(io.BytesIO(data), recalcBBoxes=False)
            font.flavor = None
            font.save(plain := io.BytesIO())
        data = plain.getvalue()
    face = hb.Face(hb.Blob(data))
    if not face.glyph_count or not len(face.unicodes):
        raise ValueError("it is damaged, or is not a TTF, OTF, TTC, WOFF or WOFF2 font")
    return face


def font_file(path: PathLike | None) -> Path:
    return Path(path or str(files("fontpkg_roboto") / "files" / "Roboto[wdth,wght].ttf"))


def letters_in(path: PathLike | None) -> frozenset[str]:
    """Those that a font has."""
    return frozenset(map(chr, _font(path, None).face.unicodes))


def _font(path: PathLike | None, weight: float | None) -> Any:
    file = font_file(path)
    with naming_file(str(file)):
        font = hb.Font(_face(file.read_bytes()))
    if weight is not None:
        axis = next((axis for axis in font.face.axis_infos if axis.tag == "wght"), None)
        if axis is None:
            raise ValueError(f"{file.name} has only one weight; give the file of the one you want")
        weight = checks.between("weight", weight, axis.min_value, axis.max_value)
        font.set_variations({"wght": weight})
    return font


def _shaped(line: str, font: Any) -> Iterator[tuple[int, str, Any]]:
    """From left to right: each glyph, the characters that it starts at, and its position."""
    codes = [ord(letter) for letter in line]
    for start, stop, right_to_left in runs_of(line):
        buffer = hb.Buffer()
        buffer.add_codepoints(codes, start, stop - start)
        buffer.direction = "rtl" if right_to_left else "ltr"
        buffer.language = "und"  # Otherwise the user's locale would choose among the glyphs.
        buffer.cluster_level = hb.BufferClusterLevel.CHARACTERS
        buffer.flags = hb.BufferFlags.REMOVE_DEFAULT_IGNORABLES
        buffer.guess_segment_properties()
        hb.shape(font, buffer)
        for info, position in zip(buffer.glyph_infos, buffer.glyph_positions or (), strict=True):
            yield info.codepoint, line[info.cluster], position


def _glyph_area(font: Any, glyph: int) -> Area:
    font.draw_glyph_with_pen(glyph, pen := CubicPen())
    return filled(subpath.flattened() for subpath in pen.subpaths())


def _require_glyphs(missing: list[str], font: Any) -> None:
    if letters := list(dict.fromkeys(missing)):
        names = [f"{c!r} (U+{ord(c):04X} {unicodedata.name(c, '')}".rstrip() + ")" for c in letters]
        listed = ", ".join(names[:5]) + (f" and {len(names) - 5} more" if len(names) > 5 else "")
        family = font.face.get_name(hb.OTNameIdPredefined.FULL_NAME) or "that was given"
        raise ValueError(f"the font {family} has no outline for {listed}; give a font that has")


def set_text(
    text: str,
    size: float = 10,
    font: PathLike | None = None,
    *,
    align: str = "left",
    line_height: float | None = None,
    weight: float | None = None,
) -> Artwork | None:
    """One region with no colour, or None if it is blank. The first baseline is y = 0.

    Args:
        text: One line or several.
        size: The em.
        font: A TTF, OTF, TTC, WOFF or WOFF2 file. The default is Roboto.
        align: Which part of each line is at x = 0: "left", "center" or "right".
        line_height: From one baseline to the next, in ems. The default is the font's.
        weight: For a variable font, as the default is: 400 is regular and 700 bold.
    """
    if not isinstance(text, str):
        raise TypeError(f"text must be a string, not {checks.quoted(text)}")
    _CHARACTERS.check("the text", len(text))
    size = checks.positive("size", size)
    if align not in _ALIGNMENTS:
        raise ValueError(f"align must be one of {', '.join(_ALIGNMENTS)}, not {align!r}")
    shaper = _font(font, weight)
    em, extents = shaper.face.upem, shaper.get_font_extents("ltr")
    pitch = extents.ascender - extents.descender + extents.line_gap
    if line_height is not None:
        pitch = em * checks.positive("line_height", line_height)

    areas, placed, missing, scale = dict[int, Area](), [], [], np.array([size, -size]) / em
    for number, line in enumerate(text.expandtabs(_TAB).splitlines()):
        glyphs = list(_shaped(line, shaper))
        x = -_ALIGNMENTS[align] * sum(position.x_advance for *_, position in glyphs)
        for glyph, letter, position in glyphs:
            if glyph not in areas:
                areas[glyph] = _glyph_area(shaper, glyph)
            # An emoji may be a bitmap or layers of colour, with no outline of its own.
            blank = areas[glyph].is_empty and unicodedata.category(letter)[0] in "LNPS"
            if glyph == _MISSING or (blank and position.x_advance):
                missing.append(letter)
            origin = x + position.x_offset, position.y_offset - number * pitch
            placed.append(shapely.transform(areas[glyph], lambda p, at=origin: (p + at) * scale))
            x += position.x_advance
    _require_glyphs(missing, shaper)
    return None if (area := united(placed)).is_empty else artwork_of([Layer(area)])
