"""The scanning core's datapath, as `hwmad.circuit.scanning.machine` defines it.

Each module adds one part to an `Rtl`, which is a list of named nets. `datapath.py` makes that list
into an Amaranth component, and `hwmad.export.scanning` prints the same list as Verilog.
"""
