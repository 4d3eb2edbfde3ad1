import numpy as np


class TapPrices:
    def __init__(self, cuts, taps, settings):
        prices = settings.prices
        from hwmad.model.scan import Tap

        scan = cuts.scan([Tap(i, (0,) * len(cuts.window)) for i in range(len(cuts.all))], ())
        enc = scan.encoding(cuts.fields)
        self.cut_cells = prices.cuts(enc)
        self.q_of_cut = np.array([c.field for c in scan.cuts])
        self.q_cells = np.array(
            [
                (f.width * (2 if q.lag[0] > 2 else 1) if q.lag else 0)
                for q, f in zip(scan.quantities, enc.fields)
            ]
        )
        self.cut = np.array([t.cut for t in taps])
        self.delay = np.array([scan.clocks(t.delay) for t in taps])

    def shares(self, which):
        cut = self.cut[which]
        d = self.delay[which]
        seg = np.where(np.r_[False, cut[1:] == cut[:-1]], d - np.r_[0, d[:-1]], d)
        line = np.where(seg <= 2, 0.15 * seg, np.ceil(seg / 32))
        n = np.bincount(cut, minlength=len(self.cut_cells))
        q = self.q_of_cut[cut]
        return line + self.cut_cells[cut] / n[cut] + self.q_cells[q] / np.bincount(q)[q]
def fixed_cells(cuts, classes, settings): return 30+classes*22
