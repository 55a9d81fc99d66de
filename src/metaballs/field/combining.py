"""The parts of two fields, put together as one. What only one of them has, the other is given."""

from dataclasses import replace
from types import MappingProxyType
from typing import Any

import numpy as np

from metaballs.arrays import Array, frozen
from metaballs.colors import DEFAULT_COLOR, alike
from metaballs.field.csg_tree import joined
from metaballs.field.falloffs import FiniteSupport

type Parts = dict[str, Any]

_COLOR = np.array(DEFAULT_COLOR, np.float32)


def _require_agreement(a: Parts, b: Parts) -> None:
    dims = a["centers"].shape[1], b["centers"].shape[1]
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


def _attribute(name: str, a: Parts, b: Parts) -> Array:
    """A ball that lacks the attribute gets 0, or empty text."""
    like = (b["attributes"] | a["attributes"])[name]
    ours, theirs = (
        parts["attributes"].get(
            name, np.zeros((len(parts["centers"]), *like.shape[1:]), like.dtype)
        )
        for parts in (a, b)
    )
    if ours.shape[1:] != theirs.shape[1:] or (ours.dtype.kind == "U") != (theirs.dtype.kind == "U"):
        raise ValueError(
            f"cannot combine the attribute {name!r}: it is {ours.dtype} {ours.shape[1:]} in one"
            f" field and {theirs.dtype} {theirs.shape[1:]} in the other"
        )
    return frozen(np.concatenate([ours, theirs]))


def _filled(parts: Parts, name: str, usual: Any) -> Array:
    shape = len(parts["centers"]), *np.shape(usual)
    return np.full(shape, usual) if parts[name] is None else parts[name]


def combined(sign: str, a: Parts, b: Parts) -> Parts:
    """They need no checks, which would make a sum of thousands of fields slow."""
    _require_agreement(a, b)
    dim = a["centers"].shape[1]

    def both(name: str, ours: Any, theirs: Any) -> Array | None:
        if a[name] is None and b[name] is None and np.array_equal(ours, theirs):
            return None
        halves = [_filled(a, name, ours), _filled(b, name, theirs)]
        return frozen(np.concatenate(alike(halves) if name == "colors" else halves))

    usual = {
        "colors": _COLOR,
        "extents": np.zeros(dim),
        "axes": np.eye(dim),
        "tapers": 1.0,
        "sdfs": None,
    }
    grouping = joined(sign, (parts["grouping"] or len(parts["centers"]) for parts in (a, b)))
    attributes = {name: _attribute(name, a, b) for name in a["attributes"] | b["attributes"]}
    return {
        **a,
        **{name: both(name, None, None) for name in ("centers", "radii", "strengths")},
        **{name: both(name, value, value) for name, value in usual.items()},
        "reach": both("reach", *(getattr(parts["falloff"], "reach", 0) for parts in (a, b))),
        "grouping": None if isinstance(grouping, int) else grouping,
        "kind": max(a, b, key=lambda parts: len(parts["centers"]))["kind"],
        "attributes": MappingProxyType(attributes),
    }
