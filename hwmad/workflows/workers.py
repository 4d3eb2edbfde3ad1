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
    """Yield `work(shared, item)` for each pending item, in the order in which they finish.

    Parameters
    ----------
    work
        The function to call. It, its arguments and its result must survive pickling.
    shared
        The argument that every call gets, such as a data set. A cluster is sent it only once.
    pending
        The other argument of each call.
    jobs
        How many processes of this machine to use. None is one for each core.
    scheduler
        The address of a Dask scheduler, whose workers are then used instead.
    """
    if jobs is not None and (jobs < 1 or scheduler is not None):
        raise HwmadError(
            "--jobs takes a number of processes from 1 up, and does not go with --scheduler"
        )
    if not pending:
        return
    if scheduler is None:
        processes = min(jobs or joblib.cpu_count(), len(pending))
        parallel = joblib.Parallel(processes, return_as="generator_unordered")
        yield from parallel(joblib.delayed(work)(shared, item) for item in pending)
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
            # Scattered data would be lost with the worker that held it. The result of a task can
            # be computed again.
            remote_shared = client.submit(lambda: shared, pure=False)
            futures = [client.submit(work, remote_shared, item, pure=False) for item in pending]
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
                future.release()
        except (
            OSError,
            ImportError,
            distributed.KilledWorker,
            distributed.CancelledError,
        ) as error:
            reason = str(error).splitlines()[0]
            raise HwmadError(
                f"the cluster at {address} did not finish: {reason}. It needs workers with this "
                "version of hwmad, and enough memory. Run the same command again to resume"
            ) from error
