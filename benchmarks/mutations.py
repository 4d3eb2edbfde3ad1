"""Put random faults into emitted Verilog, and count what `prove` and `cosim` say of each mutant.

    python benchmarks/mutations.py FOLDER [--each 25]

Icarus judges every verdict. It must fail a refuted core on the input that `prove` gave. It must
pass a proved one on every input if there are at most 4,096. Otherwise it must pass it on 64 of
co-simulation's rows, and on the input that the fault was aimed at.
"""

import itertools
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
from common import argument_parser, print_header, print_row

import hwmad
from hwmad.export.companions import companion_files
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.model.output import output_words
from hwmad.verify.cosim.corners import corner_rows

# The faults are those of the tests, which are in the checkout but not installed.
sys.path.append(str(Path(__file__).resolve().parent.parent))

from tests import faults

DESIGNS = (
    ("pendigits_fanin6", {"family": "generic", "stages": 3}),
    ("pendigits_4bit", {"family": "xc7", "stages": 0}),
    ("satimage_ternary", {"family": "ice40", "stages": 4}),
    ("tfc_readout", {"family": "ecp5", "stages": 2, "bus_width": 16}),
    ("mnist_ternary", {"family": "generic", "stages": 0}),
    ("pendigits_fanin6", {"family": "xc7", "stages": 5, "scores": True}),
    ("small", {"family": "ice40", "stages": 0}),
    ("small", {"family": "generic", "stages": 3, "bus_width": 8}),
    ("pendigits_4bit", {"style": "plain", "stages": 3}),
    ("small", {"style": "plain", "stages": 0}),
)
COSIM_FAILS = "cosim fails"
ICARUS_DISAGREES = "Icarus disagrees"
COLUMNS = ("refuted", "proved", "unknown", COSIM_FAILS, ICARUS_DISAGREES)
MOST_EXHAUSTIVE_BITS = 12


class Mutant(NamedTuple):
    """The faulty text `verilog`, the `kind` of its fault, and any inputs that it is `aimed_at`."""

    kind: str
    verilog: str
    aimed_at: list[int]


def load(folder, name):
    """The network `name` from `folder`, or a random one of 12 inputs if the name is "small"."""
    if name != "small":
        return hwmad.import_model(folder / "nets" / f"{name}.npz").model
    rng = np.random.default_rng(0)
    layers = (
        hwmad.Layer(rng.integers(-3, 4, (units, inputs)), rng.integers(-2, 3, units))
        for inputs, units in itertools.pairwise((12, 12, 8, 4))
    )
    return hwmad.Model.of_network(hwmad.Network(tuple(layers), "argmax"))


def mutants(model, manifest, verilog, rng):
    """Endless mutants of a core, with each kind of fault that suits it in turn."""
    kinds = {"constant": faults.change_a_constant, "swapped wires": faults.swap_two_wires}
    if manifest.is_stream or manifest.family == "generic":
        kinds["gate"] = faults.change_a_gate
    if manifest.family != "generic":
        kinds["LUT bit"] = faults.flip_a_lut_bit
    if manifest.is_stream:
        kinds["dropped register"] = faults.drop_a_register

    while True:
        for kind, mutate in kinds.items():
            with suppress(IndexError):  # The text has no place for this kind of fault.
                yield Mutant(kind=kind, verilog=mutate(verilog, rng), aimed_at=[])

        word, other = words_with_different_results(model, rng)
        if manifest.beats == 1:
            misread = faults.misread_one_input(verilog, manifest, word, other)
            yield Mutant(kind="one input misread", verilog=misread, aimed_at=[word])
        if not manifest.is_stream:
            upset = faults.upset_a_wire_once(verilog, manifest, other, rng)
            yield Mutant(kind="wire upset on one input", verilog=upset, aimed_at=[other])


def words_with_different_results(model, rng):
    words = [rng.getrandbits(model.encoding.width) for _ in range(200)]
    results = output_words(model, model.encoding.unpack(words))
    other = next(word for word, result in zip(words, results, strict=True) if result != results[0])
    return words[0], other


def icarus_passes(model, manifest, folder, words):
    """Whether the emitted bench passes the core in `folder` on these input `words`."""
    results = output_words(model, model.encoding.unpack(words), scores=manifest.scores)
    vectors = list(zip(words, results, strict=True))
    for name, text in companion_files(manifest, vectors).items():
        (folder / name).write_text(text)

    libraries = cell_models(manifest.family, folder)
    bench = f"{manifest.name}_tb"
    command = ["iverilog", "-g2012", f"-s{bench}", "-obench"]
    command += [f"-D{macro}" for macro in CELL_MODEL_DEFINES]
    command += [f"-I{path.parent}" for path in libraries]
    command += [f"{bench}.v", manifest.verilog_file, *libraries]
    subprocess.run(command, cwd=folder, check=True)
    simulation = subprocess.run(["vvp", "-n", "bench"], cwd=folder, capture_output=True, text=True)
    return "PASS" in simulation.stdout


def icarus_agrees(model, manifest, folder, proof, aimed_at):
    """Whether Icarus bears out the verdict of `proof`. An unknown one claims nothing."""
    if proof.verdict == "unknown":
        return True
    if proof.verdict == "refuted":
        if not icarus_passes(model, manifest, folder, [proof.word] * 8):
            return True
        # The plain bench neither resets in mid-stream nor cuts a sample short. The cocotb one does.
        return hwmad.cosim(model, rtl=folder, simulator="icarus").mismatch is not None

    if manifest.input_width <= MOST_EXHAUSTIVE_BITS:
        words = list(range(1 << manifest.input_width))
    else:
        words = model.encoding.pack(corner_rows(model)[-64:])
    return icarus_passes(model, manifest, folder, words + aimed_at)


def cosim_fails(model, folder):
    try:
        return not hwmad.cosim(model, rtl=folder, simulator="netlist").passed
    except hwmad.HwmadError:
        return True


def judge(name, model, manifest, mutant, folder, timeout):
    """Print a line about one mutant, and return the columns in which it counts."""
    faults.write_core(folder, manifest, mutant.verilog)
    started = time.monotonic()
    proof = hwmad.prove(model, rtl=folder, timeout=timeout)
    seconds = time.monotonic() - started

    columns = [proof.verdict]
    if cosim_fails(model, folder):
        columns.append(COSIM_FAILS)
    if not icarus_agrees(model, manifest, folder, proof, mutant.aimed_at):
        columns.append(ICARUS_DISAGREES)

    label = f"{name}, {manifest.family}, {mutant.kind}"
    why = proof.unproved[0] if proof.verdict == "unknown" else ""
    print(f"{label}: {', '.join(columns)} ({seconds:.1f} s) {why}", flush=True)
    return columns


def print_table(counts):
    print_header("fault", *COLUMNS)
    for kind, count in counts.items():
        print_row(kind, *(count[column] for column in COLUMNS))


def parse_arguments():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path, help="the folder that holds nets/")
    parser.add_argument("--each", type=int, default=25, help="mutants of each of the ten designs")
    parser.add_argument("--skip", type=int, default=0, help="resume after this many mutants")
    parser.add_argument("--timeout", type=float, default=30, help="seconds for each proof's search")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    counts = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as scratch:
        for index, (name, options) in enumerate(DESIGNS):
            skipped = max(0, arguments.skip - index * arguments.each)
            if skipped >= arguments.each:
                continue
            model = load(arguments.folder, name)
            emitted = hwmad.emit(model, Path(scratch, f"core{index}"), **options)
            manifest = emitted.manifest
            endless = mutants(model, manifest, emitted.verilog.read_text(), random.Random(index))
            for mutant in itertools.islice(endless, skipped, arguments.each):
                folder = Path(scratch, f"mutant{index}")
                columns = judge(name, model, manifest, mutant, folder, arguments.timeout)
                counts[mutant.kind].update(columns)

    counts["all"] = sum(counts.values(), Counter())
    print_table(counts)
    raise SystemExit(1 if counts["all"][ICARUS_DISAGREES] else 0)


if __name__ == "__main__":
    main()
