"""Marching cubes vertices, with the field's own normal, colour and attributes at each."""

from metaballs.arrays import Array
from metaballs.blocks.balls import ORIGIN, Balls
from metaballs.blocks.blending import attributes_at
from metaballs.blocks.boxes import box_of
from metaballs.blocks.culling import enter_region, near_box, spans_of
from metaballs.blocks.interpolants import Distant
from metaballs.blocks.probes import Attributes, Scratch, sum_at
from metaballs.blocks.regions import Regions, corner_of, members_of
from metaballs.compute.jit import inline, kernel
from metaballs.compute.memory import interleave, load_some, store_some
from metaballs.compute.simd import WIDTH, Lanes, doubles, floats, iota
from metaballs.field.narrow_band import Domain
from metaballs.formulas.curves import Curve
from metaballs.formulas.ops import where
from metaballs.formulas.ranges import clamp
from metaballs.formulas.vectors import Vector, choose, dot, normalized
from metaballs.meshing.cases import AXIS_SHIFT
from metaballs.meshing.classify import ALONG_SHIFT, ALONG_STEPS, VERTICES, CrossedCells


@inline
def coordinate(domain: Domain, corner: int, crossing: Lanes, axis: int) -> tuple[Lanes, Lanes]:
    """Where crossings lie on one axis, and 1 or -1 for those on a cap that faces along it."""
    grid = domain.grid
    along = where(crossing >> AXIS_SHIFT & 3 == axis, crossing >> ALONG_SHIFT, 0)
    steps = (crossing >> 4 * axis & 15) * ALONG_STEPS + along
    samples = doubles(steps) * (1 / ALONG_STEPS) + corner * grid.step
    free = samples * grid.spacing[axis] + grid.origin[axis]
    low, high = domain.low[axis], domain.high[axis]
    return clamp(free, low, high), floats(free > high) - floats(free < low)


@inline
def normal_of(gradient: Vector, cap: Vector) -> Vector:
    return normalized(choose(dot(cap, cap) > 0, cap, (-gradient[0], -gradient[1], -gradient[2])))


@inline
def store_rows(array: Array, row: int, vector: Vector, count: int) -> None:
    first, second, third = interleave(vector)
    store_some(array, 3 * row, first, 3 * count)
    store_some(array, 3 * row + WIDTH, second, 3 * count - WIDTH)
    store_some(array, 3 * row + 2 * WIDTH, third, 3 * count - 2 * WIDTH)


@kernel
def fill_vertices(
    start: int,
    stop: int,
    curve: Curve,
    balls: Balls,
    domain: Domain,
    blocks: Regions,
    classify_cells: CrossedCells,
    paints: Attributes,
    scratch: Scratch,
    vertices: Array,
    normals: Array,
) -> None:
    grid, channels = domain.grid, paints.channels.shape[1]
    painted = channels > 0 or len(paints.strongest) > 0
    for block in range(start, stop):
        first, last = (
            classify_cells.starts[block, VERTICES],
            classify_cells.starts[block + 1, VERTICES],
        )
        if first == last:
            continue
        i, j, k = corner_of(blocks, block)
        box = box_of(grid, (i, j, k), 1, 3)
        origin, distant = box[0], Distant(blocks.far, block, box)
        members = members_of(blocks, block)
        enter_region(balls, members, origin, scratch)
        for at in range(first, last, WIDTH):
            count = min(WIDTH, last - at)
            crossing = load_some(classify_cells.crossings, at, count)
            crossing = where(iota() < count, crossing, classify_cells.crossings[at])
            x, cap_x = coordinate(domain, i, crossing, 0)
            y, cap_y = coordinate(domain, j, crossing, 1)
            z, cap_z = coordinate(domain, k, crossing, 2)
            store_rows(vertices, at, (x, y, z), count)
            local = floats(x - origin[0]), floats(y - origin[1]), floats(z - origin[2])
            spans = spans_of(local, iota() < count, ORIGIN, painted * grid.spacing[0])
            near = near_box(balls, members, scratch, spans)
            _, gradient = sum_at(curve, balls, near, local, True, distant, origin)
            store_rows(normals, at, normal_of(gradient, (cap_x, cap_y, cap_z)), count)
            if painted:
                strongest = attributes_at(curve, balls, near, (x, y, z), distant, paints, scratch)
                store_some(paints.strongest, at, strongest, count if len(paints.strongest) else 0)
                for channel in range(channels):
                    for n in range(count):
                        paints.blends[at + n, channel] = scratch.blends[channel * WIDTH + n]
