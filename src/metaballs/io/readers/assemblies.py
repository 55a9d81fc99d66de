"""Biological assemblies: the copies of an entry's chains that make the whole, built by gemmi."""

from typing import Any

from metaballs.io.readers.source import blamed_on_file
from metaballs.memory import require_memory
from metaballs.messages import say

_BYTES_PER_ATOM = 500


def _atom_count(assembly: Any, model: Any) -> int:
    """A PDB file names chains, and mmCIF their parts."""
    count = 0
    for generator in assembly.generators:
        chains, parts = set(generator.chains), set(generator.subchains)
        count += len(generator.operators) * sum(
            len(residue)
            for chain in model
            for residue in chain
            if chain.name in chains or residue.subchain in parts
        )
    return count


def assembled(gemmi: Any, model: Any, assemblies: Any, name: str | int | None) -> Any:
    """The model of the assembly with this name. With none, a note tells of a larger one."""
    by_name = {assembly.name: assembly for assembly in assemblies}
    if name is None:
        own = model.count_atom_sites()
        for known, assembly in by_name.items():
            if (count := _atom_count(assembly, model)) > own:
                say(
                    f"it lists {own:,} atoms, and its assembly {known} has {count:,}. For the"
                    f' whole, give assembly="{known}" (--assembly {known})'
                )
                break
        return model
    if (assembly := by_name.get(str(name))) is None:
        others = f"only {', '.join(by_name)}" if by_name else "or any other"
        raise ValueError(f"it has no assembly {name}, {others}")
    if not (count := _atom_count(assembly, model)):
        raise ValueError(f"its assembly {name} is made of chains that it does not have")
    require_memory(_BYTES_PER_ATOM * count, f"its assembly of {count:,} atoms", "leave it out")
    with blamed_on_file(f"its assembly {name} is damaged"):
        return gemmi.make_assembly(assembly, model, gemmi.HowToNameCopiedChain.AddNumber)
