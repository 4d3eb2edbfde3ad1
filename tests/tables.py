"""Tables for tests, and models that read them."""

import csv
import io

import numpy as np

from hwmad.data.cuts import default_cuts
from hwmad.data.dataset import load_dataset
from hwmad.data.encoding import Encoding
from hwmad.model.model import Model
from tests.networks import random_model

HEADER = ["site", "temp °C", "count", "offset", "label"]
HOSTILE = ["*/ x", "two\nlines", "<script>alert(1)</script>", "=1+1", "\"a\", 'b'", "温度"]


def sample_rows(count=40):
    """Categories, reals with one missing, integers, signed reals, and a label made from them."""
    random = np.random.default_rng(0)
    rows = []
    for _ in range(count):
        site, temperature, offset = (
            random.choice(["north", "south", "café"]),
            random.normal(20, 5),
            random.normal(0, 3),
        )
        label = "good" if temperature + offset > 20 else "bad"
        rows.append(
            [str(site), f"{temperature:.2f}", str(random.integers(50)), f"{offset:.3f}", label]
        )
    rows[5][1] = ""
    return rows


def as_text(rows, separator=",", **options):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n", **options).writerows(rows)
    return text.getvalue()


def write(folder, content, name="table.csv"):
    """`content` is bytes, text, or rows."""
    content = as_text(content) if isinstance(content, list) else content
    (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder / name


def untrained(data, *args, **options):
    """A model with random weights, and the fields and classes that `data` would give it."""
    dataset = load_dataset(data, *args, **options)
    cuts = default_cuts(dataset.fields, dataset.codes)
    network = random_model((len(cuts), 6, len(dataset.classes)), largest=3).integer
    encoding = Encoding(dataset.fields, cuts)
    return Model(encoding, dataset.classes, network, target=dataset.target, columns=dataset.columns)
