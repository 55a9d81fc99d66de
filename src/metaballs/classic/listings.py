"""A step's code, to read."""

import ast
import inspect
import textwrap
from collections.abc import Callable, Iterable, Iterator
from typing import Any

type Function = Callable[..., Any]


def listing(functions: Iterable[Function]) -> str:
    """The source of these, and then of the public functions in their modules that they use."""
    sources = {}
    for function in (waiting := [*map(inspect.unwrap, functions)]):
        if function not in sources:
            sources[function] = textwrap.dedent(inspect.getsource(function))
            waiting.extend(_helpers(function, sources[function]))
    return "\n\n".join(sources.values())


def _helpers(function: Function, source: str) -> Iterator[Function]:
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Name) and not node.id.startswith("_"):
            helper = inspect.unwrap(function.__globals__.get(node.id, len))
            if inspect.isfunction(helper) and helper.__module__ == function.__module__:
                yield helper
