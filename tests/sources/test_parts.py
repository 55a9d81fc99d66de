"""Parts, and what is made from a field's own surface, against VTK, Shapely and closed forms."""

import numpy as np
import pytest
import shapely
import trimesh
from solids import assert_sound, distances_to, points_on, sphere_volume

import metaballs as mb
from metaballs.field.sdf import fitted
from metaballs.field.skins import own_faces


def lumpy(seed):
    """A torus and a turned box, which overlap for odd seeds."""
    random = np.random.default_rng(seed)
    ring = trimesh.creation.torus(3, 1, major_sections=14, minor_sections=7)
    ring.vertices += random.normal(0, 0.08, ring.vertices.shape)
    block = trimesh.creation.box(
        (1, 2, 5), trimesh.transformations.random_rotation_matrix(random.random(3))
    )
    return ring + block.apply_translation((3 if seed % 2 else 9, 0, 0))


def windings(mesh, points):
    """By solid angles."""
    a, b, c = np.moveaxis(mesh.vertices[mesh.faces] - points[:, None, None], 2, 0)
    (la, lb, lc), dot = np.linalg.norm([a, b, c], axis=-1), np.vecdot
    below = la * lb * lc + dot(a, b) * lc + dot(b, c) * la + dot(c, a) * lb
    return np.arctan2(dot(a, np.cross(b, c)), below).sum(axis=1) / (2 * np.pi)


def area_of(outline):
    return shapely.MultiPolygon([shapely.Polygon(outer, holes) for outer, *holes in outline.pieces])


def smooth(distances, radius):
    return (np.maximum(1 - np.maximum(1 + distances / radius, 0) ** 2 / 4, 0) / 0.75) ** 3


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("spread", [0.01, 3])
def test_the_value_is_the_falloff_of_the_signed_distance(seed, spread):
    source, random = lumpy(seed), np.random.default_rng(seed)
    points = points_on(source, 100).repeat(16, axis=0) + random.normal(0, spread, (1600, 3))
    inside, values = windings(source, points) > 0.5, mb.part(source, 1.5)(points)
    assert np.array_equal(values > 1, inside)
    exact = ~inside if seed % 2 else np.ones(len(points), bool)
    expected = smooth(distances_to(source, points) * np.where(inside, -1, 1), 1.5)
    assert values[exact] == pytest.approx(expected[exact], abs=1e-3)


@pytest.mark.parametrize("subdivisions", [0, 3, 5])
def test_distances_are_exact_for_points_that_lie_in_any_way(subdivisions):
    """The middle of a sphere is near every face, and the slivers have no area or next to none."""
    random = np.random.default_rng(subdivisions)
    source = trimesh.creation.icosphere(subdivisions)
    source.vertices[source.edges[:40:7, 0]] = source.vertices[source.edges[:40:7, 1]] + 1e-8
    sdf, center, extents = fitted(source.vertices, source.faces, 1, signed=False)
    spreads = 10 ** random.uniform(-4, 0.5, (60, 1, 1))
    middles = np.vstack([points_on(source, 50), source.vertices[:5], np.zeros((5, 3))])
    points = (middles[:, None] + spreads * random.normal(size=(60, 16, 3))).reshape(-1, 3)
    found = sdf((points - center) / extents.max())[0] * extents.max()
    a, b, c = np.moveaxis(source.triangles, 1, 0)
    assert np.linalg.norm(np.cross(b - a, c - a), axis=1).min() < 1e-7
    assert found == pytest.approx(distances_to(source, points), abs=2e-6)


@pytest.mark.parametrize("count", [20, 300])
def test_the_rows_of_a_block_agree_with_lone_points(count):
    for field in mb.text("B&e", 9) + mb.ball((3, 2)), mb.part(lumpy(1), 1.5):
        axes = [
            np.linspace(-6, 9, count if field.dim == 2 or n < 2 else 3) for n in range(field.dim)
        ]
        points = np.stack(np.meshgrid(*axes, indexing="ij"), axis=-1)
        samples = field.sample(points.shape[:-1], ([-6] * field.dim, [9] * field.dim))
        assert samples.max() > 1
        assert np.abs(samples - field(points)).max() < 1e-4


def test_the_gradient_follows_any_transform():
    field = (
        mb.part(lumpy(0), 1)
        .scaled((1, 2, 0.7))
        .rotated(40, (1, 2, 3))
        .mirrored("x")
        .moved((5, 1, 2))
    )
    points = np.random.default_rng(0).normal((5, 1, 2), 3, (500, 3))
    steps = (
        np.column_stack([field(points + h) - field(points - h) for h in 2e-3 * np.eye(3)]) / 4e-3
    )
    assert np.quantile(abs(field.gradient(points) - steps), 0.98) < 0.01
    assert mb.mesh(field, 0.1).volume == pytest.approx(1.4 * lumpy(0).volume, rel=0.01)


def test_a_real_plate_comes_back_with_its_volume_and_its_edges(data):
    source = trimesh.load_mesh(path := data / "parts" / "plate_holes.STL")
    mesh = mb.mesh(mb.part(path), tolerance=0.12)
    assert_sound(mesh)
    assert mesh.volume == pytest.approx(source.volume, rel=0.002)
    assert len(mesh.vertices) - len(mesh.faces) / 2 == source.euler_number
    assert distances_to(mesh, source.vertices).max() < 0.001 * source.scale
    assert distances_to(source, points_on(mesh, 2000)).max() < 0.001 * source.scale


def test_the_teapot_is_the_solid_that_one_sees(data):
    mesh = mb.mesh(mb.part(data / "parts" / "teapot.stl"), tolerance=0.15)
    assert_sound(mesh)
    assert (mesh.pieces, mesh.cavities) == (1, 0)
    assert mesh.volume == pytest.approx(
        trimesh.load_mesh(data / "parts" / "teapot.stl").volume, rel=0.15
    )


def bodies(seed):
    """They overlap. For even seeds two are boxes with faces in common, and for 0 they are level."""
    random, made = np.random.default_rng(seed), trimesh.creation
    turn = trimesh.transformations.random_rotation_matrix(random.random(3)) if seed else np.eye(4)
    other = (
        made.box((2, 2, 2)).apply_translation((1, 1.5, 0))
        if seed % 2 == 0
        else made.capsule(3, 0.7, (8, 8))
    )
    parts = [
        made.box((4, 3, 2)),
        other,
        made.icosphere(2, 1.3).apply_translation(random.uniform(0.5, 1.5, 3)),
    ]
    parts.append(made.box((1, 1, 1)).apply_translation((-2.5, -0.3, 0.2)))
    return [part.apply_transform(turn) for part in parts]


@pytest.mark.parametrize("seed", range(4))
def test_depths_in_bodies_that_overlap_are_from_the_surface_of_their_union(seed):
    parts = bodies(seed)
    # The last one abuts the first, and the peer needs them to overlap.
    grown = parts[-1].copy()
    grown.vertices += 1e-5 * (grown.vertices - grown.centroid)
    union = trimesh.boolean.union([*parts[:-1], grown], "manifold")
    field, points = (
        mb.part(trimesh.util.concatenate(parts), 2),
        np.random.default_rng(0).uniform(-3, 3, (1500, 3)),
    )
    expected = distances_to(union, points) * np.where(windings(union, points) > 0.5, -1, 1)
    assert field(points) == pytest.approx(smooth(expected, 2), abs=1e-3)
    assert field.distance(points) == pytest.approx(expected, abs=1e-3)
    clear = abs(expected + 0.3) > 1e-3
    assert np.array_equal(field.offset(-0.3)(points[clear]) > 1, expected[clear] < -0.3)
    wall = (expected[clear] > -0.3) & (expected[clear] < 0)
    assert np.array_equal(field.hollowed(0.3)(points[clear]) > 1, wall)


@pytest.mark.parametrize("angle", [0, 20])
def test_a_hollow_plate_that_bounds_cut_is_an_open_tray(angle):
    plate = mb.box((0, 0, 0), (12, 9, 3), 0).rotated(angle).hollowed(0.5)
    mesh = mb.mesh(plate, bounds=(None, (None, None, 0.4)), tolerance=0.02)
    assert_sound(mesh)
    assert (mesh.pieces, mesh.cavities) == (1, 0)
    assert mesh.volume == pytest.approx(12 * 9 * 1.9 - 11 * 8 * 1.4, rel=0.005)


def test_a_thin_pin_on_a_large_flat_face_is_kept():
    pin = trimesh.creation.cylinder(0.15, 20, 8).apply_translation((13.3, -7.7, 10))
    mesh = mb.mesh(mb.part(trimesh.creation.box((100, 100, 10)) + pin), tolerance=0.05)
    assert (mesh.pieces, mesh.vertices[:, 2].max()) == (1, pytest.approx(20, abs=0.05))


@pytest.mark.parametrize(
    ("shape", "volume"),
    [
        (lambda: mb.box((1, 2, 3), (2, 3, 4), 0).rotated(20, "x"), 24),
        (lambda: mb.cylinder((1, 0, 0), (2, 2, 2), 0.5), 0.75 * np.pi),
        (lambda: mb.torus((0, 1, 0), 3, 2), 6 * np.pi**2),
        (lambda: mb.ball((0, 0, 0)) & mb.box((0, 0, 1), (3, 3, 2), 0), sphere_volume(1) / 2),
        (lambda: mb.ball((4, 1), 1).extruded(2, 1), sphere_volume(1)),
        (lambda: mb.box((0, 0, 0), 2, 0).offset(0.5), 8 + 12 + 1.5 * np.pi + sphere_volume(0.5)),
        (lambda: mb.box((0, 0, 0), 2).offset(-0.6), 0.8**3),
    ],
)
def test_shapes_have_their_volumes(shape, volume):
    mesh = mb.mesh(shape(), tolerance=0.004)
    assert_sound(mesh)
    assert (mesh.pieces, mesh.volume) == (1, pytest.approx(volume, rel=0.01))


def test_rays_hit_a_part_where_its_triangles_are():
    source, random = lumpy(1), np.random.default_rng(0)
    origins = 12 * random.normal(size=(400, 3))
    origins, targets = origins[windings(source, origins) < 0.5], random.normal(0, 2, (400, 3))
    ways = targets[: len(origins)] - origins
    ways /= np.linalg.norm(ways, axis=1, keepdims=True)
    a, b, c = np.moveaxis(source.triangles - origins[:, None, None], 2, 0)
    sides = np.vecdot([np.cross(a, b), np.cross(b, c), np.cross(c, a)], ways[:, None])
    depths = np.vecdot(a, np.cross(b, c)) / sides.sum(axis=0)
    expected = np.where((sides < 0).all(axis=0) & (depths > 0), depths, np.inf).min(axis=1)
    found = mb.raycast(mb.part(source), origins, ways)
    assert np.isfinite(expected).sum() > 100
    assert np.isclose(found, expected, atol=0.01).mean() > 0.99


def test_a_wall_has_its_thickness_everywhere():
    figure = mb.ball((0, 0, 0), 10, color="red") + mb.capsule(
        (0, 0, 0), (9, 4, 14), 5, color="blue"
    )
    solid, hollow = mb.mesh(figure), mb.mesh(figure.hollowed(2))
    assert_sound(hollow)
    assert (hollow.pieces, hollow.cavities) == (1, 1)
    assert hollow.shells[0].volume == pytest.approx(solid.volume, rel=0.002)
    depths = distances_to(solid, points_on(hollow, 3000))
    assert depths[depths > 1] == pytest.approx(2, rel=0.03)
    assert np.ptp(hollow.colors[:, 0]) > 0.99


def test_text_is_a_part_that_offsets_and_extrudes():
    word = mb.text("Bag 8", 20)
    flat = area_of(mb.outline(word))
    assert (len(flat.geoms), sum(len(piece.interiors) for piece in flat.geoms)) == (4, 6)
    for distance in (0.8, -0.3):
        ours = area_of(mb.outline(word.offset(distance)))
        assert ours.symmetric_difference(flat.buffer(distance)).area < 0.01 * flat.area
    mesh = mb.mesh(word.extruded(3), tolerance=0.03)
    assert (mesh.pieces, mesh.volume) == (4, pytest.approx(3 * flat.area, rel=0.01))
    left, top, right, bottom = flat.bounds
    corners = mesh.vertices.min(axis=0), mesh.vertices.max(axis=0)
    assert np.allclose(corners, [(left, -bottom, 0), (right, -top, 3)], atol=0.05)


def test_the_outline_of_a_real_drawing_keeps_its_hairlines(line_art):
    drawing = mb.part(line_art)
    ends = drawing.sdfs[0].vertices[drawing.sdfs[0].faces, :2] * drawing.extents.max()
    outline = mb.outline(drawing)
    assert (len(outline.loops), len(outline.pieces)) == (19, 11)
    assert outline.area == pytest.approx(np.linalg.det(ends).sum() / 2, rel=0.01)


def test_cut_lines_give_back_what_they_were_cut_from(tmp_path, capsys):
    island = mb.ball((0, 0), 2)
    shape = mb.outline(mb.ball((0, 0), 20) + mb.ball((27, 9), 9)).cut(mb.ball((0, 0), 6))
    shape = mb.outline(mb.part(shape) | island)
    shape.save(path := tmp_path / "cut.svg", filled=False)
    loose = '<path d="M9 20h4" stroke="red" stroke-width=".01"/></svg>'
    path.write_text(path.read_text().replace("</svg>", loose))
    read = mb.outline(mb.part(path))
    assert "cutter" in capsys.readouterr().err
    assert sorted(read.areas) == pytest.approx(sorted(shape.areas), rel=0.005)


@pytest.mark.parametrize(
    ("lines", "area"),
    [
        ('<circle cx="40" cy="30" r="8"/><path d="M40 10V50"/>', 2400 - 64 * np.pi),
        ('<circle cx="40" cy="18.15" r="8"/>', 2400 - 64 * np.pi),
        ('<circle cx="40" cy="10" r="8"/>', 2400),
        ('<path d="M70 10H90V50H70"/>', 3200),
    ],
    ids=["a score line", "a hole beside the edge", "a circle across it", "a shared edge"],
)
def test_cut_lines_that_touch_keep_their_holes(tmp_path, lines, area):
    drawing = hairlines(tmp_path, f'<rect x="10" y="10" width="60" height="40"/>{lines}')
    assert mb.outline(drawing).area == pytest.approx(area, rel=0.003)


def test_a_hole_is_not_taken_for_the_part_if_the_outline_has_a_gap(tmp_path, capsys):
    lines = '<path d="M10 10H70V50H10V10.5"/><rect x="20" y="20" width="10" height="10"/>'
    assert mb.outline(hairlines(tmp_path, lines)).area == pytest.approx(0.1 * 240, rel=0.05)
    assert "gap" in capsys.readouterr().err


def hairlines(folder, lines):
    (path := folder / "cut.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="100mm" height="80mm" viewBox="0 0 100 80"'
        f' fill="none" stroke="red" stroke-width=".1">{lines}</svg>'
    )
    return mb.part(path)


def test_real_cut_lines_in_many_pieces_enclose_what_their_ink_does(data, line_art):
    solid = mb.part(data / "parts" / "MIL.svg")
    page = 'viewBox="0 0 1726.5822 3996.8505"'  # A line runs along its edge, and is cut there.
    line_art.write_text(
        line_art.read_text().replace(page, 'viewBox="-400 -400 3453.1644 7993.701"')
    )
    sdf, unit = (ink := mb.part(line_art)).sdfs[0], ink.extents.max()
    lines = shapely.linestrings(sdf.vertices[sdf.faces, :2] * 2 * unit)
    rings = shapely.get_exterior_ring(
        shapely.get_parts(shapely.union_all(shapely.buffer(lines, 0.3)))
    )
    *holes, whole = sorted(shapely.area(shapely.polygons(rings)))
    assert mb.outline(solid).area == pytest.approx(whole - sum(holes), rel=0.005)


@pytest.mark.parametrize("blank", ["", " \n\u200b"])
def test_blank_text_is_an_empty_field(blank):
    word = mb.text(blank, color="red", threshold=2)
    assert (len(word), word.dim) == (0, 2)
    assert (word + mb.ball((0, 0), threshold=2))([(1, 0)]) == pytest.approx(2)
    assert not len(mb.mesh(word.offset(1).hollowed(1).extruded(1)).faces)


def test_a_drawing_keeps_its_colours_with_no_seam(tmp_path):
    (path := tmp_path / "a.svg").write_text(
        '<svg xmlns="http://www.w3.org/2000/svg" width="40mm" height="20mm" viewBox="0 0 40 20">'
        '<rect width="40" height="20" fill="#f00"/>'
        '<circle cx="20" cy="10" r="6" fill="#00f"/></svg>'
    )
    logo = mb.part(path)
    assert mb.outline(logo).areas == pytest.approx([800], rel=1e-3)
    pixels = np.asarray(mb.render(logo, size=(400, 200), bounds=((0, 0), (40, 20)), style="solid"))
    assert pixels[2:-2, 2:-2, 3].min() == 255
    solid = logo.replace(attributes={"fixed": True}).extruded(2)
    assert (np.ptp(solid.centers, axis=0).max(), solid.attributes["fixed"].tolist()) == (
        0,
        [True] * 2,
    )
    assert (pixels[..., 2] / 255).sum() == pytest.approx(np.pi * 3600, rel=0.02)


def test_distances_and_nearest_points_at_any_depth():
    random = np.random.default_rng(0)
    pool = mb.Field(random.uniform(0, (30, 14), (900, 2)))
    points, body = random.uniform(-9, 39, (20, 25, 2)), area_of(mb.outline(pool, 0.01))
    signs = np.where(shapely.contains_xy(body, points[..., 0], points[..., 1]), -1, 1)
    expected = signs * shapely.distance(body.boundary, shapely.points(points))
    assert expected.min() < -5
    assert pool.distance(points) == pytest.approx(expected, abs=0.02)
    nearest = pool.nearest(points)
    assert np.linalg.norm(nearest - points, axis=-1) == pytest.approx(abs(expected), abs=0.02)
    assert shapely.distance(body.boundary, shapely.points(nearest)).max() < 0.02

    points = random.normal(0, 3, (300, 3))
    assert mb.ball((0, 0, 0), 3).distance(points) == pytest.approx(
        np.linalg.norm(points, axis=1) - 3, abs=0.01
    )


@pytest.mark.parametrize("centers", [[], np.empty((0, 2))])
def test_a_game_whose_last_ball_is_gone_can_still_ask(centers):
    field, points = mb.Field(centers), [(1, 2), (3, 4)]
    assert field(points).tolist() == [0, 0]
    assert field.gradient(points).tolist() == [[0, 0], [0, 0]]
    assert field.distance(points).tolist() == [np.inf, np.inf]
    assert np.isnan(field.nearest(points)).all()


def test_a_sprite_with_a_colour_key_is_a_part():
    import pygame

    sprite = pygame.Surface((40, 30), depth=32)
    sprite.fill("red", (5, 5, 20, 10))
    sprite.set_colorkey("black")
    field = mb.part(sprite)
    assert mb.outline(field).area == pytest.approx(200, rel=0.01)
    assert field.colors[0] == pytest.approx([1, 0, 0], abs=0.01)


def test_distances_follow_a_field_that_moves():
    field = mb.ball((0, 0))
    assert field.distance([(5, 0)]) == pytest.approx([4], abs=0.01)
    assert field.moved((3, 0)).distance([(5, 0)]) == pytest.approx([1], abs=0.01)
    assert field.replace(centers=[(5, 2)]).nearest([(5, 0)])[0] == pytest.approx((5, 1), abs=0.03)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mb.part("model.step"), "make a part from"),
        (lambda: mb.part(3), "part takes a path"),
        (lambda: mb.part(mb.mesh(mb.ball((0, 0, 0), strength=0.1))), "encloses something"),
        (lambda: mb.ball((0, 0), strength=0.1).offset(1), "offset needs a surface"),
        (lambda: mb.ball((0, 0, 0)).extruded(1), "takes a 2D field"),
        (lambda: mb.ball((0, 0)).extruded(1, 0.6), "room for a radius of 0.5"),
        (lambda: mb.ball((0, 0, 0)).hollowed(0), "wall must be"),
        (lambda: mb.cylinder((0, 0, 0), (0, 0, 0)), "start and end must differ"),
    ],
)
def test_bad_input_is_named(make, message):
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize("shapes", [False, True])
def test_distances_beside_text_and_balls_are_near_a_fine_outlines(shapes):
    random, word = np.random.default_rng(5), mb.text("Wi-fi", weight=500)
    word = mb.capsule((0, 0), (20, -3), 0.7) + mb.box((9, -7), (8, 2)) if shapes else word
    field = word + mb.Field(random.uniform((0, -9), (22, 2), (25, 2)), random.uniform(0.5, 1, 25))
    loops = mb.outline(field, tolerance=0.002).loops
    edge = shapely.MultiLineString([np.vstack([loop, loop[:1]]) for loop in loops])
    points = random.uniform((-3, -12), (25, 5), (1000, 2))
    errors = abs(abs(field.distance(points)) - shapely.distance(edge, shapely.points(points)))
    assert errors.max() < 0.1 * 0.5
    assert np.quantile(errors, 0.99) < 0.03 * 0.5


@pytest.mark.parametrize("samples", [60, 400])
def test_a_tile_keeps_every_segment_that_is_nearest_to_one_of_its_samples(samples):
    word = mb.text("&g%", weight=600, radius=3).rotated(17)
    ends = own_faces(word)
    edge = shapely.multilinestrings(shapely.linestrings(ends[0][ends[1]]))
    values = word.sample(samples, ((2, -6), (14, 6)))
    rows = np.random.default_rng(0).integers(0, samples, (1500, 2))
    points = shapely.points((2, -6) + 12 * rows / (samples - 1))
    inside = shapely.contains(shapely.build_area(edge), points)
    heights = shapely.distance(edge, points) * np.where(inside, -1, 1)
    alone = mb.ball((0, 0), 3)(np.outer(3 + heights, (1, 0)))
    assert values[*rows.T] == pytest.approx(alone, abs=1e-4)


def test_a_part_that_is_meshed_afresh_is_shaded_as_its_own_triangles_would_be():
    ball, peg = trimesh.creation.icosphere(1, 10), trimesh.creation.box((4, 4, 30))
    mesh = mb.mesh(mb.part(trimesh.util.concatenate([ball, peg])).rotated(90, "x"))
    assert mesh.tolerance
    x, y, z = abs(mesh.vertices).T
    cosines = np.vecdot(mesh.normals, mesh.vertices) / np.linalg.norm(mesh.vertices, axis=1)
    degrees = np.degrees(np.arccos(cosines[np.maximum(x, z) > 2.5].clip(max=1)))
    assert (np.quantile(degrees, [0.9, 1]) < (2, 10)).all()  # A facet's is 20° off.
    ends = mesh.faces[(y[mesh.faces] > 14.95).all(axis=1)]
    areas = abs(np.cross(*np.diff(mesh.vertices[ends], axis=1).swapaxes(0, 1))[:, 1])  # From above.
    assert np.average(abs(mesh.normals[ends, 1]).mean(axis=1), weights=areas) > 0.99


@pytest.mark.parametrize("cell", [None, 0.1])
def test_a_part_in_a_sum_is_shaded_smoothly_but_for_its_sharp_edges(cell):
    rod, ball = mb.part(trimesh.creation.cylinder(1, 2, sections=16)), mb.ball((0, 0, -1), 0.3)
    mesh = mb.mesh(rod + ball, cell, tolerance=None if cell else 0.01)
    ways, z = mesh.vertices * (1, 1, 0), mesh.vertices[:, 2]
    radii = np.linalg.norm(ways, axis=1)
    side = (radii > 0.97) & (abs(mesh.normals[:, 2]) < 0.8)
    level = mesh.normals[side] * (1, 1, 0)
    cosines = np.vecdot(level, ways[side]) / radii[side] / np.linalg.norm(level, axis=1)
    assert np.median(np.degrees(np.arccos(cosines.clip(max=1)))) < 2  # A facet's is up to 11° off.
    assert (mesh.normals[(z > 0.99) & (radii < 0.9), 2] > 0.9999).all()


@pytest.mark.parametrize("company", [None, "box", 1, 2001])
def test_a_part_is_shaded_in_a_picture_as_the_curved_surface_that_it_stands_for(company):
    shape = trimesh.creation.icosphere(2, 10)
    if company == "box":  # Any company is out of sight.
        shape += trimesh.creation.box((2, 2, 2)).apply_translation((-10, 0, 0))
    field = mb.part(shape)
    if isinstance(company, int):
        field += mb.Field(np.random.default_rng(0).normal((-8, 0, 0), 0.1, (company, 3)), 0.3)
    camera = mb.Camera(position=(60, 0, 0), target=(0, 0, 0))
    part, ball = (
        np.asarray(mb.render(each, (100, 100), camera=camera), float)[35:65, 35:65]
        for each in (field, mb.ball((0, 0, 0), 10))
    )
    assert abs(part - ball).mean() < 1  # Facets would give 3.4.
