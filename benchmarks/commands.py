"""Time each command, and its Python call, on a small input and on one ten times larger.

    python benchmarks/commands.py [COMMAND ...]

The inputs are generated. Times are CPU seconds, with those of child processes. A command's time
includes its start-up. A call is timed in this process, after a call on other inputs has loaded
what it needs.
"""

import os
import subprocess
import sys
import tempfile
from contextlib import chdir

import numpy as np
from common import print_header, print_row, stopwatch

import hwmad

# For each command: what grows, its small size, the command line, and the same as a call.
CASES = {
    "predict": (
        "rows",
        20_000,
        "bits.json bits.csv",
        lambda size: hwmad.predict("bits.json", "bits.csv"),
    ),
    "encode": (
        "rows",
        20_000,
        "bits.json bits.csv",
        lambda size: hwmad.encode("bits.json", "bits.csv"),
    ),
    "import": (
        "weights",
        100_000,
        "net.npz -o m.json",
        lambda size: hwmad.import_model("net.npz", "m.json"),
    ),
    "train": ("rows", 500, "rows.csv -o m.json", lambda size: hwmad.train("rows.csv", "m.json")),
    "quantize": (
        "rows",
        500,
        "real.json rows.csv -o m.json",
        lambda size: hwmad.quantize("real.json", "rows.csv"),
    ),
    "check": (
        "rows",
        20_000,
        "both.json rows.csv",
        lambda size: hwmad.check("both.json", "rows.csv"),
    ),
    "emit": ("weights", 1_000, "net.json -o out", lambda size: hwmad.emit("net.json", "out")),
    "cosim": (
        "weights",
        500,
        "net.json --rtl rtl",
        lambda size: hwmad.cosim("net.json", rtl="rtl"),
    ),
    "prove": (
        "weights",
        500,
        "net.json --rtl rtl",
        lambda size: hwmad.prove("net.json", rtl="rtl"),
    ),
    "weights": (
        "weights",
        1_000,
        "net.json --rtl folded",
        lambda size: hwmad.weights("net.json", rtl="folded"),
    ),
    "build": (
        "weights",
        100,
        "net.json --board icebreaker -o out",
        lambda size: hwmad.build("net.json", "out", board="icebreaker"),
    ),
    "run": (
        "rows",
        50,
        "bits.json bits.csv --port sim",
        lambda size: hwmad.run("bits.json", "bits.csv", port="sim"),
    ),
    "report": (
        "rows",
        2_000,
        "both.json rows.csv",
        lambda size: hwmad.report("both.json", "rows.csv"),
    ),
    "sweep": (
        "runs",
        1,
        "few.csv --cells 100 --effort 0.1 --seeds {size} --jobs 1",
        lambda size: hwmad.sweep("few.csv", cells=[100], effort=0.1, seeds=size, jobs=1),
    ),
    "study": (
        "seeds",
        5,
        "--task xor --seeds {size} --jobs 1",
        lambda size: hwmad.study(output="out", tasks=["xor"], seeds=size, jobs=1),
    ),
}


def save_table(name, x, y, form):
    header = ",".join([*(f"x{index}" for index in range(x.shape[1])), "label"])
    np.savetxt(
        name, np.column_stack([x, y]), [form] * x.shape[1] + ["%d"], ",", header=header, comments=""
    )


def save_rows(name, count, random):
    x = random.normal(size=(count, 16))
    save_table(name, x, (x @ np.random.default_rng(0).normal(size=(16, 4))).argmax(axis=1), "%.3f")


def save_network(name, weights, random):
    """Units of about 16 ternary weights on 32 inputs, and 4 more each in the readout."""
    units = weights // 20
    hidden = random.choice([-1, 0, 0, 1], (units, 32))
    readout = random.choice([-1, 1], (4, units))
    np.savez(
        f"{name}.npz",
        w0=hidden,
        b0=random.integers(-2, 3, units),
        w1=readout,
        b1=[0] * 4,
        readout="argmax",
    )
    hwmad.import_model(f"{name}.npz", f"{name}.json")


def prepare(line, size, random):
    """Write the files that the command line names."""
    if "net." in line:
        save_network("net", size, random)
    if "--rtl" in line:
        hwmad.emit("net.json", line.split()[-1], fold=64 if "folded" in line else None)
    if "bits." in line:
        save_network("bits", 500, random)
        save_table("bits.csv", random.integers(0, 2, (size, 32)), random.integers(0, 4, size), "%d")
    save_rows("few.csv", 200, random)
    if "rows.csv" in line:
        save_rows("rows.csv", size, random)
    if "real.json" in line or "both.json" in line:
        hwmad.train("few.csv", "real.json", rule="lms", real=True)
        hwmad.quantize("real.json", "few.csv", "both.json", weight_bits=5)


def measure(name, size, seed, *, command):
    """Seconds, and for a command its peak megabytes. New seeds keep caches from answering."""
    _, _, line, call = CASES[name]
    with tempfile.TemporaryDirectory() as folder, chdir(folder):
        prepare(line, size, np.random.default_rng(seed))
        if command:
            return measure_command(name, *line.format(size=size).split())
        with stopwatch() as elapsed:
            call(size)
        return elapsed.cpu, None


# A small process starts the command, because a child's peak memory begins at its parent's.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
sys.exit(status > 1)
"""


def measure_command(*arguments):
    command = [sys.executable, "-c", LAUNCHER, sys.executable, "-m", "hwmad", *arguments]
    return tuple(map(float, subprocess.check_output(command).split()))


def main():
    help_seconds = min(measure_command("--help")[0] for _ in range(5))
    predict_seconds = min(measure("predict", 100, 0, command=True)[0] for _ in range(3))
    print(f"`hwmad --help`: {help_seconds:.2f} s")
    print(f"`hwmad predict`, 100 rows: {predict_seconds:.2f} s")

    print_header("command", "small input", "command, s", "×10", "call, s", "×10", "MB at ×10")
    for name in sys.argv[1:] or CASES:
        what, size, *_ = CASES[name]
        measure(name, size, 0, command=False)
        small, _ = measure(name, size, 1, command=True)
        large, memory = measure(name, 10 * size, 1, command=True)
        call, _ = measure(name, size, 2, command=False)
        large_call, _ = measure(name, 10 * size, 2, command=False)
        times = [f"{seconds:.2f}" for seconds in (small, large, call, large_call)]
        print_row(f"`{name}`", f"{size:,} {what}", *times, round(memory))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as cache:
        os.environ["HWMAD_CACHE"] = cache
        main()
