"""Read a Verilog file as gates, registers and memories."""
