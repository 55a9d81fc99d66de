"""`metaballs warm-up`."""

import time
from typing import Annotated

from cyclopts import Parameter

import metaballs as mb
from metaballs.messages import counted
from metaballs.progress import report


def warm_up(
    *jobs: str,
    styles: Annotated[list[str] | None, Parameter(name="--style")] = None,
    falloffs: Annotated[list[str] | None, Parameter(name="--falloff")] = None,
) -> None:
    """Compile ahead of need, on all cores, so that no later run waits for it.

    Args:
        jobs: 2d, 3d, outline, mesh, fluid, molecule or scan. Left out, all of them.
        styles: A style, which may be given several times. Left out, all.
        falloffs: A falloff, which may be given several times. Left out, smooth.
    """
    from concurrent.futures import ProcessPoolExecutor, as_completed
    from multiprocessing import get_context

    from metaballs.compute.cache import require_writable
    from metaballs.compute.threads import thread_count
    from metaballs.warming import checked, falloffs_for

    start, folder = time.monotonic(), require_writable()
    names, looks, curves = checked(jobs, styles, falloffs or "smooth")
    work = [(job, curve) for job in names for curve in falloffs_for(job, curves)]
    # Numba compiles one function at a time in each process.
    workers = min(thread_count(), len(work))
    share = (thread_count() // workers,)
    with ProcessPoolExecutor(workers, get_context("spawn"), mb.set_threads, share) as pool:
        runs = [pool.submit(mb.warm_up, job, styles=looks, falloffs=curve) for job, curve in work]
        for done, run in enumerate(as_completed(runs), 1):
            run.result()
            report("Compiling", done, len(runs))
    print(f"{folder}: {counted(len(work), 'job')} ready, in {time.monotonic() - start:.0f} s")
