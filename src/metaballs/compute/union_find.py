"""Union-find in a kernel: an array in which each member names its parent, and a root itself."""

from metaballs.arrays import Array
from metaballs.compute.jit import inline
from metaballs.compute.memory import unsigned


@inline
def root_of(parents: Array, member: int) -> int:
    """It halves the path on the way, so that later searches are short."""
    while parents[unsigned(member)] != member:
        parents[unsigned(member)] = parents[unsigned(parents[unsigned(member)])]
        member = parents[unsigned(member)]
    return member
