"""Earlier spellings of what a scene file holds, as they are read today."""

from typing import Any

from metaballs.field.csg_tree import COAT, Grouping, count_of
from metaballs.field.field import Field
from metaballs.field.sdf import SignedDistance


def with_coats(field: Field, borrowers: set[SignedDistance]) -> Field:
    """A shape that `borrows` ends a coat, whose paint is all before it in its join."""

    def regrouped(grouping: Grouping, row: int) -> Grouping:
        if isinstance(grouping, int):
            return grouping
        sign, done = grouping[0], list[Any]()
        for part in grouping[1:]:
            if sign in ("|", "&") and done and part == 1 and sdfs[row] in borrowers:
                done = [(COAT, (sign, *done), part)]
            else:
                done.append(regrouped(part, row))
            row += count_of(part)
        return sign, *done

    if not borrowers or not field.grouping or field.sdfs is None:
        return field
    sdfs = field.sdfs
    return field.replace(grouping=regrouped(field.grouping, 0))
