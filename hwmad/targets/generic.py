"""Portable logic: full adders and small truth tables, which any synthesis tool maps by itself."""

from hwmad.logic.fabric import EstimateFactors, Fabric
from hwmad.targets import ecp5
from hwmad.targets.block_ram import RAM_4K
from hwmad.targets.target import FoldedCosts, Target

# The two outputs of an adder count as one cell, as they do in a fabric of six-input tables.
FABRIC = Fabric(
    table_inputs=6,
    counter_inputs=3,
    paired_inputs=3,
    table_delay=1.0,
    register_delay=1.0,
    bit_costs=(1.0,),
    estimate_factors=EstimateFactors(alone=1.02, first_saving=0.56, full_saving=0.47, total=0.84),
    shared_sizes=(3,),
)

# Portable logic has no chip. Where a measurement or a folded core's estimate needs one, it is an
# ECP5.
TARGET = Target(
    name="generic",
    fabric=FABRIC,
    block_ram=ecp5.TARGET.block_ram,
    padded_ram=RAM_4K,  # The core may be put into an iCE40.
    folded_costs=FoldedCosts(stored_bit=0.0943, counted_bit=2.72, layer=99.7, fixed=242),
    resources=ecp5.TARGET.resources,
    synthesis=ecp5.TARGET.synthesis,
    cell_fabric=ecp5.FABRIC,
)
