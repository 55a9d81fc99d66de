"""GeoJSON: a polygon for each piece, or a line for each loop or contour."""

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
        shapes = {n: ring if drawing.closed[n] else ring[:-1] for n, ring in enumerate(rings)}
    properties: list[dict[str, object]] = [{paint: f"#{code:06x}"} for code in drawing.codes()]
    if drawing.strokes:
        properties = [{"level": level} for level in drawing.strokes.levels.tolist()]
    features = [
        {
            "type": "Feature",
            "properties": properties[loop] if properties else {},
            "geometry": {"type": kind, "coordinates": coordinates},
        }
        for loop, coordinates in shapes.items()
    ]
    document = {"type": "FeatureCollection", "features": features}
    options = orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_APPEND_NEWLINE
    stream.write(orjson.dumps(document, option=options))
