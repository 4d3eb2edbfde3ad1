"""What co-simulation sends to a core, and what it expects back.

`corners` generates rows, and `stimulus` packs rows into beats. `traffic` decides on which clocks
the beats are offered and the results accepted. `cycles` predicts every control pin under that
traffic. A simulator is given all of this as a `job`. `explain` and `waves` present the outcome.
`benches` put these steps together.

For a scanning core, `corner_windows`, `scan_traffic` and `scan_job` take the place of `corners`,
`traffic` and `job`.

`reload` and `reload_cycles` do the same for loading new weights into a folded core.
"""
