"""The open FPGA tools, and the boards that they build for."""
