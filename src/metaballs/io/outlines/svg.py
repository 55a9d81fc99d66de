"""SVG in millimetres. The page starts at 0, because many programs draw in float32."""

import base64
import io
import zlib
from typing import IO

import numpy as np

from metaballs.arrays import Array
from metaballs.colors import DEFAULT_COLOR, color_codes, is_translucent
from metaballs.io.outlines.drawing import Drawing, Wash

HAIRLINE = 0.025
"""In millimetres. Laser drivers engrave a stroke that is over a thousandth of an inch wide."""
_STROKE = 1 / 600
"""The width of a contour line, as a share of the page."""
_LAYER = (
    b'<g xmlns:inkscape="http://www.inkscape.org/namespaces/inkscape" inkscape:groupmode="layer"'
    b' id="layer%d" inkscape:label="%b" fill="none" stroke="#000000" stroke-width="%g"'
    b' stroke-linejoin="round" stroke-linecap="round">\n'
)


def _pattern(wash: Wash, page: Array) -> tuple[bytes, bytes]:
    """Its name, which is its own among the drawings of a web page, and its element."""
    from PIL import Image

    Image.fromarray(wash.pixels).save(png := io.BytesIO(), "PNG")
    name, sides = b"colors-%08x" % zlib.crc32(png.getvalue()), page[1] - page[0]
    pixel = sides / np.subtract(wash.pixels.shape[1::-1], 1)
    size = b'width="%g" height="%g"' % tuple(sides + pixel)
    return name, (
        b'<defs><pattern id="%b" patternUnits="userSpaceOnUse" x="%g" y="%g" %b>\n'
        b'<image %b preserveAspectRatio="none" xmlns:xlink="http://www.w3.org/1999/xlink"'
        b' xlink:href="data:image/png;base64,%b"/>\n</pattern></defs>\n'
    ) % (name, -pixel[0] / 2, -pixel[1] / 2, size, size, base64.b64encode(png.getvalue()))


def _fills(drawing: Drawing) -> tuple[bytes, list[bytes]]:
    """What they need defined, and each loop's. A program that draws no patterns takes the mean."""
    default = color_codes(np.array([DEFAULT_COLOR])).tolist() * len(drawing.loops.parents)
    fills = [b"#%06x" % code for code in drawing.codes() or default]
    attributes = [b'fill="%b"' % fill for fill in fills]
    if drawing.colors is not None and is_translucent(drawing.colors):
        for loop, alpha in enumerate(drawing.colors[:, 3].tolist()):
            attributes[loop] += b' fill-opacity="%.3g"' % alpha
    if drawing.wash is None:
        return b"", attributes
    name, pattern = _pattern(drawing.wash, drawing.page)
    for loop in np.flatnonzero(drawing.wash.mixed).tolist():
        attributes[loop] = b'fill="url(#%b) %b"' % (name, fills[loop])
    return pattern, attributes


def write_svg(drawing: Drawing, stream: IO[bytes], unit: str = "mm") -> None:
    width, height = (
        np.format_float_positional(side, trim="-")
        for side in drawing.rounded(drawing.page[1] - drawing.page[0])
    )
    stream.write(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}{unit}" height="{height}{unit}"'
        f' viewBox="0 0 {width} {height}">\n'.encode()
    )
    texts = zip(drawing.texts(b",", b" ", drawing.page[0]), drawing.closed.tolist(), strict=True)
    paths = [b"M%b%b" % (text, b"Z" * closed) for text, closed in texts]
    if drawing.strokes:
        pen = drawing.strokes.width or _STROKE * np.ptp(drawing.page, axis=0).max()
        for number, (name, lines) in enumerate(drawing.strokes.layers(), 1):
            stream.write(_LAYER % (number, name.encode(), pen))
            stream.writelines(b'<path d="%b"/>\n' % paths[line] for line in lines)
            stream.write(b"</g>\n")
    elif drawing.filled:
        definitions, fills = _fills(drawing)
        stream.write(definitions)
        for piece in drawing.loops.pieces():
            path = b"".join(paths[loop] for loop in piece)
            stream.write(b'<path %b d="%b"/>\n' % (fills[piece[0]], path))
    else:
        stream.write(b'<g fill="none" stroke="#ff0000" stroke-width="%g">\n' % HAIRLINE)
        # A cutter must finish what is within a piece before the piece drops out.
        stream.writelines(b'<path d="%b"/>\n' % path for path in reversed(paths))
        stream.write(b"</g>\n")
    stream.write(b"</svg>\n")
