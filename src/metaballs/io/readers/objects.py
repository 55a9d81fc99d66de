"""Other libraries' particles: a DataFrame, MDAnalysis's `AtomGroup` and ASE's `Atoms`.

Each is known by what it has, so that none of those libraries is imported for another's sake.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from metaballs import checks
from metaballs.data.particles import Particles, as_column
from metaballs.io.readers.boxes import box_of_vectors
from metaballs.io.readers.column_names import position_names
from metaballs.io.readers.columns import from_columns
from metaballs.io.readers.source import Reading

_FROM_ASE = {
    "atomtypes": "atom",
    "residuenames": "residue",
    "residuenumbers": "residue_number",
    "bfactor": "b_factor",
    "initial_charges": "charge",
}


def _from_table(table: Any) -> Particles:
    return from_columns({str(name): as_column(table[name].to_list()) for name in table.columns})


def _from_atom_group(atoms: Any) -> Particles:
    """At its trajectory's current frame."""
    from metaballs.io.readers.systems import System, snapshot_of
    from metaballs.io.readers.topologies import topology_of

    if not len(atoms):
        return Particles(np.empty((0, 3)))
    if not hasattr(atoms.universe, "trajectory"):
        raise ValueError("these atoms have no positions; load coordinates into their Universe")
    snapshot = snapshot_of(atoms.ts)
    return System(topology_of(atoms), lambda: snapshot, Reading()).particles(snapshot)


def _from_ase(atoms: Any) -> Particles:
    columns = {"element": np.array(atoms.get_chemical_symbols(), "U2")}
    for name, values in atoms.arrays.items():
        if name not in ("numbers", "positions", "momenta") and values.dtype.kind in "biufU":
            own = np.strings.strip(values) if values.dtype.kind == "U" else values.copy()
            columns[_FROM_ASE.get(name, name)] = own
    if atoms.has("momenta"):
        columns["velocity"] = atoms.get_velocities()
    # A slab or a wire may have no edge where it does not repeat.
    cell = atoms.cell.complete() if atoms.pbc.any() and atoms.cell.rank else atoms.cell
    box = box_of_vectors(cell[:], atoms.get_celldisp().ravel(), atoms.pbc)
    return replace(from_columns(columns, atoms.get_positions()), box=box)


def from_object(thing: Any) -> Particles | None:
    """None where it is none of these."""
    if isinstance(thing, Particles):
        return thing
    if position_names(map(str, getattr(thing, "columns", ()))):
        return _from_table(thing)
    if hasattr(thing, "universe") and hasattr(thing, "atoms"):  # Or a Universe, or some residues.
        return _from_atom_group(thing.atoms)
    return _from_ase(thing) if hasattr(thing, "get_chemical_symbols") else None


def as_particles(particles: Any) -> Particles:
    known = from_object(particles)
    return Particles(checks.points("positions", particles)) if known is None else known
