"""Which beats of a stream make up a scanning core's windows.

This is the rule that docs/scanning-core.md gives in words. Co-simulation and the proof both hold a
core to it, and on purpose it shares no code with the gateware.
"""

from dataclasses import dataclass
from math import prod
from typing import NamedTuple

from hwmad.model.scan import Scan

BETWEEN_FRAMES = -1
BEFORE_FRAMES = -2
"""The two states of video outside a frame. Before the first frame, a stray beat is no error."""


class Outcome(NamedTuple):
    """What one beat means.

    Attributes
    ----------
    state
        The state after it: the samples so far in the oldest open window, or one outside a frame.
    place
        Its own index in the oldest open window, or None if it is ignored.
    completes
        Whether it completes a window, which then gives a result.
    result_last
        That result's `tlast`.
    is_error
        Whether it raises `framing_error`.
    """

    state: int
    place: int | None
    completes: bool = False
    result_last: bool = False
    is_error: bool = False


@dataclass(frozen=True)
class Framing:
    """The `window` and the `hop` of a `Scan`, and whether the stream `is_video`."""

    window: tuple[int, ...]
    hop: int
    is_video: bool

    @classmethod
    def of(cls, scan: Scan, framing: str | None) -> "Framing":
        """The framing of a core for `scan`, given the core's option `framing`."""
        return cls(window=scan.window, hop=scan.hop, is_video=framing == "video")

    @property
    def samples(self) -> int:
        """The samples in a window."""
        return prod(self.window)

    @property
    def first_state(self) -> int:
        """The state after a reset."""
        return BEFORE_FRAMES if self.is_video else 0

    def step(self, state: int, last: bool, user: bool) -> Outcome:
        """The meaning of a beat that is taken in this `state`, with its `last` and its `user`."""
        if self.is_video:
            return self._video_step(state, last, user)
        completes = state == self.samples - 1
        # The window that is then the oldest began one hop later.
        following = self.samples - self.hop if completes else state + 1
        return Outcome(0 if last else following, state, completes, result_last=last)

    def _video_step(self, state: int, last: bool, user: bool) -> Outcome:
        if state < 0 and not user:
            return Outcome(state, place=None, is_error=state == BETWEEN_FRAMES)

        place = 0 if user else state
        ends_line = (place + 1) % self.window[-1] == 0
        if last != ends_line:
            return Outcome(BETWEEN_FRAMES, place, is_error=True)

        completes = place == self.samples - 1
        return Outcome(
            state=BETWEEN_FRAMES if completes else place + 1,
            place=place,
            completes=completes,
            result_last=True,
            is_error=user and state > 0,
        )
