"""Prove that a scanning core gives its model's result for every window of every stream.

The terms *move*, *stall* and *offer* are those of `hwmad.verify.proof.stream`. A *take* is a move
on which a beat is taken. No register is known by its name, and nothing is assumed about the core's
structure: each step guesses a part's role, and then shows that the part plays it.

1. `rings.py` shows that each memory is a delay line, and puts registers in its place.
2. `machine.py` proves the handshake, which leaves only the moves. It then retimes the network's
   pipeline away, so that a beat reaches the accumulators on the move that takes it.
3. `control.py` visits every state that the counters and flags can reach, beside the rule in
   `hwmad.verify.framing`. That shows when results are offered, and what each beat's place is.
4. `taps.py` unrolls the delay lines, and finds the net that carries each tap.
5. `counts.py` follows the taps through the network, to the nets that carry each class's sum.
6. `words.py` finds the accumulators, and shows what one move does to them. `totals.py` derives an
   invariant for each control state from that.
7. `readout.py` follows a window's totals to the offer, and compares that with their argmax.

`verdict.py` runs these steps. If one fails, it looks for a stream on which the core is wrong.
"""
