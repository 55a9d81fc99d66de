"""SVG in millimetres. The page starts at 0, because many programs draw in float32."""

from typing import IO

import numpy as np

from metaballs.colors import DEFAULT_COLOR
from metaballs.files.loops import Drawing
from metaballs.files.solid import color_codes

HAIRLINE = 0.025
"""In millimetres. Laser drivers engrave a stroke that is over a thousandth of an inch wide."""


def write_svg(drawing: Drawing, stream: IO[bytes], unit: str = "mm") -> None:
    width, height = (
        np.format_float_positional(side, trim="-")
        for side in drawing.rounded(drawing.page[1] - drawing.page[0])
    )
    stream.write(
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}{unit}" height="{height}{unit}"'
        f' viewBox="0 0 {width} {height}">\n'.encode()
    )
    paths = [b"M%bZ" % text for text in drawing.texts(b",", b" ", drawing.page[0])]
    if drawing.filled:
        codes = drawing.codes() or color_codes(np.array([DEFAULT_COLOR])).tolist() * len(paths)
        for piece in drawing.loops.pieces():
            path = b"".join(paths[loop] for loop in piece)
            stream.write(b'<path fill="#%06x" d="%b"/>\n' % (codes[piece[0]], path))
    else:
        stream.write(b'<g fill="none" stroke="#ff0000" stroke-width="%g">\n' % HAIRLINE)
        # A cutter must finish what is within a piece before the piece drops out.
        stream.writelines(b'<path d="%b"/>\n' % path for path in reversed(paths))
        stream.write(b"</g>\n")
    stream.write(b"</svg>\n")
