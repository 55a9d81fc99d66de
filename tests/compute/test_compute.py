import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest
from llvmlite.binding import get_host_cpu_features

import metaballs as mb
from metaballs import memory
from metaballs.compute.threads import parallel_for, thread_count
from metaballs.progress import listening


def python(script, **environment):
    words, environment = [sys.executable, "-c", script], os.environ | environment
    return subprocess.check_output(words, env=environment, text=True, timeout=200)


def volume(seed):
    return mb.mesh(oracle.random_field(seed, 300, side=20), 0.2).volume


def test_calls_from_many_threads_at_once(tmp_path):
    def job(seed):
        solid = oracle.random_field(seed % 3, 60, side=10)
        flat = solid.replace(centers=solid.centers[:, :2])
        mb.mesh(solid, 0.3).save(path := tmp_path / f"{seed % 3}.ply")
        results = mb.render(flat, 200).pixels, mb.outline(flat).area, len(mb.read(path))
        return [np.asarray(result).tobytes() for result in results]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(job, range(12))) == [job(seed) for seed in range(3)] * 4
    assert len(list(tmp_path.iterdir())) == 3


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_calls_after_a_fork():
    expected = volume(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(volume, [0]).get(60) == expected


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        parallel_for(lambda start, stop: 1 / (start - 50), 100, 1)


def test_an_interrupt_ends_a_job_without_waiting_for_a_stuck_helper(threads):
    threads(2)
    helping, freed, begun = threading.Event(), threading.Event(), []

    def work(start, stop):
        begun.append(start)
        if threading.current_thread() is threading.main_thread():
            helping.wait(30)
            raise KeyboardInterrupt
        helping.set()
        freed.wait(30)
        begun.append("freed")

    with pytest.raises(KeyboardInterrupt):
        parallel_for(work, 100, 1)
    assert sorted(begun) == [0, 1]
    freed.set()
    assert parallel_for(lambda start, stop: start, 3, 1) == [0, 1, 2]


@pytest.mark.parametrize(
    ("membership", "files"),
    [
        (
            "0::/job/step",
            {"job/cpu.max": "250000 100000", "job/step/cpu.max": "max 100000"}
            | {"job/memory.max": "900", "job/memory.stat": "anon 200\nfile 700"},
        ),
        (
            "4:cpu,cpuacct:/docker/1f\n3:memory:/docker/1f",
            {"cpu/cpu.cfs_quota_us": "250000", "cpu/cpu.cfs_period_us": "100000"}
            | {"memory/memory.limit_in_bytes": "900", "memory/memory.stat": "total_rss 200"},
        ),
    ],
)
def test_a_containers_quotas_are_kept_to(threads, monkeypatch, tmp_path, membership, files):
    for name, text in (files | {"membership": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory, "_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    monkeypatch.delenv("METABALLS_THREADS", raising=False)
    for allowed, expected in ((64, 3), (2, 2)):
        monkeypatch.setattr(os, "process_cpu_count", lambda n=allowed: n)
        threads()
        assert thread_count() == expected
    assert memory.free_memory() == 700


def test_long_work_reports_its_progress(threads):
    threads(1)
    reports = []
    with listening(lambda *report: reports.append(report)):
        volume(0)
    assert {label for label, done, total in reports if done == total} >= {"Building the mesh"}


def test_processors_with_narrower_vectors_give_the_same_results():
    script = """if True:
        import metaballs as mb
        field = mb.Field([(0, 0, 0), (2, 1, 0), (1, 1, 1)], [1, 1, 2e-20], falloff="inverse")
        picture = mb.render(field.replace(centers=field.centers[:, :2]), 99, style="palette")
        print(mb.mesh(field, 0.2).volume, picture.pixels.mean())"""
    expected = np.array(python(script).split(), float)
    for features in ("", "+avx2,+fma") if get_host_cpu_features().get("avx512f") else ("",):
        narrow = python(script, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES=features)
        assert np.allclose(np.array(narrow.split(), float), expected, rtol=1e-3)
