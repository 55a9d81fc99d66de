"""LAS, LAZ and PCD."""

import io
import struct

import laspy
import numpy as np
import pypcd4
import pytest

import metaballs as mb

RNG = np.random.default_rng(0)
SURVEY = (RNG.uniform(0, 50, (40, 3)) + (413_000, 5_648_349, 200)).round(3)
COLORS = RNG.integers(0, 256, (40, 3))
PACKED = (COLORS @ (2**16, 2**8, 1)).astype(np.uint32)


def las(layout=7, colors=257 * COLORS, compressed=False):
    header = laspy.LasHeader(point_format=layout)
    header.scales, header.offsets = [0.001] * 3, SURVEY[0].round()
    header.add_extra_dim(laspy.ExtraBytesParams("moisture", "f8"))
    cloud = laspy.LasData(header)
    cloud.x, cloud.y, cloud.z = SURVEY.T
    cloud.red, cloud.green, cloud.blue = colors.T
    cloud.classification, cloud.moisture = np.arange(40) % 9, np.arange(40) / 4
    cloud.write(stream := io.BytesIO(), do_compress=compressed)
    return stream.getvalue()


def pcd(fields, sizes, types, kind, count=40):
    header = f"VERSION .7\nFIELDS {fields}\nSIZE {sizes}\nTYPE {types}\n"
    header += f"COUNT{' 1' * len(fields.split())}\nWIDTH {count}\nHEIGHT 1\nPOINTS {count}\n"
    return f"{header}DATA {kind}\n".encode()


def binary_pcd(compressed=False):
    rows = zip(SURVEY, PACKED | 0xFF000000, strict=True)
    contents = pcd("x y z _ rgb", "8 8 8 4 4", "F F F U F", "binary")
    contents += b"".join(struct.pack("<3d2I", *place, 0, color) for place, color in rows)
    if not compressed:
        return contents
    cloud = pypcd4.PointCloud.from_fileobj(io.BytesIO(contents))
    cloud.save(stream := io.BytesIO(), pypcd4.Encoding.BINARY_COMPRESSED)
    assert b"binary_compressed" in stream.getvalue()
    return stream.getvalue()


def text_pcd(kind="U"):
    colors = PACKED if kind == "U" else PACKED.view(np.float32)
    rows = (f"{x}\t{y} {z} {color!s} \r\n" for (x, y, z), color in zip(SURVEY, colors, strict=True))
    return pcd("x y z rgb", "4 4 4 4", f"F F F {kind}", "ascii") + "".join(rows).encode()


FILES = {
    "a.las": las(),
    "old.las": las(2, COLORS),
    "a.laz": las(compressed=True),
    "binary.pcd": binary_pcd(),
    "compressed.pcd": binary_pcd(True),
    "text.pcd": text_pcd(),
    "floats.pcd": text_pcd("F"),
}


@pytest.mark.parametrize("name", FILES)
def test_a_survey_keeps_its_millimetres_and_its_colours(read, name):
    found = read(name, FILES[name])
    assert abs(found.positions - SURVEY).max() < 1e-6
    assert (255 * found.colors).round().tolist() == COLORS.tolist()
    assert name.endswith("pcd") == (not found.attributes)


@pytest.mark.parametrize("name", FILES)
def test_a_file_that_is_cut_off_says_so(read, name):
    for length in range(10, len(FILES[name]) - 60, 97):
        with pytest.raises(ValueError, match=f"{name}': .*cut off"):
            read(name, FILES[name][:length])


def test_las_keeps_its_attributes_and_has_no_colours_if_all_are_0(read):
    found = read("a.las", las(colors=0 * COLORS))
    assert found.colors is None
    assert found.attributes["classification"][:11].tolist() == [*range(9), 0, 1]
    assert found.attributes["moisture"][-1] == 9.75


def test_a_depth_cameras_misses_are_left_out_and_its_normals_kept(read, capsys):
    header = pcd("x y z normal_x normal_y normal_z", "4 " * 6, "F " * 6, "ascii", 2)
    found = read("a.pcd", header + b"nan nan nan 0 0 0\n1 2 3 0 1 0\n")
    assert found.attributes["normal"].tolist() == [[0, 1, 0]]
    assert "left out 1 of 2" in capsys.readouterr().err


@pytest.mark.parametrize("kind", ["ascii", "binary"])
def test_a_header_that_claims_too_much_is_refused(read, kind):
    with pytest.raises(ValueError, match="promises 1,000,000,000 points, and it holds 1"):
        read("a.pcd", pcd("x y z", "4 4 4", "F F F", kind, 10**9) + b"1.0 2.0 3.0\n")


def test_a_las_that_claims_a_billion_records_is_refused(read):
    contents = FILES["a.las"][:100] + struct.pack("<I", 10**9) + FILES["a.las"][104:]
    with pytest.raises(ValueError, match="header is damaged"):
        read("a.las", contents)


def test_real_scans(data):
    path = data / "pointclouds" / "simple.las"
    found = mb.read(path)
    high, low = np.frombuffer(path.read_bytes(), "<f8", 6, 179).reshape(3, 2).T  # In the header.
    assert (len(found), found.colors.shape) == (1065, (1065, 3))
    assert np.allclose([found.positions.min(0), found.positions.max(0)], [low, high], 0, 0.011)
    path = data / "pointclouds" / "cat.pcd"
    assert np.array_equal(mb.read(path).positions, np.loadtxt(path, skiprows=11))
