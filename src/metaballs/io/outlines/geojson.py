"""GeoJSON: a polygon for each piece, or a closed line for each loop."""

from typing import IO

import numpy as np
import orjson

from metaballs.io.outlines.drawing import Drawing


def write_geojson(drawing: Drawing, stream: IO[bytes]) -> None:
    points, starts, _ = loops = drawing.loops
    closed = np.insert(np.arange(len(points)), starts[1:], starts[:-1])
    rings = loops._replace(
        points=drawing.rounded(points.take(closed, axis=0)), starts=starts + np.arange(len(starts))
    ).split()
    shapes: dict[int, object]
    if drawing.filled:
        kind, paint = "Polygon", "fill"
        shapes = {piece[0]: [rings[loop] for loop in piece] for piece in loops.pieces()}
    else:
        kind, paint = "LineString", "stroke"
        shapes = dict(enumerate(rings))
    codes = drawing.codes()
    features = [
        {
            "type": "Feature",
            "properties": {paint: f"#{codes[loop]:06x}"} if codes else {},
            "geometry": {"type": kind, "coordinates": coordinates},
        }
        for loop, coordinates in shapes.items()
    ]
    document = {"type": "FeatureCollection", "features": features}
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    stream.write(orjson.dumps(document, option=options))
