"""A table with no header is read rightly, or is refused with the columns that would settle it."""

import re

import numpy as np
import pandas as pd
import pytest

import metaballs as mb


def save(path, *columns):
    table = pd.DataFrame(dict(enumerate(part for a in columns for part in np.atleast_2d(a.T))))
    if path.suffix == ".npy":
        np.save(path, table.to_numpy(float))
    else:
        table.to_csv(path, sep="," if path.suffix == ".csv" else " ", header=False, index=False)
    return path


@pytest.fixture(params=[(2, ".csv"), (3, ".xyz"), (7, ".npy"), (40, ".txt"), (300, ".npy")])
def case(request, tmp_path):
    """Random numbers, points, and a function that saves columns."""
    count, ending = request.param
    random = np.random.default_rng(count)
    points = random.normal(0, 20, (count, 3)).round(4)
    return random, points, lambda *columns: save(tmp_path / f"a{ending}", *columns)


def test_points_with_a_colour_or_a_normal_are_read(case):
    random, points, saved = case
    levels, normals = random.integers(2, 256, points.shape), random.normal(size=points.shape)
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    assert np.allclose(mb.read(saved(points)).positions, points)
    assert np.allclose(mb.read(saved(points, levels)).colors * 255, levels)
    assert np.allclose(mb.read(saved(points, normals)).attributes["normal"], normals)


@pytest.mark.parametrize("extra", [1, 2, 3, "colour and label"])
def test_other_columns_are_ambiguous_unless_a_radius_is_given(case, extra, command):
    random, points, saved = case
    count = len(points)
    more = (
        random.integers(0, 9, (count, 4))
        if isinstance(extra, str)
        else random.random((count, extra))
    )
    path = saved(points, more)
    with pytest.raises(ValueError, match=r"column 4.*--radius.*--columns x,y,z,radius"):
        mb.read(path)
    assert np.allclose(mb.read(path, columns="x,y,z,radius").radii, more[:, 0])

    command("mesh", path, "-o", "out.ply", "--radius", 0.5, "--cell", 0.25)
    made = mb.read("out.ply")
    assert made.colors is None
    assert len([name for name in made.attributes if name.startswith("column")]) == more.shape[1]
    assert np.allclose(made.positions.min(axis=0), points.min(axis=0) - 0.5, atol=0.1)


@pytest.mark.parametrize("order", ["counted", "shuffled", "with gaps"])
@pytest.mark.parametrize("dim", [2, 3])
def test_ids_in_the_first_column_never_become_x(case, order, dim, command):
    random, points, saved = case
    count = len(points)
    ids = {
        "counted": np.arange(count),
        "shuffled": 1 + random.permutation(count),
        "with gaps": 100 + random.choice(5 * count, count, replace=False),
    }[order]
    path = saved(ids, points[:, :dim])
    with pytest.raises(SystemExit, match="may number the rows") as refusal:
        command("mesh", path, "-o", "out.ply", "--radius", 1)
    remedy = re.search(r"--columns (\S+)", str(refusal.value))[1]
    assert np.allclose(mb.read(path, columns=remedy).positions, points[:, :dim])


@pytest.mark.parametrize("index", [False, True])
@pytest.mark.parametrize("separator", [",", " ", "\t"])
@pytest.mark.parametrize("kind", [int, float])
def test_the_column_numbers_of_pandas_are_never_a_point(tmp_path, index, separator, kind):
    points = (np.random.default_rng(0).random((4, 3)) * 90).astype(kind)
    pd.DataFrame(points).to_csv(path := tmp_path / "a.txt", sep=separator, index=index)
    if kind is int and not index:
        with pytest.raises(ValueError, match=r"may be a point or the numbers.*--columns x,y,z"):
            mb.read(path)
    else:
        assert np.allclose(mb.read(path).positions, points)


def test_a_comment_that_does_not_fit_the_rows_is_ambiguous(read):
    with pytest.raises(ValueError, match=r"does not fit its 4 columns.*--columns id,X,Y,Z"):
        read("a.txt", "# id X Y Z note\n7 1 2 3\n")
    assert read("a.txt", "# positions y x z in mm\n1 2 3\n").positions.tolist() == [[2, 1, 3]]


def test_pts_has_an_intensity_and_may_hold_several_scans(read):
    scans = "2\n0 0 0 0.5 255 0 0\n1 0 0 0.25 0 0 0\n1\n5 5 5 0.1 0 0 255\n"
    particles = read("a.pts", scans)
    assert (particles.radii, particles.attributes["intensity"].tolist()) == (None, [0.5, 0.25, 0.1])
    assert particles.colors[:, 2].tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="promises 4 points, and it holds 3"):
        read("a.pts", scans.replace("\n1\n", "\n2\n"))
