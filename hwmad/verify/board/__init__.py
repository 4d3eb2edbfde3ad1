"""Simulated boards, for the host's driver to talk to."""
