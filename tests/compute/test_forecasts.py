"""Compiling on several cores, from a forecast of the kernels that a job will need."""

import json
import sys
import time
from collections import namedtuple
from concurrent.futures import Future

import numba
import numpy as np
import pytest
from filelock import FileLock

import metaballs as mb
from metaballs.compute import compiling, forecasts, helpers
from tests.forecasts import SAMPLES, calls

KERNELS = """
from metaballs.compute.jit import kernel
@kernel
def first(x): return x + 1
@kernel
def second(row): return row[0] * 2
@kernel
def caller(row): return second(row) + 1
"""


@pytest.fixture
def kernels(tmp_path, monkeypatch, threads):
    """A job of two kernels, of which neither is in the cache."""
    (tmp_path / "two_kernels.py").write_text(KERNELS)
    job = [["two_kernels:first", ["int64"], 1], ["two_kernels:second", ["float32 1 C"], 1]]
    monkeypatch.setenv("METABALLS_CACHE", str(tmp_path))
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("metaballs.compute.cache._STARTED", time.time())
    monkeypatch.setattr(forecasts, "_recorded", lambda: {"job": job})
    monkeypatch.setattr(helpers, "helpers", helpers.Helpers())
    monkeypatch.setattr(helpers, "_MOST", 1)
    monkeypatch.setattr(compiling, "expected", "job")
    threads(2)
    yield __import__("two_kernels")
    del sys.modules["two_kernels"]


def test_a_helper_compiles_what_comes_next_and_then_ends(kernels):
    assert kernels.first(1) == 2
    for feeder in helpers.helpers._feeders.values():
        feeder.join(60)
        assert not feeder.is_alive()
    row = np.float32([4])
    assert kernels.second(row) == 8
    assert kernels.second.stats.cache_hits
    assert kernels.caller(row) == 9


def test_the_program_compiles_the_shortest_while_a_helper_has_what_it_wants(kernels, monkeypatch):
    pool, begun, done = helpers.helpers, Future(), []
    begun.set_running_or_notify_cancel()
    pool._orders["wanted", ()] = begun
    monkeypatch.setattr(pool, "_fill_seats", lambda: None)
    monkeypatch.setattr(helpers, "_compile", lambda *order: begun.set_result(done.append(order)))
    pool.share(("wanted", ()), {("long", ()): 3, ("short", ()): 0.1, ("middling", ()): 1})
    assert done == [("short", ())]
    assert pool._queue[-1] == (3, ("long", ()))


@pytest.mark.parametrize("program", ["/missing/python", "/games/goo.exe"])
def test_without_a_helper_the_program_compiles_for_itself(kernels, monkeypatch, program):
    monkeypatch.setattr(sys, "executable", program)
    assert (kernels.first(1), kernels.second(np.float32([4]))) == (2, 8)
    assert not kernels.second.stats.cache_hits
    assert bool(helpers.helpers._feeders) == ("python" in program)


def test_processes_that_share_a_cache_share_its_helpers(kernels, tmp_path):
    with FileLock(tmp_path / "helper-0.lock"):
        assert kernels.first(1) == 2
        helpers.helpers._feeders[0].join(60)
    assert kernels.second(np.float32([4])) == 8
    assert not kernels.second.stats.cache_hits


def test_one_thread_means_no_helper(kernels, threads):
    threads(1)
    assert kernels.first(1) == 2
    assert not helpers.helpers._feeders


Pair = namedtuple("Pair", "left right")


def test_a_signature_comes_back_with_another_fields_types(monkeypatch):
    def signature(field):
        rest = Pair(np.ones((2, 2), "f4").T, (1, 2.0, None, True)), field.centers
        return tuple(map(numba.typeof, (field.curve, (field.balls, 1), *rest)))

    plain = mb.ball((0, 0, 0), 1)
    other = mb.Field(np.eye(3), falloff="spline", grouping=("|", 1, 2))
    code = json.loads(json.dumps([*map(forecasts.encoded, signature(plain))]))
    monkeypatch.setattr(
        forecasts, "_recorded", lambda: {"job": [["builtins:len", code, 2], ["os:gone", [], 1]]}
    )
    assert signature(other) != signature(plain)
    assert [*forecasts.forecast("job", signature(other))] == [(len, signature(other), 2)]
    assert [*forecasts.forecast("job", (numba.int64,))] == []


def test_the_forecasts_hold_for_other_samples():
    recorded = json.loads(forecasts.FILE.read_bytes())
    for job, entries in calls(SAMPLES, seed=1).items():
        foreseen = sum(entry[:2] in [each[:2] for each in recorded[job]] for entry in entries)
        assert foreseen >= 0.85 * len(entries), f"{job}: run python -m tests.forecasts"
