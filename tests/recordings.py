"""Small recordings whose samples say where they came from, and a model that reads them."""

from dataclasses import replace

import numpy as np

from hwmad.data.streams.dataset import load_window_dataset
from tests.scans import random_scan
from tests.tables import write

HEADER = ["time", "a", "b", "label"]


def samples(count, seed=0):
    """Two channels of noise, so that any few samples in a row are found only once."""
    return np.random.default_rng(seed).integers(-500, 500, (count, 2))


def recording(stretches, seed=0, start=0.0, period=0.01):
    """Rows of a time, two channels and a label, for `stretches` of (label, samples)."""
    labels = [label for label, count in stretches for _ in range(count)]
    rows = zip(samples(len(labels), seed).tolist(), labels, strict=True)
    return [[round(start + n * period, 6), *row, label] for n, (row, label) in enumerate(rows)]


def write_folder(folder, files):
    """`files` maps paths to what `write` takes."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        write(folder, content, name)
    return folder


def untrained(data, window, hop=None, *args, **options):
    """A random scanning model, with all that training on `data` would make it remember."""
    dataset = load_window_dataset(data, window, hop, *args, **options)
    return replace(
        random_scan(window, hop, classes=len(dataset.classes), fields=dataset.fields),
        classes=dataset.classes,
        target=dataset.target,
        columns=dataset.columns,
        training={"sample_rates": dataset.sample_rates},
    )
