"""DXF in millimetres: a polyline for each line, over a solid hatch for each filled piece.

ezdxf writes the document. The entities are written here and put into it, since it spends
microseconds on each point.
"""

import io
from collections.abc import Iterator
from typing import IO

import numpy as np

from metaballs.io.outlines.drawing import Drawing

_ENTITIES = b"  0\nSECTION\n  2\nENTITIES\n"
_ENTITY = b"0\n%b\n5\n%X\n330\n%b\n100\nAcDbEntity\n8\n%b\n%b"
_POLYLINE = b"100\nAcDbPolyline\n90\n%d\n70\n%d\n10\n%b\n"
_HATCH = (
    b"100\nAcDbHatch\n10\n0\n20\n0\n30\n0\n210\n0\n220\n0\n230\n1\n2\nSOLID\n70\n1\n71\n0\n91\n%d\n"
)
_BOUNDARY = b"92\n%d\n72\n0\n73\n1\n93\n%d\n10\n%b\n97\n0\n"
_HATCH_END = b"75\n0\n76\n1\n98\n0\n"
_OUTER, _HOLE = 3, 18
"""The flags of a boundary: a polyline that is external, and one that is directly within that."""


def _entities(drawing: Drawing) -> Iterator[tuple[bytes, int, bytes]]:
    """Each one's kind, the loop whose colour it takes, and its own tags."""
    counts = np.diff(drawing.loops.starts).tolist()
    loops = list(zip(counts, drawing.texts(b"\n20\n", b"\n10\n"), strict=True))
    for piece in drawing.loops.pieces() if drawing.filled else ():
        edges = (_BOUNDARY % (_OUTER if n == piece[0] else _HOLE, *loops[n]) for n in piece)
        yield b"HATCH", piece[0], _HATCH % len(piece) + b"".join(edges) + _HATCH_END
    # A cutter must finish what is within a piece before the piece drops out.
    for loop, closed in reversed(list(enumerate(drawing.closed.tolist()))):
        count, text = loops[loop]
        yield b"LWPOLYLINE", loop, _POLYLINE % (count, closed, text)


def write_dxf(drawing: Drawing, stream: IO[bytes]) -> None:
    from ezdxf import units, zoom
    from ezdxf.filemanagement import new

    document = new("R2004", units=units.MM)
    space, (low, high) = document.modelspace(), drawing.page.tolist()
    space.reset_extents((*low, 0), (*high, 0))
    zoom.window(space, low, high)
    layers: dict[int, bytes] = {}
    for name, lines in drawing.strokes.layers() if drawing.strokes else ():
        document.layers.add(name)
        layers.update(dict.fromkeys(lines, name.encode()))
    first = int(document.entitydb.next_handle(), 16)
    document.entitydb.handles.reset(f"{first + 2 * len(drawing.loops.parents):X}")
    document.write(text := io.StringIO())
    head, tail = document.encode(text.getvalue()).split(_ENTITIES)

    # Cutters sort lines into jobs by colour, so only a filled drawing has any.
    owner, codes = space.layout_key.encode(), drawing.codes() if drawing.filled else []
    stream.write(head + _ENTITIES)
    for handle, (kind, loop, tags) in enumerate(_entities(drawing), first):
        color = b"420\n%d\n" % codes[loop] if codes else b""
        stream.writelines((_ENTITY % (kind, handle, owner, layers.get(loop, b"0"), color), tags))
    stream.write(tail)
