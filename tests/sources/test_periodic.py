"""Periodic solids, against shapes whose measures are known. Each atom has a volume of 1."""

import pickle
from dataclasses import replace

import numpy as np
import pytest
from crystals import BASES, crystal, distances, write_dump

import metaballs as mb
from metaballs.cli.main import main

PORES = {(0, 0, 0): 6, (0.5, 0.45, 0.95): 5, (0.5, 0.5, 0.5): 4}
"""Across a corner, across a side, and within."""


def in_pores(atoms):
    return np.any([distances(atoms, at) < radius for at, radius in PORES.items()], axis=0)


def porous(**options):
    return (atoms := crystal(**options))[~in_pores(atoms)]


def valid(mesh):
    """Also that it lies in its box, and that its shells add up."""
    mb.Mesh(mesh.vertices, mesh.faces)
    shares = mesh.period.shares(mesh.vertices)[:, mesh.period.repeats]
    assert abs(shares - 0.5).max() <= 0.5 + 1e-9
    assert sum(shell.volume for shell in mesh.shells) == pytest.approx(mesh.volume)
    return mesh


def counts(mesh):
    return mesh.pieces, mesh.cavities


def carbon(atoms, element="C"):
    box = replace(atoms.box, vectors=2.2 * atoms.box.vectors)
    elements = {"element": np.full(len(atoms), element)}
    return mb.Particles(2.2 * atoms.positions, attributes=elements, box=box)


@pytest.fixture(scope="module", params=[0, 4], ids=["square", "triclinic"])
def sponge(request):
    atoms = porous(tilt=request.param)
    return atoms, mb.mesh(mb.cloud(atoms))


@pytest.mark.parametrize("kind", BASES)
@pytest.mark.parametrize("heat", [0, 0.25])
def test_dense_matter_is_solid(kind, heat):
    atoms = crystal(kind, 10, heat)
    whole = mb.mesh(mb.cloud(atoms))
    assert (counts(whole), whole.area) == ((1, 0), 0)
    assert 0.999 * atoms.box.volume < whole.volume <= atoms.box.volume
    free = mb.mesh(mb.cloud(atoms.positions))
    assert counts(free) == (1, 0)
    assert free.volume == pytest.approx(len(atoms), 0.06)


def test_random_points_and_sheets_stay_balls():
    rng = np.random.default_rng(0)
    sheet = crystal("cubic", 30).positions[::30]
    for points in rng.random((500, 3)), rng.normal(size=(3000, 3)), sheet:
        assert mb.cloud(points).kind != "fluid"


def test_a_pore_counts_once(sponge):
    atoms, mesh = sponge
    assert counts(valid(mesh)) == (1, 3)
    assert mesh.volume == pytest.approx(len(atoms), 0.015)
    assert mesh.shells[0].volume == pytest.approx(atoms.box.volume, 1e-3)
    for shell, (at, radius) in zip(mesh.shells[1:], PORES.items(), strict=True):
        assert np.cbrt(-shell.volume * 3 / 4 / np.pi) == pytest.approx(radius, abs=0.15)
        assert shell.area == pytest.approx(4 * np.pi * radius**2, 0.1)
        assert distances(replace(atoms, positions=np.array([shell.center])), at) < 0.2


@pytest.mark.parametrize("seed", range(3))
def test_the_origin_and_the_wrapping_do_not_matter(sponge, seed):
    (atoms, mesh), rng = sponge, np.random.default_rng(seed)
    unwrapped = atoms.positions + rng.integers(-3, 4, (len(atoms), 3)) @ atoms.box.vectors
    box = replace(atoms.box, origin=rng.normal(0, 50, 3))
    other = valid(mb.mesh(mb.cloud(mb.Particles(unwrapped, box=box))))
    assert counts(other) == (1, 3)
    assert (other.volume, other.area) == pytest.approx((mesh.volume, mesh.area), 0.004)


def test_clean_up_and_transforms_keep_the_measures(sponge):
    atoms, mesh = sponge
    turned = mesh.rotated(30, (1, 2, 3)).mirrored("x").moved((5, 6, 7))
    field = pickle.loads(pickle.dumps(mb.cloud(atoms).rotated(20).moved((1, 2, 3))))
    light = turned.decimated(1500)
    assert len(light.faces) <= 1500
    for other in turned, turned.smoothed(), light, mb.mesh(field), mb.mesh(field, tolerance=0.1):
        assert counts(valid(other)) == (1, 3)
        assert (other.volume, other.area) == pytest.approx((mesh.volume, mesh.area), 0.02)
    assert mesh.scaled(2).area == pytest.approx(4 * mesh.area)
    for full in mesh.filled(), turned.filled(), light.filled():
        assert (counts(valid(full)), full.area) == ((1, 0), 0)
        assert full.volume == pytest.approx(atoms.box.volume, 1e-3)


def test_bounds_open_the_pores_that_they_cut(sponge):
    atoms, mesh = sponge
    half = mb.mesh(mb.cloud(atoms), bounds=(None, (None, None, 12)))
    assert counts(valid(half)) == (1, 0)
    assert mb.mesh(mb.cloud(atoms), bounds=((-99,) * 3, (99,) * 3)).area == mesh.area
    assert mb.mesh(mb.cloud(atoms), bounds=((99,) * 3, None)).area == 0


def test_pieces_join_across_the_sides():
    drops = (atoms := crystal(tilt=2))[in_pores(atoms)]
    mesh = valid(mb.mesh(mb.cloud(drops)))
    assert counts(mesh) == (3, 0)
    assert valid(mesh.largest_piece()).volume == pytest.approx(mesh.shells[0].volume, 1e-3)
    assert valid(mesh.without_droplets(4.6)).pieces == 2


def test_a_piece_loose_in_a_pore_goes_with_it():
    atoms = crystal(side=20)
    away = distances(atoms, (0, 0.05, 0.5))
    mesh = mb.mesh(mb.cloud(atoms[(away < 2.5) | (away > 7.5)]))
    assert counts(mesh) == (2, 1)
    assert counts(valid(mesh.filled())) == (1, 0)
    assert counts(valid(mesh.largest_piece())) == (1, 1)


@pytest.mark.parametrize("shift", [-4, 0, 0.45, 0.5, 0.55, 3])
def test_a_slab_is_one_piece_wherever_its_faces_lie(shift):
    atoms = crystal("cubic", 16, heat=0.1)
    slab = atoms[atoms.positions[:, 2] < 7.5]
    mesh = valid(mb.mesh(mb.cloud(replace(slab, positions=slab.positions + (0, 0, shift)))))
    assert counts(mesh) == (1, 0)
    assert (mesh.volume, mesh.area) == pytest.approx((8 * 16**2, 2 * 16**2), 0.02)


def test_only_the_sides_that_say_so_repeat():
    atoms = crystal("cubic", 12, periodic=(True, False, True))
    assert valid(mb.mesh(mb.cloud(atoms))).area == pytest.approx(2 * 12**2, 0.01)
    assert mb.mesh(mb.cloud(atoms, periodic=False)).period is None
    unsaid = replace(atoms, box=replace(atoms.box, periodic=None))
    assert mb.mesh(mb.cloud(unsaid)).period is None
    assert mb.mesh(mb.cloud(unsaid, periodic=True)).area == 0


def test_small_pores_and_clusters_show():
    atoms = crystal(side=16)
    near = distances(atoms, (0, 0, 0.5)) < 2
    assert counts(mb.mesh(mb.cloud(atoms[~near]))) == (1, 1)
    cluster = mb.mesh(mb.cloud(atoms[near]))
    assert (cluster.pieces, cluster.volume) == (1, pytest.approx(near.sum(), 0.3))


def test_a_channel_is_no_cavity():
    atoms = crystal("cubic", 16)
    flat = replace(atoms, positions=atoms.positions * (1, 1, 0))
    mesh = valid(mb.mesh(mb.cloud(atoms[distances(flat, (0, 0.5, 0)) > 4.5])))
    assert counts(mesh) == (1, 0)
    assert mesh.area == pytest.approx(2 * np.pi * 4.5 * 16, 0.06)


@pytest.mark.parametrize("tilt", [0, 2])
@pytest.mark.parametrize(
    "make",
    [
        lambda atoms: mb.cloud(atoms, 1.5),
        lambda atoms: mb.fluid(atoms, 1.1, surface="splashsurf"),
        mb.molecule,
        lambda atoms: mb.molecule(atoms, surface="accessible"),
        lambda atoms: mb.molecule(atoms, surface="gaussian"),
    ],
    ids=["balls", "splashsurf", "excluded", "accessible", "gaussian"],
)
def test_a_drop_across_a_corner_is_the_drop_itself(make, tilt):
    atoms = crystal(side=11, tilt=tilt)
    drop = carbon(atoms[distances(atoms, (0.5, 0.5, 0.5)) < 3])
    split = valid(
        mb.mesh(make(replace(drop, positions=drop.positions + drop.box.vectors.sum(0) / 2)))
    )
    free = mb.mesh(make(replace(drop, box=None)), split.cell)
    assert counts(split) == (1, 0)
    assert (split.volume, split.area) == pytest.approx((free.volume, free.area), 0.04)


def test_a_molecule_keeps_its_pores_unless_told():
    atoms = crystal(side=9)
    atoms = carbon(atoms[distances(atoms, (0, 0, 0.4)) > 2.6])
    assert counts(valid(mb.mesh(mb.molecule(atoms)))) == (1, 1)
    assert counts(valid(mb.mesh(mb.molecule(atoms, cavities=False)))) == (1, 0)


def test_the_legend_survives():
    atoms = carbon(crystal(side=5))
    for make in mb.cloud, mb.fluid, mb.molecule:
        assert make(atoms, color_by="element").legend is not None


def test_ase():
    build = pytest.importorskip("ase.build")
    cell = build.bulk("Cu")
    assert mb.mesh(mb.cloud(cell)).volume == pytest.approx(cell.get_volume(), 2e-3)
    slab = build.fcc111("Al", (4, 4, 6))
    side = np.linalg.norm(np.cross(*slab.cell[:2]))
    assert valid(mb.mesh(mb.cloud(slab))).area == pytest.approx(2 * side, 0.01)


def test_what_cannot_be_periodic():
    with pytest.raises(ValueError, match="have no box"):
        mb.cloud(np.eye(3), periodic=True)
    with pytest.raises(ValueError, match="inverse falloff has no end"):
        mb.cloud(crystal(side=5), 1, falloff="inverse")


def test_the_command(tmp_path, capsys):
    dump = write_dump(tmp_path / "run.dump", [porous(), porous(heat=0.1)])

    def said(*words):
        main(["mesh", *map(str, words)])
        return "".join(capsys.readouterr())

    summary = said(dump, "-o", tmp_path / "a.ply")
    assert "(periodic)" in summary
    assert "1 piece, 3 cavities" in summary
    assert "1 piece, 1 cavity" in said(dump, "--no-periodic", "-o", tmp_path / "b.ply")
    assert "--radius 0.5" in said(dump, "-o", tmp_path / "{}.ply")
    assert (tmp_path / "0.ply").read_bytes() == (tmp_path / "a.ply").read_bytes()


@pytest.mark.parametrize(("element", "surface"), [("Cu", False), ("C", True)])
def test_a_metal_is_not_a_molecule(tmp_path, capsys, element, surface):
    atoms = carbon(crystal(side=6))
    rows = "".join(f"{element} {x} {y} {z}\n" for x, y, z in atoms.positions)
    lattice = " ".join(map(str, atoms.box.vectors.ravel()))
    (path := tmp_path / "a.xyz").write_text(f'{len(atoms)}\nLattice="{lattice}"\n{rows}')
    main(["mesh", str(path), "-o", str(tmp_path / "a.ply")])
    summary = capsys.readouterr().out
    assert ("solvent-excluded" in summary) == surface
    assert "area 0, 1 piece, 0 cavities" in summary


def test_an_electrostatic_map_follows_the_wrapped_atoms():
    box = replace(crystal(side=5).box, vectors=12 * np.eye(3))
    attributes = {"element": np.array(["O"]), "charge": np.array([-1.0])}
    near, far = (
        mb.mesh(mb.molecule(mb.Particles(at, attributes=attributes, box=box), "charge")).colors
        for at in (np.full((1, 3), 0.5), np.full((1, 3), 120.5))
    )
    assert near.mean(axis=0) == pytest.approx(far.mean(axis=0), abs=1e-3)
    assert (near[:, 0] > near[:, 2]).all()
