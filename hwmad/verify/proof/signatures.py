"""Propose which of a file's nets may equal a planned wire: the simulation half of SAT sweeping.

A net's *signature* is a hash of its values on all the words simulated so far. Nets with the same
signature are candidates for being equal. Nothing here is trusted, since the solver must still prove
each candidate.
"""

import numpy as np

from hwmad.logic.literals import is_inverted, wire_of
from hwmad.verify.proof.miter import BitRows, Miter
from hwmad.verify.proof.sat import Witness

_HASH_SHIFT = 29
_HASH_MULTIPLIER = np.int64(0x5851F42D4C957F2D)

# The bits that a witness leaves open are filled in at random, for this many words in all.
_FILLED_GROUPS = 16
_FILLED_WORDS_PER_GROUP = 32


class Signatures:
    """The signature of every net of a `miter`. Only the file's own `nets` are ever proposed."""

    def __init__(self, miter: Miter, nets: list[int]) -> None:
        self._miter = miter

        # A net's phase is its value on the input of all zeros. Its values are hashed relative to
        # that, so a net and its complement have the same signature, and a constant's is 0.
        zeros = np.zeros((1, len(miter.function.word)), np.uint8)
        ((_, values),) = miter.simulate(zeros)
        self._phases = values & 1
        self._hashes = np.zeros_like(values)

        # The file's nets are kept in the order of their signatures, for a binary search.
        self._sorted_nets = np.array([0, *nets])
        self._sorted_hashes = self._hashes[self._sorted_nets]

    def refine(self, words: BitRows) -> None:
        """Simulate more `words`. Raise `DifferenceError` if the file is wrong on one of them."""
        phase_in_all_lanes = -self._phases
        for batch, values in self._miter.simulate(words):
            self._miter.check(batch, values)
            mixed = (self._hashes ^ (self._hashes >> _HASH_SHIFT)) * _HASH_MULTIPLIER
            self._hashes = mixed + (values ^ phase_in_all_lanes)

        nets = self._sorted_nets
        self._sorted_nets = nets[np.lexsort((nets, self._hashes[nets]))]
        self._sorted_hashes = self._hashes[self._sorted_nets]

    def refine_around(self, witness: Witness) -> None:
        """Simulate a `witness`, with zeros and random values in its open bits, and words near it.

        That separates the nets which the witness showed to differ. One of these words may also
        carry the difference to an output.
        """
        miter = self._miter
        word = miter.function.word
        given = np.array([witness.get(leaf, 0) for leaf in word], np.uint8)
        is_open = np.array([leaf not in witness for leaf in word])

        shape = (_FILLED_GROUPS, _FILLED_WORDS_PER_GROUP, len(word))
        noise = miter.random.integers(0, 2, shape, np.uint8)
        groups = given | (noise & is_open)
        nearby = [miter.near(group[0]) for group in groups[::2]]
        self.refine(np.vstack([given, *groups, *nearby]))

    def candidates(self, wire: int, most: int) -> list[int]:
        """Up to `most` of the file's literals that have always agreed with the planned `wire`."""
        planned = self._miter.planned[wire]
        signature = self._hashes[wire_of(planned)]
        if signature == 0:
            # Thousands of nets can look constant, so only the constant itself is worth trying.
            nets = np.array([0])
        else:
            first = np.searchsorted(self._sorted_hashes, signature, side="left")
            end = np.searchsorted(self._sorted_hashes, signature, side="right")
            nets = self._sorted_nets[first:end][:most]

        planned_phase = self._phases[wire_of(planned)] ^ is_inverted(planned)
        inverted = self._phases[nets] ^ planned_phase
        literals: list[int] = (2 * nets + inverted).tolist()
        return literals
