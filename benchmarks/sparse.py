"""Time each command on generated networks of table units, with 2,000 random rows.

python benchmarks/sparse.py
"""

import tempfile
from dataclasses import replace
from pathlib import Path

from common import print_header, print_row, stopwatch

import hwmad
from hwmad.model.onnx.export import onnx_bytes
from hwmad.verify.cosim.corners import corner_rows
from tests.sparse_networks import random_rows, table_model, with_real_weights

SHAPES = [(784, 5_000, 900, 10), (2_000, 60_000, 10_000, 26)]
ROWS = 2_000


def cpu_seconds(shape, folder):
    """The time of each job on a network of this `shape`, by the job's name."""
    model = table_model(*shape)
    real = with_real_weights(model, 0.2)
    data = random_rows(model, ROWS)
    path = folder / "model.json"
    jobs = {
        "save": lambda: hwmad.save_model(model, path),
        "load": lambda: hwmad.load_model(path),
        "model id": lambda: hwmad.model_id(model),
        "predict": lambda: hwmad.predict(model, data[0]),
        "check, against real weights": lambda: hwmad.check(real, data),
        "check --exact, for 5 s": lambda: hwmad.check(real, data, exact=True, time_limit=5),
        "quantize": lambda: hwmad.quantize(replace(real, integer=None), data),
        "ONNX export": lambda: onnx_bytes(model, "core"),
        "corner rows": lambda: corner_rows(model),
        "report": lambda: hwmad.report(model, data, folder / "report.html"),
    }
    times = {}
    for name, job in jobs.items():
        with stopwatch() as elapsed:
            job()
        times[name] = elapsed.cpu
    return times


def main():
    with tempfile.TemporaryDirectory() as folder:
        columns = [cpu_seconds(shape, Path(folder, str(shape[0]))) for shape in SHAPES]
    print_header("CPU seconds", *("-".join(map(str, shape)) for shape in SHAPES))
    for name in columns[0]:
        print_row(name, *(f"{times[name]:.2f}" for times in columns))


if __name__ == "__main__":
    main()
