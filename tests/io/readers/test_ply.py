import struct

import numpy as np
import pytest
import trimesh

import metaballs as mb

HEADER = """ply
format {} 1.0
comment made by hand
element camera 1
property list uchar int views
element vertex 2
property double x
property float32 y
property float z
{}property uchar red
property uchar green
property uchar blue
property float radius
property short label
end_header
"""
ROWS = [(5648349.123456, 2, 3, 255, 0, 51, 0.5, -7), (4, 5, 6, 0, 1, 0, 0.25, 9)]


def ply(form, lists):
    header = HEADER.format(form, "property list uchar int near\n" * lists).encode()
    rows = [(*row[:3], *(2, 8, 9) * lists, *row[3:]) for row in ROWS]
    if form == "ascii":
        return (
            header + "".join(" ".join(map(str, row)) + "\n" for row in [(2, 0, 1), *rows]).encode()
        )
    order = ">" if "big" in form else "<"
    body = (struct.pack(f"{order}dff{'Bii' * lists}BBBfh", *row) for row in rows)
    return header + struct.pack(f"{order}Bii", 2, 0, 1) + b"".join(body)


each_form = pytest.mark.parametrize("form", ["ascii", "binary_little_endian", "binary_big_endian"])


@each_form
@pytest.mark.parametrize("lists", [False, True])
def test_every_form_gives_the_same_particles(tmp_path, form, lists):
    (tmp_path / "a.PLY").write_bytes(ply(form, lists))
    particles = mb.read(tmp_path / "a.PLY")
    assert particles.positions.tolist() == [[5648349.123456, 2, 3], [4, 5, 6]]
    assert particles.radii.tolist() == [0.5, 0.25]
    assert (particles.colors * 255).round().tolist() == [[255, 0, 51], [0, 1, 0]]
    assert {name: a.tolist() for name, a in particles.attributes.items()} == {"label": [-7, 9]}


def test_a_windows_text_file_is_the_same(tmp_path):
    (tmp_path / "a.ply").write_bytes(
        b"\xef\xbb\xbf" + ply("ascii", False).replace(b"\n", b"\r\n\r\n")
    )
    assert mb.read(tmp_path / "a.ply").positions[1].tolist() == [4, 5, 6]


@each_form
@pytest.mark.parametrize("lists", [False, True])
def test_a_file_cut_off_anywhere_is_an_error(read, form, lists):
    whole = ply(form, lists)
    for length in range(len(whole) - 1):
        with pytest.raises(ValueError, match="cannot read"):
            read("a.ply", whole[:length])


@each_form
def test_a_header_that_promises_too_much_allocates_nothing(tmp_path, form):
    (tmp_path / "a.ply").write_bytes(ply(form, False).replace(b"vertex 2", b"vertex 1000000000000"))
    with pytest.raises(ValueError, match="cut off: its header promises 1,000,000,000,000"):
        mb.read(tmp_path / "a.ply")


@pytest.mark.parametrize("sides", [(3, 3), (3, 4)])
def test_faces_are_measured_too(tmp_path, sides):
    faces = b"element face 2\nproperty list uchar int vertex_indices\nend_header"
    whole = ply("binary_little_endian", False).replace(b"end_header", faces)
    whole += b"".join(struct.pack(f"<B{n}i", n, *range(n)) for n in sides)
    (path := tmp_path / "a.ply").write_bytes(whole)
    assert len(mb.read(path)) == 2
    for damaged, message in [(whole[:-1], "2 of 'face'"), (whole + b"\1", "holds more")]:
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=message):
            mb.read(path)


@pytest.mark.parametrize("name", ["bunny", "sphere", "test_pos_color", "points_emptyface"])
def test_real_files_agree_with_trimesh(data, name):
    path = data / "pointclouds" / f"{name}.ply"
    particles, peer = mb.read(path), trimesh.load(path, process=False)
    assert np.allclose(particles.positions, peer.vertices, rtol=1e-6)
    if particles.colors is not None:
        assert np.allclose(particles.colors * 255, peer.visual.vertex_colors[:, :3], atol=1e-3)
