"""The serial link to a board: its protocol, its gateware and the host's driver."""
