"""Put seeded faults into emitted Verilog, and count what `prove` and `cosim` say.

    python benchmarks/mutations.py FOLDER [--each 25]

Icarus judges every verdict. It must fail a refuted core on the input that `prove` gave. It must
pass a proved one on every input if there are at most 4,096. Otherwise it runs 64 of
co-simulation's rows, and the input that the fault was aimed at.
"""

import itertools
import random
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import faults
import numpy as np
from common import argument_parser, print_header, print_row

import hwmad
from hwmad.export.companions import companion_files
from hwmad.fpga.cell_models import CELL_MODEL_DEFINES, cell_models
from hwmad.model.output import output_words
from hwmad.verify.cosim.corners import corner_rows

DESIGNS = (
    ("pendigits_fanin6", {"family": "generic", "stages": 3}),
    ("pendigits_4bit", {"family": "xc7", "stages": 0}),
    ("satimage_ternary", {"family": "ice40", "stages": 4}),
    ("tfc_readout", {"family": "ecp5", "stages": 2, "bus_width": 16}),
    ("mnist_ternary", {"family": "generic", "stages": 0}),
    ("pendigits_fanin6", {"family": "xc7", "stages": 5, "scores": True}),
    ("small", {"family": "ice40", "stages": 0}),
    ("small", {"family": "generic", "stages": 3, "bus_width": 8}),
)
COLUMNS = ("refuted", "proved", "unknown", "cosim fails", "Icarus disagrees")


def load(folder, name):
    if name != "small":
        return hwmad.import_model(folder / "nets" / f"{name}.npz").model
    numbers = np.random.default_rng(0)
    layers = (
        hwmad.Layer(numbers.integers(-3, 4, (units, inputs)), numbers.integers(-2, 3, units))
        for inputs, units in itertools.pairwise((12, 12, 8, 4))
    )
    return hwmad.Model.of_network(hwmad.Network(tuple(layers), "argmax"))


def mutants(model, manifest, verilog, chance):
    """For ever: a kind of fault, the faulty text, and the inputs at which it was aimed."""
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
                yield kind, mutate(verilog, chance), []
        words = [chance.getrandbits(manifest.input_width) for _ in range(200)]
        results = output_words(model, model.encoding.unpack(words))
        other = next(
            word for word, result in zip(words, results, strict=True) if result != results[0]
        )
        if manifest.beats == 1:
            yield (
                "one input misread",
                faults.misread_one_input(verilog, manifest, words[0], other),
                words[:1],
            )
        if not manifest.is_stream:
            yield (
                "wire upset on one input",
                faults.upset_a_wire_once(verilog, manifest, other, chance),
                [other],
            )


def icarus_passes(model, manifest, folder, words):
    results = output_words(model, model.encoding.unpack(words), scores=manifest.scores)
    for name, text in companion_files(manifest, list(zip(words, results, strict=True))).items():
        (folder / name).write_text(text)
    models, name = cell_models(manifest.family, folder), manifest.name
    options = [
        *(f"-D{macro}" for macro in CELL_MODEL_DEFINES),
        *(f"-I{path.parent}" for path in models),
    ]
    sources = [f"{name}_tb.v", f"{name}.v", *models]
    subprocess.run(
        ["iverilog", "-g2012", f"-s{name}_tb", "-obench", *options, *sources],
        cwd=folder,
        check=True,
    )
    return (
        "PASS"
        in subprocess.run(["vvp", "-n", "bench"], cwd=folder, capture_output=True, text=True).stdout
    )


def icarus_agrees(model, manifest, folder, proof, aimed):
    if proof.verdict == "refuted":
        # The plain bench neither resets in mid-stream nor tears a sample. The cocotb one does.
        if not icarus_passes(model, manifest, folder, [proof.word] * 8):
            return True
        return hwmad.cosim(model, rtl=folder, simulator="icarus").mismatch is not None
    width = manifest.input_width
    words = (
        list(range(1 << width)) if width <= 12 else model.encoding.pack(corner_rows(model)[-64:])
    )
    return proof.verdict == "unknown" or icarus_passes(model, manifest, folder, words + aimed)


def cosim_fails(model, folder):
    try:
        return not hwmad.cosim(model, rtl=folder, simulator="netlist").passed
    except hwmad.HwmadError:
        return True


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path, help="holds nets/")
    parser.add_argument("--each", type=int, default=25, help="mutants of each of the eight designs")
    parser.add_argument("--timeout", type=float, default=30)
    arguments = parser.parse_args()
    counts = defaultdict(Counter)
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        for seed, (net, options) in enumerate(DESIGNS):
            model = load(arguments.folder, net)
            emitted = hwmad.emit(model, scratch / f"core{seed}", **options)
            manifest, source = emitted.manifest, emitted.verilog.read_text()
            made = mutants(model, manifest, source, random.Random(seed))
            for kind, verilog, aimed in itertools.islice(made, arguments.each):
                folder = faults.write_core(scratch / "mutant", manifest, verilog)
                started = time.monotonic()
                proof = hwmad.prove(model, rtl=folder, timeout=arguments.timeout)
                seconds = time.monotonic() - started
                flags = (
                    cosim_fails(model, folder),
                    not icarus_agrees(model, manifest, folder, proof, aimed),
                )
                marks = [proof.verdict, *itertools.compress(COLUMNS[3:], flags)]
                counts[kind].update(marks)
                why = proof.unproved[0] if proof.verdict == "unknown" else ""
                print_row(net, manifest.family, kind, ", ".join(marks), f"{seconds:.1f} s", why)
    counts["all"] = sum(counts.values(), Counter())
    print_header("fault", *COLUMNS)
    for kind, count in counts.items():
        print_row(kind, *(count[column] for column in COLUMNS))
    raise SystemExit(bool(counts["all"]["Icarus disagrees"]))


if __name__ == "__main__":
    main()
