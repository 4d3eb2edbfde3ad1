"""Logic cells on identical weights: hwmad beside plain `+`, and alkaid with and without CSE.

    python benchmarks/cells.py FOLDER [--families F ...] [--counter SCRIPT]
    python benchmarks/cells.py MODEL.json [--families F ...] [--counter SCRIPT]

The networks are those in FOLDER/nets, and four generated ones. Of a model file, the network is
taken without its encoder. Each design is checked in Icarus, and then counted. Every peer is counted
with ABC's short script. The best one is counted again with the default script, and keeps the lower
count. Results are cached by the design's hash.
"""

import runpy
import tempfile
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import geometric_mean

import peers
from common import argument_parser, print_header, print_row, stopwatch
from designs import check, networks

from hwmad import Model, cache, load_model
from hwmad.circuit.estimate import estimate
from hwmad.circuit.options import CoreOptions
from hwmad.export.design import make_design
from hwmad.files import digest
from hwmad.fpga.synthesis import measure

PEERS = {
    "plain +": peers.plain,
    "alkaid": peers.alkaid,
    "alkaid CSE": partial(peers.alkaid, cse=True),
}
COUNTER_HELP = "a script whose count(files, top, family) counts, in place of hwmad's own count"


@dataclass(frozen=True)
class Comparison:
    """The cells of one network by each generator, and the tools' processor seconds."""

    peers: dict[str, int]
    generic: int
    mapped: int
    seconds: float
    peer_seconds: float


def cached(compute, *key):
    return cache.cached("benchmarks", digest(*map(str, key)), compute)


def count(verilog, top, family, counter, quick):
    """Cells, and the tools' processor seconds."""

    def by_script():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "design.v")
            path.write_text(verilog)
            count_files = runpy.run_path(counter)["count"]
            return count_files([path], top, family, timeout=3600, quick=quick)["cells"]

    def by_hwmad():
        return measure(verilog, top, family, place=False, quick=quick).cells

    def run():
        with stopwatch() as elapsed:
            cells = by_script() if counter else by_hwmad()
        return cells, elapsed.cpu

    return cached(run, verilog, family, counter is None, quick)


def compare(model, family, counter, short):
    def check_and_count(verilog, top, primitives="generic", quick=False):
        cached(lambda: check(verilog, top, model, primitives), verilog)
        return count(verilog, top, family, counter, quick)

    def count_own(target, quick=False):
        verilog = make_design(model, CoreOptions(name="core", family=target, stages=0)).verilog
        return check_and_count(verilog, "core", target, quick)

    texts = {name: write(model.hardware) for name, write in PEERS.items()}
    cells = {name: check_and_count(text, "peer", quick=True)[0] for name, text in texts.items()}
    best = min(cells, key=cells.get)
    again, peer_seconds = check_and_count(texts[best], "peer", quick=short)
    cells[best] = min(cells[best], again)

    generic, _ = count_own("generic", quick=True)
    mapped, seconds = count_own(family)
    return Comparison(
        peers=cells, generic=generic, mapped=mapped, seconds=seconds, peer_seconds=peer_seconds
    )


def print_table(models, family, arguments):
    own = ("hwmad `generic`", "hwmad", "estimate")
    print_header(family, *PEERS, *own, "best peer / hwmad", "seconds: best peer, hwmad")
    generic_ratios, ratios, time_ratios = [], [], []
    for name, model in models.items():
        short = family in arguments.short or f"{family}/{name}" in arguments.short
        result = compare(model, family, arguments.counter, short)
        best = min(result.peers.values())
        generic_ratios.append(best / result.generic)
        ratios.append(best / result.mapped)
        timing = "†"
        if not short:
            time_ratios.append(result.peer_seconds / result.seconds)
            timing = f"{result.peer_seconds:.0f}, {result.seconds:.1f}"
        sizes = (result.generic, result.mapped, estimate(model, family).cells)
        print_row(name, *result.peers.values(), *sizes, f"{ratios[-1]:.2f}", timing)

    print(f"\nBest peer over hwmad, geometric mean: {geometric_mean(ratios):.2f}")
    print(f"Over hwmad's generic core: {geometric_mean(generic_ratios):.2f}")
    if time_ratios:
        print(f"In the tools' time: {geometric_mean(time_ratios):.1f}")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("source", type=Path)
    parser.add_argument("--counter", help=COUNTER_HELP)
    parser.add_argument("--families", nargs="+", default=["xc7", "ice40", "ecp5"])
    parser.add_argument(
        "--short", nargs="+", default=[], metavar="FAMILY[/NAME]", help="skip the second count here"
    )
    arguments = parser.parse_args()
    source = arguments.source
    if source.is_file():
        models = {source.stem: Model.of_network(load_model(source).hardware)}
    else:
        models = networks(source / "nets")
    for family in arguments.families:
        print_table(models, family, arguments)


if __name__ == "__main__":
    main()
