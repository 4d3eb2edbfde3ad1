"""Prove that a core's netlist is its model. docs/proof.md gives the argument as a whole.

`parallel.py` and `folded.py` are the entry points, one for each kind of core. For a parallel core:

1. `stream.py`, with `beats.py`, proves the handshake by induction. That leaves a combinational
   function from a sample to its result.
2. `equivalence.py` shows that this function equals the planned circuit, by cut points. It finds
   them with `matching.py`, or else by SAT sweeping with `signatures.py`, `sat.py` and `justify.py`.
   `miter.py` simulates the two side by side.
3. `hwmad.circuit.certificate` shows that the planned circuit equals the model.
4. `findings.py` gives the verdict. It confirms any counterexample in simulation, and `locate.py`
   names the unit that is at fault.

For the plain style, `plain.py` takes the place of steps 2 and 3. They are left to find a fault.
`scanning/` proves a scanning core, with `handshake.py`, `matching.py` and `plain.py` as its tools.
"""
