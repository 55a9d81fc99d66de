"""Who does a sequence's jobs: this process, or the workers of a Dask cluster.

A job may be begun more than once, since a worker can die at any point in it.
"""

import threading
from collections.abc import Callable, Generator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor, as_completed
from typing import Any
from urllib.parse import urlsplit

from metaballs.extras import require
from metaballs.progress import listening, report

type Outcomes[Result] = Generator[tuple[int, Result | BaseException]]
"""Each job's place in the list, with what it returned or raised, as it ends."""

_AT_ONCE = 2
"""Meshing takes every core, and a second job keeps them busy while the first reads or writes."""
_CONNECT_SECONDS = 10


def work_here[Result](jobs: Sequence[Callable[[], Result]]) -> Outcomes[Result]:
    stopped = threading.Event()

    def give_up_if_stopped(*_: object) -> None:
        if stopped.is_set():
            raise CancelledError

    def attempt(job: Callable[[], Result]) -> Result | BaseException:
        try:
            with listening(give_up_if_stopped):
                return job()
        except Exception as error:
            return error.with_traceback(None)  # Its frames would hold on to the arrays.

    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        places = {pool.submit(attempt, job): place for place, job in enumerate(jobs)}
        for future in as_completed(places):
            yield places[future], future.result()
    finally:
        stopped.set()
        pool.shutdown(cancel_futures=True)


def work_on_cluster[Result](jobs: Sequence[Callable[[], Result]], address: str) -> Outcomes[Result]:
    """One job on each machine goes first, so that its other workers find the kernels compiled."""
    dask = require("distributed", "cluster", "running on a cluster")

    def outcomes(futures: dict[Any, int]) -> Outcomes[Result]:
        for future in dask.as_completed([*futures], loop=client.loop):
            if future.cancelled():
                raise ConnectionError(
                    f"lost the Dask scheduler at {address}; run this again to go on from here"
                )
            place, outcome = futures.pop(future), future.exception() or future.result()
            future.release()  # Or Dask would make the frame again if its worker died.
            yield place, outcome

    def submit(place: int, **where: Any) -> Any:
        return client.submit(jobs[place], pure=False, priority=-place, **where)

    try:
        client = dask.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise ConnectionError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        if not client.nthreads():
            report("Waiting for a worker", 0, None)
            client.wait_for_workers(1)
        hosts = list({urlsplit(worker).hostname for worker in client.nthreads()})[: len(jobs)]
        yield from outcomes(
            {submit(n, workers=[host], allow_other_workers=True): n for n, host in enumerate(hosts)}
        )
        yield from outcomes({submit(n): n for n in range(len(hosts), len(jobs))})
