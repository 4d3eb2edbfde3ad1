"""The scanning core as plain data.

`machine.py` defines the core's registers and states their invariants. `delays.py` lays out its
delay lines, and `totals.py` its accumulators. `parts.py` plans the logic between the registers, and
checks its certificates. `hwmad.gateware.scanning` builds the result.
"""
