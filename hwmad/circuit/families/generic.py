"""Portable logic: full adders and small truth tables, which any synthesis tool maps by itself."""

from hwmad.circuit.family import Family, Fit

# The two outputs of an adder count as one cell, as they do in a fabric of six-input tables.
FAMILY = Family(
    "generic",
    table_inputs=6,
    counter_inputs=3,
    twin_inputs=3,
    table_delay=1.0,
    register_delay=1.0,
    bit_costs=(1.0,),
    fit=Fit(alone=1.02, first_saving=0.56, full_saving=0.47, total=0.84),
    shared_sizes=(3,),
)
