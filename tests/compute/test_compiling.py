"""The cache and the compile policy, on kernels so small that each compiles in a moment."""

import gc
import multiprocessing
import os
import runpy
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from numba.extending import overload

from metaballs.compute import cache
from metaballs.compute.jit import inline, kernel, subroutine
from metaballs.progress import listening


def doubled(x):
    return 2 * x


def fresh(function, *arguments):
    """Its result as a new process would find it, and whether that came from the cache."""
    compiled = kernel(function)
    return compiled(*arguments), bool(compiled.stats.cache_hits)


def held(meanwhile):
    """A kernel that calls this function in the middle of its compile."""

    def stub():
        pass

    @overload(stub)
    def typed():
        meanwhile()
        return lambda: 7

    return kernel(lambda: stub())


@pytest.fixture(autouse=True)
def entries(tmp_path, monkeypatch):
    monkeypatch.setenv("METABALLS_CACHE", str(tmp_path))
    return lambda: sorted(tmp_path.glob("*/*"))


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"",
        lambda data: data[: len(data) // 2],
        lambda data: data[:900] + bytes([data[900] ^ 1]) + data[901:],
        lambda data: b"in an older format",
    ],
)
def test_a_damaged_entry_is_made_again(entries, damage):
    assert fresh(doubled, 2) == (4, False)
    (entry,) = entries()
    entry.write_bytes(damage(entry.read_bytes()))
    assert [fresh(doubled, 2), fresh(doubled, 2)] == [(4, False), (4, True)]


def test_a_cache_that_cannot_be_written_costs_only_time(monkeypatch):
    monkeypatch.setenv("METABALLS_CACHE", os.devnull)
    assert fresh(doubled, 2) == (4, False)


def test_first_runs_at_once_leave_one_good_entry(entries):
    with ThreadPoolExecutor(4) as pool:
        assert [value for value, _ in pool.map(fresh, [doubled] * 4, range(4))] == [0, 2, 4, 6]
    assert len(entries()) == 1
    assert fresh(doubled, 2) == (4, True)
    assert gc.isenabled()


def test_a_full_cache_drops_the_entry_longest_unused(entries, monkeypatch, tmp_path):
    fresh(doubled, 2)
    fresh(doubled, 2.0)
    for entry in entries():
        os.utime(entry, (0, 0))
    monkeypatch.setattr(cache, "LARGEST", 2.5 * entries()[0].stat().st_size)
    assert fresh(doubled, 2) == (4, True)
    fresh(doubled, True)
    assert len(entries()) == 2
    assert fresh(doubled, 2) == (4, True)


def test_an_upgrade_never_gives_old_code(entries, monkeypatch, tmp_path):
    def install(number):
        (source := tmp_path / "release.py").write_text(f"def version(): return {number}")
        return runpy.run_path(str(source), run_name=__name__)["version"]

    for number in (1, 2):
        version = install(number)
        monkeypatch.setattr(cache, "_STARTED", time.time())
        assert fresh(version) == (number, False)
    monkeypatch.setattr(cache, "_STARTED", time.time() - 1)
    install(3)  # Under a running program, which still has the code of 2.
    assert fresh(version) == (2, False)
    assert len(entries()) == 2


def test_a_change_to_any_of_the_packages_modules_is_a_miss(monkeypatch, tmp_path):
    (module := tmp_path / "package" / "blocks" / "balls.py").parent.mkdir(parents=True)
    monkeypatch.setattr(cache, "_PACKAGE", tmp_path / "package")
    monkeypatch.setattr(cache, "_package_digest", cache._package_digest.__wrapped__)
    hits = []
    for text in ("SCALE = 0", "SCALE = 0", "SCALE = 1"):
        module.write_text(text)
        monkeypatch.setattr(cache, "_STARTED", time.time())
        hits.append(fresh(doubled, 2)[1])
    assert hits == [False, True, False]


def test_an_interrupt_does_not_wait_for_a_compile_or_spoil_it():
    interrupted, reports = threading.Event(), []

    def interrupt(label, *_):
        reports.append(label)
        raise KeyboardInterrupt

    slow = held(lambda: reports.append(interrupted.wait(30)))
    with pytest.raises(KeyboardInterrupt), listening(interrupt):
        slow()
    assert reports == ["Compiling, this once"]
    interrupted.set()
    assert slow() == 7


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_a_child_forked_during_a_compile_can_compile():
    compiling = threading.Event()
    threading.Thread(target=held(lambda: compiling.set() or time.sleep(0.2))).start()
    compiling.wait(30)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(fresh, [doubled, 2]).get(30) == (4, False)


CALLER = """
from metaballs.compute.jit import inline, kernel, subroutine
@subroutine
def corner(table, unread, row): return table[row, -1]
@inline
def first(table): return corner(table, table, 0)
@kernel
def both(table): return first(table) + corner(table, table, len(table) - 1)
"""


def test_a_cached_kernel_finds_a_subroutine_that_was_compiled_again(entries, tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)
    program = "import numpy, caller; print(caller.both(numpy.arange(6).reshape(2, 3)))"

    def run(before=""):
        return subprocess.check_output([sys.executable, "-c", before + program], cwd=tmp_path)

    assert run() == b"7\n"
    caller, callee = entries()
    kept = caller.read_bytes()
    callee.unlink()
    # Numba numbers its symbols in the order of compiling, so this gives the subroutine another.
    assert run("import numba; numba.njit(lambda: 0)(); ") == b"7\n"
    assert (caller.read_bytes(), callee.exists()) == (kept, True)


@subroutine
def halved(x):
    return x / 2


@inline
def never(x):
    return halved(min(x, 0.0)) if x < x else x


@inline
def always(x):
    return min(x, 0.0)


def test_a_call_that_is_found_to_be_dead_does_not_spoil_the_linking():
    assert kernel(lambda x: never(x) + always(x))(-2.0) == -4
