"""The parts of several fields, put together as one. What only some have, the others are given.

A chain of operators is checked link by link, and put together only once it is used. So it takes
time in proportion to its length.
"""

from collections.abc import Sequence
from dataclasses import replace
from types import MappingProxyType
from typing import Any, NamedTuple

import numpy as np

from metaballs import limits
from metaballs.arrays import Array, frozen
from metaballs.colors import DEFAULT_COLOR, alike
from metaballs.data.legends import merged
from metaballs.field.csg_tree import TRIM, chained
from metaballs.field.falloffs import FiniteSupport
from metaballs.field.skins import skins_among

type Parts = dict[str, Any]

_COLOR = np.array(DEFAULT_COLOR, np.float32)


class Chain(NamedTuple):
    """An operand, and all that comes before it."""

    before: Chain | None
    sign: str
    operand: Parts
    length: int
    """In balls, up to here."""
    whole: Parts
    """What it has so far as a whole, and an example of each attribute."""


def _require_agreement(a: Parts, b: Parts) -> None:
    dims = a["dim"], b["centers"].shape[1]
    if dims[0] != dims[1]:
        raise ValueError(f"cannot combine a {dims[0]}D field with a {dims[1]}D one")
    ours, theirs = a["falloff"], b["falloff"]
    if isinstance(ours, FiniteSupport) and isinstance(theirs, FiniteSupport):
        theirs = replace(theirs, reach=ours.reach)
    agree = {"falloff": ours == theirs, "threshold": a["threshold"] == b["threshold"]}
    if names := [name for name in agree if not agree[name]]:
        differences = ", and ".join(f"whose {n}s differ, {a[n]!r} and {b[n]!r}" for n in names)
        settings = ", ".join(f"{name}=a.{name}" for name in names)
        raise ValueError(
            f"cannot combine fields {differences}; give {settings} where b is made,"
            f" or make them agree with b.replace({settings})"
        )


def _require_alike(name: str, ours: Array, theirs: Array) -> None:
    if ours.shape[1:] != theirs.shape[1:] or (ours.dtype.kind == "U") != (theirs.dtype.kind == "U"):
        raise ValueError(
            f"cannot combine the attribute {name!r}: it is {ours.dtype} {ours.shape[1:]} in one"
            f" field and {theirs.dtype} {theirs.shape[1:]} in the other"
        )


def started(parts: Parts) -> Chain:
    count, dim = parts["centers"].shape
    whole = {name: parts[name] for name in ("falloff", "threshold", "kind", "attributes")}
    colored = parts["colors"] is not None or bool(skins_among(parts["sdfs"]))
    whole |= {"shaped": parts["axes"] is not None, "colored": colored}
    whole |= {"dim": dim, "wet": parts["is_particle"] is not None}
    return Chain(None, "+", parts, count, whole)


def _contains(side: Parts, other: Parts) -> bool:
    return other["kind"] == "fluid" and side["kind"] != "fluid"


def _only_trims(side: Parts, other: Parts) -> bool:
    """Under "&", of two wholes."""
    if _contains(side, other):
        return bool(other["colored"] or other["attributes"])
    bare = other["attributes"] and not side["attributes"]
    return not side["colored"] and bool(other["colored"] or bare)


def linked(chain: Chain, sign: str, parts: Parts) -> Chain:
    """A side that only trims the other comes after it."""
    alone = started(parts)
    whole, new, count = chain.whole, alone.whole, alone.length
    _require_agreement(whole, parts)
    for name in whole["attributes"].keys() & parts["attributes"].keys():
        _require_alike(name, whole["attributes"][name], parts["attributes"][name])
    if sign == "&" and _only_trims(new, whole):
        sign = TRIM
    elif sign == "&" and _only_trims(whole, new) and (new["colored"] or chain.length < count):
        return linked(alone, TRIM, combined(chain))
    if sign == TRIM and _contains(new, whole):
        own = {k: v for k, v in parts["attributes"].items() if k not in whole["attributes"]}
        parts = parts | {"attributes": own}
    whole = whole | {
        **{name: whole[name] or new[name] for name in ("wet", "colored", "shaped")},
        "kind": parts["kind"] if count > chain.length else whole["kind"],
        "attributes": whole["attributes"] | parts["attributes"],
    }
    (limits.SHAPES if whole["shaped"] else limits.ROWS).check("the field", chain.length + count)
    return Chain(chain, sign, parts, chain.length + count, whole)


def pending(chain: Chain) -> Parts:
    """What stands for the parts until they are put together: those that an operator asks for."""
    known = {name: chain.whole[name] for name in ("falloff", "threshold", "kind")}
    return known | ({} if chain.whole["wet"] else {"is_particle": None}) | {"_chain": chain}


def _column(
    operands: Sequence[Parts], columns: list[Array | None], usuals: Sequence[Any]
) -> list[Array]:
    """An operand that lacks one gets its usual value."""
    return [
        np.full((len(parts["centers"]), *np.shape(usual)), usual) if column is None else column
        for parts, column, usual in zip(operands, columns, usuals, strict=True)
    ]


def combined(chain: Chain) -> Parts:
    """They need no checks, which would make a sum of thousands of fields slow."""
    links, whole = [chain], chain.whole
    while before := links[-1].before:
        links.append(before)
    operands, dim = [link.operand for link in reversed(links)], whole["dim"]

    def joint(name: str, usuals: Sequence[Any]) -> Array | None:
        columns = [parts[name] for parts in operands]
        if all(column is None for column in columns) and (name != "reach" or len({*usuals}) == 1):
            return None
        filled = _column(operands, columns, usuals)
        return frozen(np.concatenate(alike(filled) if name == "colors" else filled))

    def attribute(name: str, like: Array) -> Array:
        """A ball that lacks it gets 0, or empty text."""
        columns = [parts["attributes"].get(name) for parts in operands]
        blanks = [np.zeros(like.shape[1:], like.dtype)] * len(operands)
        return frozen(np.concatenate(_column(operands, columns, blanks)))

    steps = [
        (link.sign, link.operand["grouping"] or len(link.operand["centers"]))
        for link in reversed(links)
    ]
    grouping = chained(steps[0][1], steps[1:])
    usual = dict.fromkeys(["centers", "radii", "strengths", "sdfs"])
    usual |= {"extents": np.zeros(dim), "axes": np.eye(dim), "tapers": 1.0}
    usual["is_particle"] = False
    # A trim's own colour never shows. With this one, a field of one colour keeps its quick ways.
    own = next(
        (c[0] for parts in operands if (c := parts["colors"]) is not None and len(c)), _COLOR
    )
    legends = merged(parts["legend"] for parts in operands)
    return {
        **operands[0],
        "legend": legends[0] if len(legends) == 1 else None,
        **{name: joint(name, [value] * len(operands)) for name, value in usual.items()},
        "colors": joint("colors", [own if sign == TRIM else _COLOR for sign, _ in steps]),
        "reach": joint("reach", [getattr(parts["falloff"], "reach", 0) for parts in operands]),
        "grouping": None if isinstance(grouping, int) else grouping,
        "kind": whole["kind"],
        "attributes": MappingProxyType(
            {name: attribute(name, like) for name, like in whole["attributes"].items()}
        ),
    }
