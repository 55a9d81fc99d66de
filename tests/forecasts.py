"""Renews `compute/forecasts.json`, from the kernels that sample jobs are seen to call."""

import json
import os
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np

import metaballs as mb
from benchmarks.inputs import scan
from metaballs.compute import compiling, forecasts


def balls(count, dim, seed):
    random = np.random.default_rng(seed)
    centers = random.uniform(0, 2 * count ** (1 / dim), (count, dim))
    return mb.Field(centers, random.uniform(0.7, 1.1, count), colors=random.random((count, 3)))


def atoms(seed):
    return mb.Particles(1.3 * balls(200, 3, seed).centers, radii=np.full(200, 1.7))


def finish(solid):
    """As the command does."""
    with tempfile.TemporaryDirectory() as folder:
        solid.save(Path(folder, "sample.ply"))
    return solid.volume


SAMPLES = {
    "grid": lambda seed: finish(mb.mesh(balls(20, 3, seed), cell=0.2)),
    "octree": lambda seed: finish(
        mb.mesh(balls(8, 3, seed), None, ((None, None, 1), None), tolerance=0.01)
    ),
    "draft": lambda seed: finish(mb.mesh(balls(300, 3, seed))),
    "outline": lambda seed: mb.outline(balls(20, 2, seed)),
    "flat": lambda seed: mb.render(balls(20, 2, seed), 256, style="glossy"),
    "rays": lambda seed: mb.render(balls(20, 3, seed), 64),
    "molecule": lambda seed: finish(mb.mesh(mb.molecule(atoms(seed)))),
    "scan": lambda seed: finish(mb.mesh(mb.scan(scan(2000 + seed)))),
}


def _calls(job, seed, cold):
    seen, compile = [], compiling.Kernel.compile

    def noting(kernel, signature):
        entry = [forecasts.name_of(kernel.py_func), [*map(forecasts.encoded, signature)]]
        nested, start = compiling.global_compiler_lock.is_locked(), time.process_time()
        compiled = compile(kernel, signature)
        if not nested and entry not in [each[:2] for each in seen]:
            seen.append([*entry, round(time.process_time() - start, 1)])
        return compiled

    compiling.Kernel.compile = noting
    mb.set_threads(1)
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update({"METABALLS_CACHE": folder} if cold else {})
        SAMPLES[job](seed)
    return seen


def calls(jobs, seed, cold=False):
    """What each job's sample calls in a new process, and the seconds that each took to compile."""
    with ProcessPoolExecutor(None if cold else 1, max_tasks_per_child=1) as pool:
        return dict(zip(jobs, pool.map(partial(_calls, seed=seed, cold=cold), jobs), strict=True))


if __name__ == "__main__":
    blocks = [
        f'"{job}": [\n' + ",\n".join(json.dumps(entry) for entry in entries) + "\n]"
        for job, entries in calls(SAMPLES, 0, cold=True).items()
    ]
    forecasts.FILE.write_text("{\n" + ",\n".join(blocks) + "\n}\n")
