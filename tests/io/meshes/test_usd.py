import numpy as np
import psutil
import pytest
from pxr import Usd, UsdGeom

import metaballs as mb
from metaballs.data.meshes import MeshData
from metaballs.io.meshes.usd import write_usd_sequence


def solid(center=(0, 0, 0), cell=0.3, **options):
    mesh = mb.mesh(mb.Field([center], **options), cell)
    return MeshData(mesh.vertices, mesh.faces, mesh.normals, mesh.colors, mesh.attributes)


def opened(path):
    stage = Usd.Stage.Open(str(path))
    return stage, UsdGeom.Mesh(stage.GetPrimAtPath("/metaballs/surface"))


@pytest.mark.parametrize("ending", ["usdc", "usda", "usd"])
def test_each_frame_has_its_own_mesh_colours_and_velocities(tmp_path, ending):
    moving = dict(colors="#808080", attributes={"velocity": [(0, 2.0, 0)], "heat": [7.0]})
    empty = solid(radii=0)
    frames = [empty, solid((0, 5, 0), **moving), empty, solid((0, 6, 0), 0.2, **moving)]
    write_usd_sequence(iter(frames), tmp_path / f"a.{ending}", 24, "y", "cm")
    assert [path.name for path in tmp_path.iterdir()] == [f"a.{ending}"]

    stage, mesh = opened(tmp_path / f"a.{ending}")
    assert (stage.GetStartTimeCode(), stage.GetEndTimeCode()) == (1, 4)
    assert stage.GetTimeCodesPerSecond() == 24
    assert (UsdGeom.GetStageUpAxis(stage), UsdGeom.GetStageMetersPerUnit(stage)) == ("Z", 0.01)
    heat = UsdGeom.PrimvarsAPI(mesh).GetPrimvar("heat")
    assert heat.GetInterpolation() == "vertex"
    for time, frame in enumerate(frames, 1):

        def rows(attribute, time=time):
            return np.reshape(attribute.Get(time), (-1, 3))

        x, y, z = frame.vertices.T
        assert rows(mesh.GetPointsAttr()) == pytest.approx(np.column_stack([x, -z, y]), abs=1e-6)
        assert np.array_equal(rows(mesh.GetFaceVertexIndicesAttr()), frame.faces)
        assert list(mesh.GetFaceVertexCountsAttr().Get(time)) == [3] * len(frame.faces)
        assert rows(mesh.GetNormalsAttr())[:, 2] == pytest.approx(frame.normals[:, 1])
        assert rows(mesh.GetVelocitiesAttr()) == pytest.approx(np.tile([0, 0, 2], (len(x), 1)))
        grey = np.full((len(x), 3), 0.2158)
        assert rows(mesh.GetDisplayColorAttr()) == pytest.approx(grey, abs=1e-3)
        assert list(heat.Get(time)) == pytest.approx([7] * len(x))


def test_a_still_mesh_keeps_every_kind_of_attribute(tmp_path):
    attributes = {"a b": [3], "big": [2**40], "1": [True], "name": ['"é"'], "q": [(1.0, 2, 3, 4)]}
    mb.mesh(mb.Field([(0, 0, 0)], attributes=attributes), 0.5).save(tmp_path / "a.usda")
    stage, mesh = opened(tmp_path / "a.usda")
    assert not stage.HasAuthoredTimeCodeRange()
    found = UsdGeom.PrimvarsAPI(mesh).GetPrimvarsWithAuthoredValues()
    assert {p.GetPrimvarName(): p.Get()[0] for p in found} == pytest.approx(
        {"a_b": 3, "big": 2**40, "_1": True, "name": '"é"', "q_0": 1, "q_1": 2, "q_2": 3, "q_3": 4}
    )


def test_a_mesh_far_from_the_origin_keeps_its_shape(tmp_path):
    far = solid((665187.3, 5648349.1, 300))
    write_usd_sequence([far], tmp_path / "a.usdc")
    _stage, mesh = opened(tmp_path / "a.usdc")
    offset = np.array(mesh.ComputeLocalToWorldTransform(1).ExtractTranslation())
    assert abs(np.array(mesh.GetPointsAttr().Get(1)) + offset - far.vertices).max() < 1e-6


def test_pieces_too_far_apart_for_float32_are_refused_but_a_film_bears_a_stray(tmp_path):
    def with_stray(radius):
        return mb.mesh(mb.Field([(0, 0, 0), (1e7, 0, 0)], [radius, 0.3]), 0.2)

    with pytest.raises(ValueError, match="only float32"):
        with_stray(6).save(tmp_path / "a.usdc")
    with pytest.raises(ValueError, match=r"only float32.*frame 2"):
        write_usd_sequence([solid(), with_stray(0.5).data], tmp_path / "a.usdc")
    assert not list(tmp_path.iterdir())
    write_usd_sequence([with_stray(6).data], tmp_path / "a.usdc")


def test_frames_do_not_pile_up_in_memory(tmp_path):
    frame, used = solid(cell=0.012), []

    def frames():
        for n in range(60):
            used.append(psutil.Process().memory_info().rss)
            yield frame._replace(vertices=frame.vertices + n / 64)

    write_usd_sequence(frames(), tmp_path / "a.usdc")
    total = 40 * (frame.vertices.nbytes + frame.faces.nbytes)
    assert max(used[20:]) - max(used[:20]) < total / 4
    _stage, mesh = opened(tmp_path / "a.usdc")
    for n in (0, 30, 59):
        points = np.array(mesh.GetPointsAttr().Get(n + 1))
        assert abs(points - frame.vertices - n / 64).max() < 1e-6


def test_an_attribute_that_changes_its_type_loses_no_value(tmp_path):
    write_usd_sequence((solid(attributes={"heat": [x]}) for x in (2, 1.5)), tmp_path / "a.usdc")
    _stage, mesh = opened(tmp_path / "a.usdc")
    whole, real = (mesh.GetPrim().GetAttribute(f"primvars:{name}") for name in ("heat", "heat_"))
    assert (whole.Get(1)[0], len(whole.Get(2))) == (2, 0)
    assert (len(real.Get(1)), real.Get(2)[0]) == (0, pytest.approx(1.5))


def test_no_frames_is_an_error_and_leaves_no_file(tmp_path):
    with pytest.raises(ValueError, match="no frames"):
        write_usd_sequence([], tmp_path / "a.usda")
    assert not list(tmp_path.iterdir())


def test_a_velocity_of_any_case_is_turned_and_a_second_one_is_kept(tmp_path):
    moving = solid(attributes={"Velocity": [(0, 2.0, 0)], "velocity": [(0, 5.0, 0)]})
    write_usd_sequence([moving], tmp_path / "a.usdc", up="y")
    _stage, mesh = opened(tmp_path / "a.usdc")
    assert mesh.GetVelocitiesAttr().Get(1)[0] == pytest.approx((0, 0, 2))
    assert UsdGeom.PrimvarsAPI(mesh).GetPrimvar("velocity").Get(1)[0] == pytest.approx((0, 0, 5))
