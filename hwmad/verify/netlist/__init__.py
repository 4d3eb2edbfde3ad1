"""Read a Verilog file as gates, registers and memories.

`netlist.py` is the entry point, and `structure.py` describes the result. Reading has three steps:

1. `rtlil.py` has Yosys elaborate the file, and parses the modules that it prints.
2. `flatten.py` expands them into single bits, with the meanings that `operators.py` gives to
   Yosys's operators and `primitives.py` to the vendors' primitives.
3. `resolve.py` copies what the outputs depend on, in order, into a graph from `graph.py`. To
   prove the plain style, that is one from `sums.py`, which keeps additions whole.

Apart from that, `subset.py` and `syntax_rules.py` check that other tools would read the file in
the same way.
"""
