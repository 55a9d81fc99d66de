"""Renews `compute/forecasts.json`, from the kernels that sample jobs are seen to call."""

import json
import tempfile
from concurrent.futures import ProcessPoolExecutor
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


def _calls(job, seed):
    seen, compile = [], compiling.Kernel.compile

    def noting(kernel, signature):
        entry = [forecasts.name_of(kernel.py_func), [*map(forecasts.encoded, signature)]]
        if entry not in seen and not compiling.global_compiler_lock.is_locked():
            seen.append(entry)
        return compile(kernel, signature)

    compiling.Kernel.compile = noting
    SAMPLES[job](seed)
    return seen


def calls(jobs, seed):
    """What each job's sample calls, in a new process."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        return dict(zip(jobs, pool.map(_calls, jobs, [seed] * len(jobs)), strict=True))


if __name__ == "__main__":
    blocks = [
        f'"{job}": [\n' + ",\n".join(json.dumps(entry) for entry in entries) + "\n]"
        for job, entries in calls(SAMPLES, 0).items()
    ]
    forecasts.FILE.write_text("{\n" + ",\n".join(blocks) + "\n}\n")
