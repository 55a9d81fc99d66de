import gemmi
import numpy as np
import pytest

import metaballs as mb
from metaballs.io.readers.residues import is_water
from metaballs.sources.ligands import is_polymer


@pytest.fixture(scope="module")
def protease(data):
    return mb.read(data / "molecules" / "1hvr.pdb")


@pytest.mark.parametrize("name", ["1hvr.pdb", "1A8O.cif", "1LCD.pdb", "2buk.pdb", "1crn.cif"])
def test_chains_are_what_the_entry_says(data, name):
    structure = gemmi.read_structure(str(path := data / "molecules" / name))
    structure.setup_entities()
    residues = [residue for chain in structure[0] for residue in chain]
    bound = {r.name for r in residues if r.entity_type != gemmi.EntityType.Polymer}
    atoms = mb.read(path)
    assert np.array_equal(~is_polymer(atoms), np.isin(atoms.attributes["residue"], list(bound)))


def test_a_free_amino_acid_is_a_ligand(data):
    atoms = mb.read(data / "molecules" / "1crn.cif")
    numbers = atoms.attributes["residue_number"]
    some = atoms[(numbers < 10) | (numbers == numbers.max())]
    assert np.array_equal(is_polymer(some), some.attributes["residue_number"] < 10)


def test_a_ligand_has_its_own_surface_and_colours(protease):
    chains, ligand = (
        mb.mesh(layer.field) for layer in mb.Scene.from_atoms(protease, color_by="chain").layers
    )
    inhibitor = protease.positions[protease.attributes["residue"] == "XK2"]
    assert np.ptp(ligand.vertices, axis=0) == pytest.approx(np.ptp(inhibitor, axis=0) + 3.3, abs=1)
    assert np.ptp(ligand.colors, axis=1).min() < 0.01 < np.median(np.ptp(chains.colors, axis=1))


@pytest.mark.parametrize("camera", [None, mb.Camera(azimuth=100)])
def test_nothing_hides_a_focus(protease, camera):
    scene = mb.Scene.from_atoms(protease, focus="resname XK2", camera=camera).replace(size=64)
    figure = scene.render(depth=True)
    alone = mb.render(scene.layers[-1], 64, camera=figure.camera, depth=True).depth
    assert np.isfinite(alone).mean() > 0.04
    assert np.isclose(figure.depth, alone, atol=0.1)[np.isfinite(alone)].mean() > 0.85
    assert np.isfinite(figure.depth).sum() > 3 * np.isfinite(alone).sum()


def test_a_focus_that_shows_cuts_nothing_and_leaves_out_waters(data):
    atoms = mb.read(data / "molecules" / "1LCD.pdb")
    dry = ~is_water(atoms.attributes, len(atoms)) & is_polymer(atoms)
    chains = mb.Scene.from_atoms(atoms, focus="resname NA").layers[0].subject
    assert chains.volume == pytest.approx(mb.mesh(mb.molecule(atoms[dry])).volume, rel=0.02)


def test_a_film_keeps_its_focus(data):
    film = mb.Scene.from_files(data / "molecules" / "1LCD.pdb", focus="resname NA", last=1)
    ions = [film.layers_at(time)[-1].subject.vertices.mean(axis=0) for time in film.times]
    frames = list(mb.read_frames(data / "molecules" / "1LCD.pdb"))[:2]
    for ion, atoms in zip(ions, frames, strict=True):
        assert ion == pytest.approx(
            atoms.positions[atoms.attributes["residue"] == "NA"][0], abs=0.1
        )


def test_a_bad_focus_names_its_cause(protease):
    for focus, cause in {"resname LIG": "matches none", "resnam": "cannot be made"}.items():
        with pytest.raises(ValueError, match=cause):
            mb.Scene.from_atoms(protease, focus=focus)
