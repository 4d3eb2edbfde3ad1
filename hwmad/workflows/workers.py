"""Share jobs among this machine's cores, or the workers of a Dask cluster."""

from collections.abc import Callable, Generator, Sequence
from typing import TypeVar

import joblib

from hwmad.errors import HwmadError
from hwmad.extras import require

_CONNECT_SECONDS = 10
_WORKER_SECONDS = 60

Shared = TypeVar("Shared")
WorkItem = TypeVar("WorkItem")
WorkResult = TypeVar("WorkResult")


def run_jobs(
    work: Callable[[Shared, WorkItem], WorkResult],
    shared: Shared,
    pending: Sequence[WorkItem],
    *,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> Generator[WorkResult, None, None]:
    """`work(shared, job)` for each pending job, in the order in which they finish."""
    if jobs is not None and (jobs < 1 or scheduler is not None):
        raise HwmadError(
            "--jobs takes a number of processes from 1 up, and does not go with --scheduler"
        )
    if not pending:
        return
    if scheduler is None:
        parallel = joblib.Parallel(
            min(jobs or joblib.cpu_count(), len(pending)), return_as="generator_unordered"
        )
        yield from parallel(joblib.delayed(work)(shared, job) for job in pending)
    else:
        yield from _on_cluster(work, shared, pending, scheduler)


def _on_cluster(
    work: Callable[[Shared, WorkItem], WorkResult],
    shared: Shared,
    pending: Sequence[WorkItem],
    address: str,
) -> Generator[WorkResult, None, None]:
    require("distributed", extra="dask")
    import distributed

    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise HwmadError(
            f"no Dask scheduler answers at {address!r}: check the address, and that it runs"
        ) from error
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            # As a task, and not scattered, the data can be made again when the worker that held it dies.
            held = client.submit(lambda: shared, pure=False)
            futures = [client.submit(work, held, job, pure=False) for job in pending]
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
                future.release()
        except (
            OSError,
            ImportError,
            distributed.KilledWorker,
            distributed.CancelledError,
        ) as error:
            raise HwmadError(
                f"the cluster at {address} did not finish: {str(error).splitlines()[0]}. It needs workers with this "
                "version of hwmad, and enough memory. Run the same command again to resume"
            ) from error
