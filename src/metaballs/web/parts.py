"""A part's signed distance as GLSL: the traced steps of the walks in `templates/part.glsl`."""

from typing import Any

from metaballs.blocks.rounded_boxes import shape_of
from metaballs.blocks.sdfs import CORNERS, FIRST_NODE, LEAVES, SIGNED
from metaballs.formulas.ops import Real
from metaballs.formulas.vectors import Vector
from metaballs.gpu.sdfs import NUMBER, Nearest, Query
from metaballs.web.glsl import TRACER, Value, fields, function, struct, template, vector


def is_part(balls: Any, ball: Any) -> Real:
    return balls.sdfs.owners[ball, NUMBER] >= 0


def part_root(ball: Any, offset: Vector, spare: Real) -> Any:
    """A call of `partRoot`, as 4 numbers. It returns at once for a ball that is not a part."""
    found = Value("partRoot({}, {}, {})", ball, offset, spare, kind="vec4")
    return tuple(Value("{}." + axis, found) for axis in "xyzw")


def part_functions(balls: Any) -> str:
    """They end with `partRoot`."""
    ball, sdf, node, face = map(Value, ("ball", "sdf", "node", "face"))
    own, shape = TRACER.fixed(balls.sdfs), TRACER.bound(shape_of)(balls, ball)
    point, best = vector("point", 3), fields("best", Nearest)
    results = {
        "int sdfOf(int ball)": [own.owners[ball, NUMBER]],
        "bool isSigned(int sdf)": [own.settings[sdf, SIGNED]],
        "ivec3 spanOf(int sdf)": [own.spans[sdf, n] for n in (FIRST_NODE, LEAVES, CORNERS)],
        "ivec2 facesOf(int node)": [own.starts[node], own.starts[Value("node + 1")]],
        "float fromNode(int node, vec3 point)": [own.from_node(node, point)],
        "bool isAhead(int sdf, int node, vec3 point)": [own.is_ahead(sdf, node, point)],
        "Query queryAt(int ball, int sdf, vec3 offset, float spare)": own.query(
            ball, sdf, shape, vector("offset", 3), Value("spare")
        ),
        "vec4 rootFrom(int ball, int sdf, vec3 point, Nearest best, float winding)": own.root(
            ball, sdf, shape, point, best, Value("winding")
        ),
        "Nearest nearerSegment(int face, vec3 point, Nearest best)": own.nearer_segment(
            face, point, best
        ),
        "float segmentWinding(int face, vec3 point)": [own.segment_winding(face, point)],
    }
    if triangles := own.triangles is not None:
        results |= {
            "Nearest nearerTriangle(int face, vec3 point, Nearest best)": own.nearer_triangle(
                face, point, best
            ),
            "float triangleWinding(int face, vec3 point)": [own.triangle_winding(face, point)],
        }
    steps = map(function, results, results.values(), strict=True)
    walks = template("part.glsl", triangles=int(triangles))
    return "\n".join([struct(Query), struct(Nearest), *steps, walks])
