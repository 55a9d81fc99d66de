import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import oracle
import pytest

import metaballs as mb
from metaballs.compute.threads import spread
from metaballs.progress import listening

VALUE = "import metaballs as mb; print(mb.ball((0, 0)).sample(3, ((0, 0), (2, 2)))[1, 0])"


def python(script, **environment):
    words, environment = [sys.executable, "-c", script], os.environ | environment
    return subprocess.check_output(words, env=environment, text=True, timeout=200)


def volume(seed):
    return mb.mesh(oracle.random_field(seed, 300, side=20), 0.2).volume


def test_calls_from_many_threads_at_once():
    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(volume, range(12))) == [volume(seed) for seed in range(12)]


@pytest.mark.filterwarnings("ignore:This process:DeprecationWarning")
def test_calls_after_a_fork():
    expected = volume(0)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(volume, [0]).get(60) == expected


def test_an_error_in_any_thread_reaches_the_caller():
    with pytest.raises(ZeroDivisionError):
        spread(lambda start, stop: 1 / (start - 50), 100, 1)


def test_long_work_reports_its_progress(threads):
    threads(1)
    reports = []
    with listening(lambda *report: reports.append(report)):
        volume(0)
    assert {label for label, done, total in reports if done == total} >= {"Building the mesh"}


def test_the_cache_is_used_and_survives_damage(tmp_path):
    assert float(python(VALUE, METABALLS_CACHE=str(tmp_path))) == pytest.approx(1)
    written = {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*")}
    python(VALUE, METABALLS_CACHE=str(tmp_path))
    assert written
    assert written == {path: path.stat().st_mtime_ns for path in tmp_path.glob("*/*")}
    for path in written:
        path.write_bytes(path.read_bytes()[:100])
    assert float(python(VALUE, METABALLS_CACHE=str(tmp_path))) == pytest.approx(1)


def test_a_cache_that_cannot_be_written_costs_only_time():
    assert float(python(VALUE, METABALLS_CACHE=os.devnull)) == pytest.approx(1)


def test_a_processor_without_wide_vectors_gives_the_same_results():
    script = """if True:
        import metaballs as mb
        field = mb.Field([(0, 0, 0), (2, 1, 0)], falloff="inverse")
        picture = mb.render(field.replace(centers=field.centers[:, :2]), 99, style="palette")
        print(mb.mesh(field).volume, picture.pixels.mean())"""
    plain = python(script, NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")
    assert np.allclose(
        *(np.array(text.split(), float) for text in (plain, python(script))), rtol=1e-3
    )
