"""Put random faults into scanning cores, and count what `prove` says of each mutant.

    python benchmarks/scan_mutations.py [--each 3]

Icarus judges every verdict, as in the tests. It must show a refuted core's wrong value on the
stream that `prove` gave, and a proved core must keep the contract on 100 windows of random traffic.
A verdict that it does not bear out ends the run.
"""

import random
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

from common import argument_parser, print_header, print_row

# The faults are those of the tests, which are in the checkout but not installed.
sys.path.append(str(Path(__file__).resolve().parent.parent))

from tests.scan_faults import FAULTS
from tests.workflows.test_prove_scanning import SMALL_DESIGNS, check_verdict, design_of

VERDICTS = ("refuted", "proved", "unknown")


def main():
    parser = argument_parser(__doc__)
    parser.add_argument("--each", type=int, default=3, help="mutants of each kind and design")
    arguments = parser.parse_args()

    counts = defaultdict(Counter)
    rng = random.Random(0)
    with tempfile.TemporaryDirectory() as scratch:
        for name in SMALL_DESIGNS * arguments.each:
            model, design = design_of(name)
            for kind, fault in FAULTS.items():
                mutant = None
                with suppress(IndexError):  # The text has no place for this kind of fault.
                    mutant = fault(design.verilog, rng)
                if mutant:
                    verdict = check_verdict(Path(scratch), model, design, mutant).verdict
                    print(f"{name}, {kind}: {verdict}", flush=True)
                    counts[kind][verdict] += 1

    counts["all"] = sum(counts.values(), Counter())
    print_header("fault", *VERDICTS)
    for kind, count in counts.items():
        print_row(kind, *(count[verdict] for verdict in VERDICTS))


if __name__ == "__main__":
    main()
