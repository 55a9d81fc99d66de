"""Choosing atoms in MDAnalysis's selection language, whichever format they came from."""

import re
from typing import Any

import numpy as np

from metaballs.arrays import Array
from metaballs.data.particles import Particles
from metaballs.io.readers.boxes import cell_of
from metaballs.io.readers.residues import residue_indices
from metaballs.io.readers.topologies import MDANALYSIS_NAMES, mdanalysis

_NAMES = MDANALYSIS_NAMES | {"id": "ids", "mol": "resids", "mass": "masses"}
_NUMBERS = ("resids", "ids", "charges", "tempfactors", "masses", "radii")
_BY_PLACE = re.compile(r"\b(around|(sph|cy|iso)(zone|layer)|point|prop|same [xyz])\b")


def _universe(library: Any, columns: dict[str, Array], count: int) -> Any:
    """One that has these attributes, under the library's names."""
    named = {_NAMES[name]: values for name, values in columns.items()}
    # As in the library's own readers.
    for missing, stand_in in {"segids": "chainIDs", "types": "elements"}.items():
        if stand_in in named:
            named.setdefault(missing, named[stand_in])
    if "names" not in named and "elements" in named:
        named["names"] = named["elements"]
    residues = residue_indices(columns, count)
    if "mol" in columns:
        residues = np.unique(columns["mol"], return_inverse=True)[1]
    firsts = np.unique(residues, return_index=True)[1]
    segids = named.pop("segids", np.full(count, "SYSTEM"))
    segids, segments = np.unique(segids[firsts], return_inverse=True)
    universe = library.Universe.empty(
        count,
        len(firsts),
        len(segids),
        atom_resindex=residues,
        residue_segindex=segments,
        trajectory=True,
    )
    universe.add_TopologyAttr("segids", segids.astype(str).astype(object))
    for name, values in named.items():
        values = values[firsts] if name in ("resids", "resnames") else values
        universe.add_TopologyAttr(
            name, values if name in _NUMBERS else values.astype(str).astype(object)
        )
    if "resids" in named:
        universe.add_TopologyAttr("resnums", named["resids"][firsts])
    return universe


class Selection:
    """It is applied anew to each frame, so one by distance follows the atoms."""

    def __init__(self, text: str) -> None:
        if not isinstance(text, str) or not text.strip():
            raise ValueError(f'select (--select) must be text such as "protein", not {text!r}')
        self._text = text
        self._columns: dict[str, Array] = {}
        self._universe: Any = None

    def _universe_of(self, library: Any, particles: Particles) -> Any:
        """The frames of a trajectory share their attributes, and so one universe."""
        columns = {n: a for n, a in particles.attributes.items() if n in _NAMES and a.ndim == 1}
        if not columns or [*map(id, columns.values())] != [*map(id, self._columns.values())]:
            self._universe, self._columns = _universe(library, columns, len(particles)), columns
        padding = (0, 0), (0, 3 - particles.positions.shape[1])
        self._universe.atoms.positions = np.pad(particles.positions, padding)
        # A molecule is whole by now, so distances wrap only where the file says that space does.
        box = particles.box
        self._universe.dimensions = cell_of(box) if box and all(box.periodic or [False]) else None
        return self._universe

    def rows(self, particles: Particles) -> Array:
        if not len(particles):
            return np.empty(0, np.intp)
        with mdanalysis("select (--select)") as library:
            universe = self._universe_of(library, particles)
            try:
                rows = universe.select_atoms(self._text).ix
            except (
                library.SelectionError,
                ValueError,
                AttributeError,
                LookupError,
                TypeError,
            ) as error:
                raise ValueError(f"the selection {self._text!r} cannot be made: {error}") from None
        if not len(rows) and not _BY_PLACE.search(self._text):
            raise ValueError(f"the selection {self._text!r} matches none of its atoms")
        return rows
