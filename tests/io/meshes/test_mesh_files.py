import json
import struct

import numpy as np
import oracle
import pytest
import trimesh
from solids import assert_solid

import metaballs as mb

ENDINGS = ["ply", "stl", "obj", "glb"]
FAR = mb.ball((665187.3, 5648349.1, 300), 0.5)
APART = mb.Field([(0, 0, 0), (1e6, 0, 0), (1e6, 1e6, 1e6)])


def reopened(path):
    return trimesh.load_scene(path, process=False).to_mesh()


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize(
    "field",
    [
        oracle.random_field(0, 12, side=4),
        mb.ball((0, 0, 0), 5),
        mb.ball((0, 0, 0), 1e-9),
        FAR,
        APART,
    ],
    ids=["signed", "on samples", "tiny", "far", "apart"],
)
def test_a_saved_mesh_is_solid_after_welding_or_is_refused(tmp_path, ending, field):
    mesh, path = mb.mesh(field, field.radii[0] / 5), tmp_path / f"a.{ending}"
    if ending == "stl" and field in (FAR, APART):
        with pytest.raises(ValueError, match="save it as PLY"):
            mesh.save(path)
        assert not list(tmp_path.iterdir())
        return
    mesh.save(path, up="y" if ending in ("obj", "glb") else "z")
    saved = reopened(path)
    assert_solid(saved.vertices, saved.faces)
    assert len(saved.faces) == len(mesh.faces)
    if ending in ("ply", "obj"):
        assert np.array_equal(saved.vertices, mesh.vertices)
    assert abs(saved.bounds - [mesh.vertices.min(0), mesh.vertices.max(0)]).max() < 1e-3 * mesh.cell


@pytest.mark.parametrize("ending", ENDINGS)
@pytest.mark.parametrize("up", ["x", "y", "z", "-x", "-y", "-z"])
def test_up_becomes_the_formats_own_up(tmp_path, ending, up):
    center = np.eye(3)["xyz".index(up[-1])] * (-5 if up[0] == "-" else 5)
    mb.mesh(mb.ball(center), 0.3).save(tmp_path / f"a.{ending}", up=up)
    saved = reopened(tmp_path / f"a.{ending}")
    assert saved.center_mass == pytest.approx(
        (0, 5, 0) if ending in ("obj", "glb") else (0, 0, 5), abs=0.02
    )
    assert saved.volume > 0


@pytest.mark.parametrize("ending", ["ply", "obj"])
def test_colours_are_srgb(tmp_path, ending):
    mb.mesh(mb.ball((0, 0, 0), color="tomato")).save(tmp_path / f"a.{ending}")
    assert (reopened(tmp_path / f"a.{ending}").visual.vertex_colors[:, :3] == (255, 99, 71)).all()


def test_glb_has_linear_colours_and_is_not_metal(tmp_path):
    mb.mesh(mb.ball((0, 0, 0), color="tomato")).save(tmp_path / "a.glb")
    data = (tmp_path / "a.glb").read_bytes()
    total, length = struct.unpack_from("<II", data, 8)
    document = json.loads(data[20 : 20 + length])
    accessor = document["accessors"][
        document["meshes"][0]["primitives"][0]["attributes"]["COLOR_0"]
    ]
    start = 28 + length + document["bufferViews"][accessor["bufferView"]]["byteOffset"]
    expected = oracle.to_linear(np.array([255, 99, 71]) / 255)
    assert np.frombuffer(data, np.float32, 3, start) == pytest.approx(expected, abs=1e-3)
    assert document["materials"][0]["pbrMetallicRoughness"]["metallicFactor"] == 0
    assert total == len(data)


def test_stl_is_in_millimetres(tmp_path):
    mb.mesh(mb.ball((0, 0, 0))).save(tmp_path / "a.stl", unit="in")
    assert reopened(tmp_path / "a.stl").extents == pytest.approx([50.8] * 3, rel=0.01)


def test_ply_keeps_every_attribute_whatever_it_is_called(tmp_path):
    attributes = {"velocity": [(1.0, 2, 3)], "x": [7], "my\nend_header": [2**40], "tag": ["a\nb"]}
    mb.mesh(mb.Field([(0, 0, 0)], attributes=attributes)).save(tmp_path / "a.ply")
    row = reopened(tmp_path / "a.ply").metadata["_ply_raw"]["vertex"]["data"][0]
    assert [row[name] for name in ("velocity_y", "x_", "my_end_header", "tag")] == pytest.approx(
        [2, 7, 2**40, 0]
    )
    assert b'comment tag 0 "a\\nb"\n' in (tmp_path / "a.ply").read_bytes()
    assert mb.read(tmp_path / "a.ply").attributes["velocity"][0] == pytest.approx([1, 2, 3])


@pytest.mark.parametrize("ending", ENDINGS)
def test_an_empty_mesh_is_a_valid_file(tmp_path, ending):
    mb.mesh(mb.Field([])).save(tmp_path / f"a.{ending}")
    assert all(
        part.is_empty for part in trimesh.load_scene(tmp_path / f"a.{ending}").geometry.values()
    )


def test_a_failed_save_leaves_the_earlier_file(tmp_path):
    (tmp_path / "a.stl").write_text("earlier")
    with pytest.raises(ValueError, match="float32"):
        mb.mesh(FAR).save(tmp_path / "a.stl")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]


def test_bad_paths_and_settings_are_named(tmp_path):
    mesh = mb.mesh(mb.ball((0, 0, 0)))
    with pytest.raises(ValueError, match=r"a\.fbx'.*\.ply, \.stl"):
        mesh.save(tmp_path / "a.fbx")
    with pytest.raises(ValueError, match="unknown up axis 'w'"):
        mesh.save(tmp_path / "a.ply", up="w")
    with pytest.raises(ValueError, match="unknown unit 'ft'"):
        mesh.save(tmp_path / "a.ply", unit="ft")


@pytest.mark.parametrize("ending", ["ply", "vtk", "vtp"])
def test_a_big_endian_attribute_keeps_its_values(tmp_path, ending):
    field = mb.Field([(0, 0, 0)], attributes={"id": np.array([7], ">i4")})
    mb.mesh(field, 0.5).save(path := tmp_path / f"a.{ending}")
    assert (mb.read(path).attributes["id"] == 7).all()
