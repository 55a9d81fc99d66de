"""Which kernels each kind of job will need, and for which types.

Numba learns of a kernel only when it is called, so left alone it compiles on one core. As games do
for their shaders, `forecasts.json` lists what sample jobs were seen to call. It is only a hint: a
line that is out of date costs time and nothing else. `python -m tests.forecasts` renews it.

A signature is stored with *roles* in place of the types that differ from field to field.
"""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from numba import types

from metaballs.compute.cache import name_of
from metaballs.compute.unions import UnionType
from metaballs.formulas.curves import ClosedForm

type Signature = tuple[Any, ...]

FILE = Path(__file__).with_suffix(".json")
_ROLES = {
    "metaballs.formulas.curves:": "$curve",
    "metaballs.formulas.fitted:": "$curve",
    "metaballs.blocks.balls:Balls": "$balls",
}
"""By the start of a named tuple's name, or a union's."""


def _role_of(kind: Any) -> str | None:
    name = name_of(kind.instance_class) if isinstance(kind, types.BaseNamedTuple) else str(kind)
    return next((role for start, role in _ROLES.items() if name.startswith(start)), None)


def _cast(kinds: Iterable[Any]) -> Iterator[tuple[str, Any]]:
    """The roles that these types fill, however deep in tuples."""
    for kind in kinds:
        if role := _role_of(kind):
            yield role, kind
        elif isinstance(kind, types.BaseTuple):
            yield from _cast(kind.types)


def encoded(kind: Any) -> Any:
    """A type as JSON."""
    if role := _role_of(kind):
        return role
    if isinstance(kind, types.BaseNamedTuple):
        return {name_of(kind.instance_class): [*map(encoded, kind.types)]}
    if isinstance(kind, types.BaseTuple):
        return [*map(encoded, kind.types)]
    if isinstance(kind, types.Array):
        return f"{kind.dtype} {kind.ndim} {kind.layout}{'' if kind.mutable else ' readonly'}"
    return str(kind)


def _decoded(code: Any, roles: dict[str, Any]) -> Any:
    if isinstance(code, dict):
        ((name, members),) = code.items()
        return types.BaseTuple.from_types(_decoded(members, roles).types, resolve_name(name))
    if isinstance(code, list):
        return types.BaseTuple.from_types([_decoded(member, roles) for member in code])
    if code in _ROLES.values():
        return roles[code]
    if ":" in code:
        return UnionType(resolve_name(code))
    name, *array = code.split()
    kind = getattr(types, name)
    return types.Array(kind, int(array[0]), array[1], "readonly" in array) if array else kind


@cache
def _recorded() -> dict[str, list[tuple[str, Any, float]]]:
    return json.loads(FILE.read_bytes())


def forecast(job: str, seen: Signature) -> Iterator[tuple[Any, Signature, float]]:
    """The job's kernels and their seconds, as far as a signature of its own tells their types."""
    roles = {"$curve": UnionType(ClosedForm)} | dict(_cast(seen))
    for name, code, seconds in _recorded().get(job, []):
        with suppress(KeyError, AttributeError, ImportError):  # A role or a name is unknown.
            yield resolve_name(name), _decoded(code, roles).types, seconds
