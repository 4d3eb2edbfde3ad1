"""Random scanning models, and their meaning written out as plain loops."""

from itertools import pairwise, product
from math import prod

import numpy as np

from hwmad.data.encoding import Cut, Encoding, Field
from hwmad.model.layer import Layer
from hwmad.model.model import Model
from hwmad.model.network import Network
from hwmad.model.scan import Quantity, Scan, Tap

FIELDS = (Field("a", 5, signed=True), Field("b", 3))


def random_scan(window=(12,), hop=None, *, classes=3, taps=9, hidden=(8,), seed=0, fields=FIELDS):
    """A model with cuts on fields, on differences and, unless windows overlap, on the position."""
    random = np.random.default_rng(seed)
    hop = hop or prod(window)

    def delay(share):
        return tuple(int(random.integers(max(1, size // share))) for size in window)

    quantities = [Quantity(field=index) for index in range(len(fields))]
    lag = (*delay(4)[:-1], 1 + delay(4)[-1])
    quantities.append(Quantity(field=0, lag=lag, shift=int(random.integers(2))))
    if hop == prod(window):
        quantities += [Quantity(axis=axis) for axis in range(len(window))]

    cuts = []
    for index, quantity in 2 * list(enumerate(quantities)):
        lowest, highest = quantity.bounds(fields, window)
        quarter = (highest - lowest) // 4
        cuts.append(Cut(index, ">=", int(random.integers(lowest + quarter, highest - quarter + 1))))

    shape = (taps, *hidden, classes)
    layers = [
        Layer(random.integers(-2, 3, (units, inputs)), random.integers(-1, 2, units))
        for inputs, units in pairwise(shape)
    ]
    layout = {
        "window": window,
        "hop": hop,
        "quantities": tuple(quantities),
        "cuts": tuple(dict.fromkeys(cuts)),
        "taps": tuple(Tap(int(random.integers(len(set(cuts)))), delay(2)) for _ in range(taps)),
    }
    network = Network(tuple(layers), "argmax")

    # Biases that cancel the mean totals let every class win on some windows.
    codes = random_windows(fields, window, 50, seed)
    means = Scan(**layout, biases=(0,) * classes).totals(fields, network, codes).mean(axis=0)
    scan = Scan(**layout, biases=tuple(-int(mean) for mean in means))
    names = tuple(map(str, range(classes)))
    return Model(Encoding(tuple(fields), ()), names, integer=network, scan=scan)


def random_windows(fields, window, count, seed=0):
    """Codes of shape (windows, samples, fields)."""
    random = np.random.default_rng(seed)
    shape = (count, prod(window))
    return np.stack([random.integers(f.lowest, f.highest + 1, shape) for f in fields], axis=-1)


def plain_totals(model, samples):
    """Each class's total for one window's `samples`, with none of hwmad's arithmetic."""
    scan = model.scan
    places = list(product(*map(range, scan.window)))
    sample_at = dict(zip(places, np.asarray(samples).tolist(), strict=True))

    def back(place, delay):
        return tuple(at - by for at, by in zip(place, delay, strict=True))

    def signal(cut, place):
        quantity = scan.quantities[cut.field]
        sample = sample_at[place]
        if quantity.field is None:
            value = place[quantity.axis]
        else:
            value = sample[quantity.field] // 2**quantity.shift
            if quantity.lag:
                value -= sample_at[back(place, quantity.lag)][quantity.field] // 2**quantity.shift
        return 1 if (value >= cut.code if cut.test == ">=" else value == cut.code) else -1

    totals = list(scan.biases)
    for place in places:
        try:
            x = [signal(scan.cuts[tap.cut], back(place, tap.delay)) for tap in scan.taps]
        except KeyError:
            continue  # Something that the network reads here lies outside the window.
        for layer in model.integer.layers:
            rows = zip(layer.weights.tolist(), layer.biases.tolist(), strict=True)
            sums = [b + sum(w * s for w, s in zip(row, x, strict=True)) for row, b in rows]
            x = [1 if total >= 0 else -1 for total in sums]
        totals = [total + more for total, more in zip(totals, sums, strict=True)]
    return totals
