"""Logic cells on identical weights: hwmad beside plain `+`, alkaid and alkaid with shared subexpressions.

    python benchmarks/cells.py FOLDER_OF_NPZ [--counter SCRIPT]

Each design is checked in Icarus, then counted. Every peer is counted with ABC's short script. The best one is counted
again with the default script, and keeps the lower count. Results are cached by the design's hash.
"""

import argparse
import os
import re
import runpy
import tempfile
from functools import partial
from itertools import chain
from pathlib import Path
from statistics import geometric_mean

import peers
from designs import check, networks

from hwmad import cache
from hwmad.circuit.estimate import estimate
from hwmad.circuit.options import CoreOptions
from hwmad.export.design import make_design
from hwmad.files import digest, write_file
from hwmad.fpga.synthesis import measure

PEERS = {
    "plain +": peers.plain,
    "alkaid": peers.alkaid,
    "alkaid CSE": partial(peers.alkaid, cse=True),
}


def cached(compute, *key):
    return cache.cached("benchmarks", digest(*map(str, key)), compute)


def count(verilog, top, family, counter, quick):
    """Cells, and the tools' processor seconds."""

    def run():
        before = sum(os.times()[2:4])
        if counter is None:
            cells = measure(verilog, top, family, place=False, quick=quick).cells
        else:
            with tempfile.TemporaryDirectory() as folder:
                (path := Path(folder, "design.v")).write_text(verilog)
                cells = runpy.run_path(counter)["count"](
                    [path], top, family, timeout=3600, quick=quick
                )["cells"]
        return cells, sum(os.times()[2:4]) - before

    return cached(run, verilog, family, counter is None, quick)


def compare(model, family, counter, thorough):
    def counted(verilog, top, cell_family="generic", quick=False):
        cached(lambda: check(verilog, top, model, cell_family), verilog)
        return count(verilog, top, family, counter, quick)

    def own(target, quick=False):
        verilog = make_design(model, CoreOptions(name="core", family=target, stages=0)).verilog
        return counted(verilog, "core", target, quick)

    texts = {name: write(model.hardware) for name, write in PEERS.items()}
    cells = {name: counted(text, "peer", quick=True)[0] for name, text in texts.items()}
    best = min(cells, key=cells.get)
    again, peer_seconds = counted(texts[best], "peer", quick=not thorough)
    cells[best] = min(cells[best], again)
    mapped, seconds = own(family)
    return cells, own("generic", quick=True)[0], mapped, seconds, peer_seconds


def table(models, family, arguments):
    own = "hwmad `generic` | hwmad | estimate | best peer / hwmad | seconds: best peer, hwmad"
    yield f"| {family} | {' | '.join(PEERS)} | {own} |"
    yield "|---" + "|--:" * 8 + "|"
    ratios, times = [], []
    for name, model in models.items():
        short = not {family, f"{family}/{name}"}.isdisjoint(arguments.short)
        cells, generic, mapped, seconds, peer_seconds = compare(
            model, family, arguments.counter, not short
        )
        best = min(cells.values())
        ratios.append((best / generic, best / mapped))
        times += [] if short else [peer_seconds / seconds]
        sizes = (*cells.values(), generic, mapped, estimate(model, family).cells)
        figures = " | ".join(f"{value:,}" for value in sizes)
        timing = "†" if short else f"{peer_seconds:.0f}, {seconds:.1f}"
        yield f"| {name} | {figures} | {best / mapped:.2f} | {timing} |"
    generic, mapped = map(geometric_mean, zip(*ratios, strict=True))
    time = f"{geometric_mean(times):.1f}" if times else ""
    yield f"| best peer / this, geometric mean | | | | {generic:.2f} | | | **{mapped:.2f}** | {time} |"


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--counter", help="a script whose count(files, top, family) counts, in place of hwmad's own"
    )
    parser.add_argument("--families", nargs="+", default=["xc7", "ice40", "ecp5"])
    parser.add_argument(
        "--short", nargs="+", default=[], metavar="FAMILY[/NAME]", help="skip the second count here"
    )
    parser.add_argument("--write", type=Path, help="the page whose tables to replace")
    arguments = parser.parse_args()
    models, lines = networks(arguments.folder), []
    for family in arguments.families:
        for line in chain([""], table(models, family, arguments)):
            print(line, flush=True)
            lines.append(line)
    if arguments.write:
        page = arguments.write.read_text()
        write_file(
            arguments.write,
            re.sub(
                r"(?s)(?<=<!-- cells -->\n).*(?=<!-- /cells -->)", "\n".join(lines) + "\n\n", page
            ),
        )


if __name__ == "__main__":
    main()
