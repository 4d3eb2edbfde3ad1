"""The serial link to a board. docs/protocol.md describes what goes over it.

- `protocol` has what both ends must agree on.
- On the board, `core` puts a classifier behind the `bridge`, which talks through the `uart`.
  A scanning core gets its samples from the `feeder`.
- On the host, the `driver` turns rows into requests, which `host` exchanges over a `serial_port`.
"""
