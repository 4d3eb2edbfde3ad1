"""What every benchmark needs: its arguments, a stopwatch, and Markdown tables."""

import argparse
import os
import time
from contextlib import contextmanager
from dataclasses import dataclass


@dataclass
class Elapsed:
    """Seconds on the clock, and of the processor. The second counts finished child processes."""

    wall: float = 0.0
    cpu: float = 0.0


@contextmanager
def stopwatch():
    """Yield an `Elapsed`, which is filled in when the block ends."""
    elapsed = Elapsed()
    wall = time.perf_counter()
    cpu = _cpu_seconds()
    yield elapsed
    elapsed.wall = time.perf_counter() - wall
    elapsed.cpu = _cpu_seconds() - cpu


def _cpu_seconds():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def argument_parser(description):
    return argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawTextHelpFormatter
    )


def data_files(folder, name):
    """The training and test files of the data set `name`, as prepare.py left them in `folder`."""
    if name == "mnist":
        return folder / "data/mnist.npz", folder / "data/mnist.npz"
    return folder / "data" / name / "train.csv", folder / "data" / name / "test.csv"


def shape_of(model):
    return "-".join(map(str, model.hardware.shape))


def print_row(*cells):
    texts = [f"{cell:,}" if isinstance(cell, int) else str(cell) for cell in cells]
    print(f"| {' | '.join(texts)} |", flush=True)


def print_header(*titles):
    print()
    print_row(*titles)
    print("|---" + "|--:" * (len(titles) - 1) + "|")
