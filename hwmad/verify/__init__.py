"""Checks that a core equals its model.

- `cosim` decides what to send to a core and what must come back, and `simulators` run it.
- `proof` shows that the Verilog equals the model on every input.
- `framing` says which beats make up a scanning core's windows, for both of those.
- `netlist` reads Verilog into gates, for the proof and for the default simulator.
- `board` simulates a whole board, for the host's driver to talk to.
- `compare` and `drivers` also serve the cocotb benches that users write.
"""
