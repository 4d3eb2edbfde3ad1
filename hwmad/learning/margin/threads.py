"""Train networks side by side, one to a thread, and end them early on Ctrl-C.

Each network has its own seed, so the number of threads changes no result.
"""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

from hwmad.learning.margin.run import TrainingRun
from hwmad.progress import Progress

_Result = TypeVar("_Result")


class Threads:
    """Does tasks in the threads of an `executor`, and tells `progress` how far they have come.

    Attributes
    ----------
    stop
        Is set by Ctrl-C. Runs then end early.
    given_up
        Whether a second Ctrl-C, or an error, has ended the work altogether.
    span
        The part of the progress bar that the next tasks fill.
    """

    def __init__(self, executor: ThreadPoolExecutor, progress: Progress) -> None:
        self._executor = executor
        self._progress = progress
        self.stop = Event()
        self.given_up = False
        self.span = (0.0, 0.0)

    def do(
        self, doing: str, runs: Sequence[TrainingRun], tasks: Sequence[Callable[[], _Result]]
    ) -> list[_Result]:
        """Do the `tasks`, and show the progress of their `runs` under the words `doing`."""
        futures = [self._executor.submit(task) for task in tasks]
        start, end = self.span
        pending = set(futures)
        while pending:
            try:
                done = sum(run.done for run in runs) / len(runs)
                self._progress(doing, start + (end - start) * done)
                pending = wait(pending, timeout=0.2).not_done
            except BaseException as error:
                is_first_ctrl_c = isinstance(error, KeyboardInterrupt) and not self.stop.is_set()
                self.stop.set()
                if not is_first_ctrl_c:
                    self.given_up = True
                    raise
                doing = "Keeping the best network so far"
        return [future.result() for future in futures]
