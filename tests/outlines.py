"""An outline's guarantee, checked by shapely."""

import numpy as np
import pytest
import shapely


def shape_of(outline):
    """As shapely's, once all that an outline promises has been checked."""
    rings = [shapely.LinearRing(loop) for loop in outline.loops]
    assert shapely.MultiLineString(rings).is_simple
    assert all(np.diff(loop, axis=0, append=loop[:1]).any(axis=1).all() for loop in outline.loops)
    discs, depths = [shapely.Polygon(ring) for ring in rings], []
    tree = shapely.STRtree(discs)
    for loop, parent in enumerate(outline.parents):
        around = set(tree.query(shapely.Point(outline.loops[loop][0]), "within"))
        assert parent == min(around, key=lambda other: discs[other].area, default=-1) < loop
        depths.append(len(around))
    outer = [depth % 2 == 0 for depth in depths]
    assert [ring.is_ccw for ring in rings] == outer == (outline.areas > 0).tolist()
    shape = shapely.MultiPolygon([(piece[0], piece[1:]) for piece in outline.pieces])
    assert shape.is_valid
    assert outline.area == pytest.approx(shape.area, rel=1e-6, abs=0)
    assert outline.length == pytest.approx(shape.length, rel=1e-6, abs=0)
    return shape
