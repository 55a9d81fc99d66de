"""What the package asks of pip."""

import tomllib
from importlib.metadata import version
from pathlib import Path

import pytest
from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
NEEDS = {
    need.name: need
    for need in map(Requirement, PROJECT["dependencies"] + PROJECT["optional-dependencies"]["gpu"])
}


@pytest.mark.parametrize("name", ["numba", "quadrants"])
def test_a_library_whose_internals_we_use_stops_at_the_release_that_is_tested(name):
    major, minor, *_ = (installed := version(name)).split(".")
    assert installed in NEEDS[name].specifier
    assert f"{major}.{int(minor) + 1}" not in NEEDS[name].specifier


@pytest.mark.parametrize(
    ("system", "machine", "python", "has_wheel"),
    [
        ("linux", "x86_64", "3.14", True),
        ("linux", "aarch64", "3.14", True),
        ("darwin", "arm64", "3.14", True),
        ("win32", "AMD64", "3.14", True),
        ("linux", "x86_64", "3.15", False),
        ("linux", "ppc64le", "3.14", False),
        ("win32", "ARM64", "3.14", False),
    ],
)
def test_quadrants_is_asked_for_only_where_it_has_a_wheel(system, machine, python, has_wheel):
    platform = dict(sys_platform=system, platform_machine=machine, python_version=python)
    assert NEEDS["quadrants"].marker.evaluate(platform) == has_wheel
