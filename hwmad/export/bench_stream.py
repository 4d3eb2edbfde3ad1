"""The recording that a scanning core's own bench sends."""

import numpy as np

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout, output_words
from hwmad.model.scan import Scan

_CANDIDATE_SAMPLES = 1 << 16
_FEWEST_RESULTS = 4


def bench_stream(
    model: Model, scan: Scan, layout: OutputLayout, *, most_results: int, clocks: int
) -> list[tuple[int, int]]:
    """Each sample's word, with the result of the window that it completes, or else 0.

    Parameters
    ----------
    model, scan
        The model, and its scan.
    layout
        The layout of a result.
    most_results
        The recording has no more windows than this.
    clocks
        About as many samples as the bench can afford.
    """
    results = max(_FEWEST_RESULTS, min(most_results, clocks // scan.hop))
    length = scan.samples + (results - 1) * scan.hop
    stream = np.concatenate(_varied_windows(model, scan, ceil_div(length, scan.samples)))[:length]

    starts = range(0, results * scan.hop, scan.hop)
    windows = np.stack([stream[start : start + scan.samples] for start in starts])
    wanted = [0] * length
    wanted[scan.samples - 1 :: scan.hop] = output_words(model, windows, layout=layout)
    return list(zip(model.encoding.pack(stream), wanted, strict=True))


def _varied_windows(model: Model, scan: Scan, count: int) -> list[Codes]:
    """Seeded noise of many levels and amplitudes, chosen to give as many classes as it can."""
    random = np.random.default_rng(0)
    candidates = max(count, min(8 * count, _CANDIDATE_SAMPLES // scan.samples))
    columns = []
    for field in model.encoding.fields:
        span = field.highest - field.lowest
        level = random.integers(field.lowest, field.highest + 1, (candidates, 1))
        level >>= random.integers(4, size=level.shape)
        noise = random.integers(-span, span + 1, (candidates, scan.samples))
        noise >>= random.integers(min(8, field.width), size=level.shape)
        columns.append(np.clip(level + noise, field.lowest, field.highest))
    windows = np.stack(columns, axis=-1)

    # Each class's first window comes first, then each class's second, and so on.
    decisions = model.decide(windows)
    turns = [np.count_nonzero(decisions[:at] == decision) for at, decision in enumerate(decisions)]
    return list(windows[np.argsort(turns, kind="stable")[:count]])
