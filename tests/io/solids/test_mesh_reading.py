import gzip
import struct
import zipfile

import lib3mf
import numpy as np
import pytest
import shapely
import trimesh
from PIL import Image

import metaballs as mb
from metaballs.io.solids.formats import read_triangles
from metaballs.io.solids.polygons import triangulated
from metaballs.io.solids.readers import MESH_READERS
from metaballs.io.solids.scene_graphs import from_trimesh

BALL = trimesh.creation.icosphere(2).apply_scale((1, 2, 3)).apply_translation((4, 5, 6))
ELL = [(2, 1), (1, 1), (1, 2), (0, 2), (0, 0), (2, 0)]
PRISM = [(x, y, z) for z in (0, 1) for x, y in ELL]
SIDES = [[n, (n + 1) % 6, (n + 1) % 6 + 6, n + 6] for n in range(6)]
POLYGONS = [*SIDES, [0, 5, 4, 3, 2, 1], [6, 7, 8, 9, 10, 11]]


def solid(mesh):
    return trimesh.Trimesh(mesh.vertices, mesh.faces, process=False)


@pytest.fixture(scope="module")
def blob():
    field = mb.ball((1, 2, 3), 2, color="tomato") + mb.ball((3, 3, 5), 1, color="#123456")
    return mb.mesh(field, cell=0.3)


@pytest.mark.parametrize("settings", [{}, dict(up="-y", unit="in"), dict(up="x", unit="cm")])
@pytest.mark.parametrize("ending", MESH_READERS)
def test_what_was_saved_reads_back_where_it_was(tmp_path, blob, ending, settings):
    blob.save(path := tmp_path / f"a{ending}", **settings)
    vertices, faces, colors = read_triangles(path, **settings)
    assert (vertices.dtype, faces.dtype, len(vertices)) == ("f8", "i4", len(blob.vertices))
    assert vertices.flags.c_contiguous
    assert abs(vertices[faces] - blob.vertices[blob.faces]).max() < 1e-6
    if ending != ".stl":
        assert abs(colors[faces] - blob.colors[blob.faces]).max() < 0.6 / 255


@pytest.mark.parametrize("ending", [".glb", ".obj", ".ply"])
def test_a_mesh_far_from_the_origin_keeps_its_digits(tmp_path, ending):
    (mesh := mb.mesh(mb.ball((5e6, 1e6, 3), 1), cell=0.3)).save(path := tmp_path / f"a{ending}")
    vertices, faces, _ = read_triangles(path)
    assert abs(vertices[faces] - mesh.vertices[mesh.faces]).max() < 1e-6


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.stl", {}),
        ("a.STL", dict(file_type="stl_ascii")),
        ("a.obj", {}),
        ("a.ply", {}),
        ("a.ply", dict(encoding="ascii")),
        ("a.glb", {}),
    ],
)
def test_trimeshs_files_are_read_whole_or_not_at_all(tmp_path, name, options):
    BALL.export(path := tmp_path / name, **options)
    mesh = solid(read_triangles(path, up="y" if name[2:] in ("obj", "glb") else "z"))
    assert mesh.is_watertight
    assert abs(mesh.triangles - BALL.triangles).max() < 1e-6
    data = path.read_bytes()
    (packed := tmp_path / f"{name}.gz").write_bytes(gzip.compress(data))
    assert len(read_triangles(packed).faces) == len(BALL.faces)
    path.write_bytes(data[: len(data) // 2])
    with pytest.raises(ValueError, match=r"cannot read .*(cut off|no faces)"):
        read_triangles(path)


@pytest.mark.parametrize("name", ["plate_holes.STL", "teapot.stl"])
def test_real_files_have_trimeshs_triangles(data, name):
    ours, theirs = read_triangles(data / "parts" / name), trimesh.load_mesh(data / "parts" / name)
    assert abs(ours.vertices[ours.faces] - theirs.triangles).max() < 1e-7


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"solid a".ljust(80) + data[80:],
        lambda data: data[:80] + bytes(4) + data[84:],
        lambda data: data + b"\r\n",
        lambda data: data + bytes(300),
    ],
)
def test_a_binary_stl_may_be_untidy(tmp_path, change):
    (path := tmp_path / "a.stl").write_bytes(change(BALL.export(file_type="stl")))
    assert solid(read_triangles(path)).volume == pytest.approx(BALL.volume)


def prism_files():
    points = "".join("{} {} {}\n".format(*point) for point in PRISM)
    vertices = "".join(f"v {line}\n" for line in points.splitlines())
    forward = "".join("f " + " ".join(f"{n + 1}/1/1" for n in p) + " # a\n" for p in POLYGONS)
    back = "".join("f\t" + " ".join(str(n - 12) for n in p) + "\n" for p in POLYGONS)
    header = (
        "ply\nformat {} 1.0\nelement vertex 12\nproperty float x\nproperty float y\n"
        "property float z\nelement face 8\nproperty uchar flag\n"
        "property list uchar int vertex_indices\nend_header\n"
    )
    rows = "".join(f"7 {len(p)} {' '.join(map(str, p))}\n" for p in POLYGONS)
    packed = b"".join(struct.pack(f">BB{len(p)}i", 7, len(p), *p) for p in POLYGONS)
    big = header.format("binary_big_endian").encode() + np.array(PRISM, ">f4").tobytes() + packed
    yield "a.obj", f"# é\nmtllib gone.mtl\n{vertices}vt 0 0\n{forward}".encode("utf-16")
    yield "a.obj", f"v 9 9 9\n{vertices}{back}v 8 8 8".replace("\n", "\r\n").encode()
    yield "a.ply", (header.format("ascii") + points + rows).encode()
    yield "a.ply", big


@pytest.mark.parametrize(("name", "content"), list(prism_files()), ids=range(4))
def test_concave_faces_are_covered_exactly(tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    mesh = solid(read_triangles(tmp_path / name))
    assert (mesh.volume, mesh.area, len(mesh.vertices)) == pytest.approx((3, 14, 12))


@pytest.mark.parametrize("sides", [4, 5, 17, 200, 2000])
def test_a_ragged_polygon_has_its_area(sides):
    turns = np.linspace(0, 2 * np.pi, sides, endpoint=False)
    radii = np.random.default_rng(sides).uniform(0.2 if sides < 600 else 0.999, 1, sides)
    points = np.column_stack([radii * np.cos(turns), radii * np.sin(turns), 0 * turns])
    faces = triangulated(points, np.arange(sides), np.array([sides]))
    assert len(faces) == sides - 2
    assert trimesh.Trimesh(points, faces).area == pytest.approx(shapely.Polygon(points).area, 1e-3)


def test_a_scene_graph_places_and_mirrors_its_meshes(tmp_path):
    scene, turn = trimesh.Scene(), trimesh.transformations.rotation_matrix(1, (1, 2, 3), (9, 0, 0))
    scene.add_geometry(BALL, "a", "ball", transform=turn)
    scene.graph.update("b", "a", matrix=np.diag([-2, 1, 1, 1]), geometry="ball")
    scene.export(path := tmp_path / "a.glb")
    for mesh in map(solid, (from_trimesh(scene), read_triangles(path, up="y"))):
        assert mesh.volume == pytest.approx(3 * BALL.volume)
        assert mesh.bounds == pytest.approx(scene.bounds, abs=1e-5)


def test_a_trimesh_gives_its_colours():
    ball = BALL.copy()
    assert from_trimesh(ball).colors is None
    ball.visual.face_colors = (255, 0, 51, 255)
    assert abs(from_trimesh(ball).colors - (1, 0, 0.2)).max() < 1e-6


def test_a_3mf_of_components_in_inches_is_placed_in_millimetres(tmp_path):
    wrapper = lib3mf.get_wrapper()
    (model := wrapper.CreateModel()).SetUnit(lib3mf.ModelUnit.Inch)
    points = [lib3mf.Position(tuple(point)) for point in BALL.vertices]
    faces = [lib3mf.Triangle(tuple(face)) for face in BALL.faces]
    (ball := model.AddMeshObject()).SetGeometry(points, faces)
    (pair := model.AddComponentsObject()).AddComponent(ball, wrapper.GetIdentityTransform())
    pair.AddComponent(ball, wrapper.GetTranslationTransform(10, 0, 0))
    model.AddBuildItem(pair, wrapper.GetScaleTransform(2, 1, 1))
    model.QueryWriter("3mf").WriteToFile(str(path := tmp_path / "a.3mf"))
    mesh = solid(read_triangles(path))
    expected = (BALL.bounds + [[0, 0, 0], [10, 0, 0]]) * (2, 1, 1) * 25.4
    assert mesh.bounds == pytest.approx(expected, rel=1e-5)
    assert mesh.volume == pytest.approx(4 * BALL.volume * 25.4**3, rel=1e-5)


def test_a_3mf_may_keep_its_objects_in_other_parts(tmp_path, blob):
    blob.save(tmp_path / "plain.3mf")
    with (
        zipfile.ZipFile(tmp_path / "plain.3mf") as old,
        zipfile.ZipFile(tmp_path / "a.3mf", "w") as new,
    ):
        new.writestr("_rels/.rels", old.read("_rels/.rels"))
        new.writestr("3D/Objects/a.model", old.read("3D/3dmodel.model"))
        new.writestr(
            "3D/3dmodel.model",
            '<model xmlns:p="http://schemas.microsoft.com/3dmanufacturing/production/2015/06">'
            '<resources><object id="1"><components><component p:path="/3D/Objects/a.model"'
            ' objectid="1"/></components></object></resources>'
            '<build><item objectid="1"/></build></model>',
        )
    assert solid(read_triangles(tmp_path / "a.3mf")).volume == pytest.approx(blob.volume)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.step", "", "one of .stl, .obj"),
        ("a.stl", "", "empty"),
        ("a.stl", "<html>", "not an STL"),
        ("a.stl", "solid a\nendsolid a", "no faces"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 4", "not among its 3"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 0 1 2", "vertex 0"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 x", "not a list of vertices"),
        ("a.obj", "v 0 0 0\nv 1 0 0\nv 0 nan 0\nf 1 2 3", "NaN"),
        ("a.obj", "v 0,5 0 0\nv 1 0 0\nv 0 1 0\nf 1 2 3", "not three numbers"),
        ("a.3mf", "goo", "not a 3MF"),
        ("a.glb", "{}", "not a GLB"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(tmp_path, name, text, cause):
    (tmp_path / name).write_text(text)
    with pytest.raises(ValueError, match=cause):
        read_triangles(tmp_path / name)


def test_a_point_cloud_is_no_mesh(data):
    with pytest.raises(ValueError, match="points but no faces"):
        read_triangles(data / "pointclouds" / "points_emptyface.ply")


def test_a_glb_has_the_colours_of_its_material_and_its_texture(tmp_path):
    ball = trimesh.creation.icosphere(1).apply_translation((0.01, 0.01, 0))
    quarters = np.array([[(255, 0, 0), (0, 255, 0)], [(0, 0, 255), (128, 128, 128)]], np.uint8)
    material = trimesh.visual.material.PBRMaterial(
        baseColorTexture=Image.fromarray(quarters), baseColorFactor=(255, 255, 55, 255)
    )
    ball.visual = trimesh.visual.TextureVisuals(ball.vertices[:, :2] / 3 + 0.5, material)
    ball.export(path := tmp_path / "a.glb")
    mesh = read_triangles(path, up="y")
    right, low = (mesh.vertices[:, 0] > 0).astype(int), (mesh.vertices[:, 1] < 0).astype(int)
    expected = np.array([[(1, 0, 0), (0, 1, 0)], [(0, 0, 0.5), (0.5, 0.5, 0.24)]])
    assert mesh.colors == pytest.approx(expected[low, right], abs=0.01)
