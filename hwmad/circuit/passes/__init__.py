"""The planner's passes, which turn weighted sums into the cells of an FPGA.

`circuit/plan.py` runs them. Every pass keeps the function exactly, and records each change that
it makes to a sum as a `Step`. `circuit/certificate.py` checks those steps without trusting the
passes, so a mistake here fails the proof, and a poor heuristic only costs cells.

First `encoder` builds the cuts, with `comparators`. Then `collapse` makes one lookup table of each
unit that depends on few enough signals, however many layers lie between. The other units of a layer
go through these passes:

1. `units` builds the sign of each sum, and `readout` builds the last layer's sums as numbers. Both
   first have `levels` restate several thresholds on one number as a few bits.
2. A unit with few inputs gets smaller weights from `shrink`. If it is small enough, `decompose`
   makes it a few lookup tables, and it is finished.
3. `sums` turns every other sum into a bit heap (`heap`). What several sums have in common is
   built once: whole partial sums by `references`, and small groups of bits by `sharing`.
4. Counters compress each heap. `search` chooses them by looking at the heap's `shape` alone, from
   those that `moves` offers. `counters` and `carry_counters` build them. A sum with
   several `thresholds` is compressed to a binary number, which `comparators` then read.

Then, for the whole circuit:

5. `mapping` packs the gates into blocks of the family's cells, with `merging` and `pairing`.
6. `stages` decides between which blocks the pipeline registers go.

A model with few enough cases is also built from its `truth_table`, by `shannon` expansion, and the
smaller of the two circuits is kept.

A few words are used throughout. A *literal* is a wire or its complement (`logic/literals.py`). A
*form* is a sum of wires with integer coefficients, plus a constant (`logic/forms.py`). The *sign*
of a sum is the bit that is 1 when the sum is at least 0. A *table* is a truth table, or the lookup
table (LUT) that holds it. A *cell* is a logic cell, which is the unit of all costs.
"""
