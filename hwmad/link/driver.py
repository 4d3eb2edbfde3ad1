"""The host driver: rows in, labels out, over any port."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hwmad.arithmetic import ceil_div
from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource
from hwmad.data.windows import Windows
from hwmad.errors import HwmadError
from hwmad.folded.folding import fold
from hwmad.folded.image import check_compatible, load_writes, short_id
from hwmad.link.host import ATTEMPTS, ByteStream, HostLink, LinkError
from hwmad.link.protocol import classify_bytes
from hwmad.model.file import ModelSource, as_model
from hwmad.model.model import Model
from hwmad.model.rows import load_rows
from hwmad.model.streams import load_windows, window_scores
from hwmad.progress import Progress, silent

_BATCH_BITS = 1 << 24  # Each bit takes a byte until it is packed, so rows are packed in batches.


class Driver:
    """A board that classifies rows. `hwmad.connect` makes one, and a `with` block closes its port.

    Every label comes from the board. The software model is only compared with it. For a
    scanning model, a row is a window.

    Parameters
    ----------
    port
        The open port to the board.
    model
        The model that the board must hold, or its file. A board with another one is refused.
    load
        Load the model's weights into the board, which must have a folded core.
    progress
        Is told how far a load or a classification has got.

    Attributes
    ----------
    port
        As given.
    model
        The model that the board holds.
    description
        What the board's bitstream says about itself: its clock, baud rate and latency.
    link
        The `HostLink` underneath. Its `resent` counts the requests that had to be repeated.
    disagreements
        How many of the board's results so far differed from the software model's.
    """

    def __init__(
        self,
        port: ByteStream,
        model: ModelSource,
        *,
        load: bool = False,
        progress: Progress = silent,
    ) -> None:
        self.port = port
        self.link = HostLink(port)
        self.model = as_model(model)
        self.disagreements = 0
        self._result_bits = self.model.hardware.output_width
        self._progress = progress

        identity = self.link.identify()
        self.description = identity.description
        if load:
            self.load(self.model)
        else:
            self._check_model_id(identity.model_id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.port.close()

    def predict(self, data: DataSource) -> list[str]:
        """Label rows on the board.

        Parameters
        ----------
        data
            A file, an array or a data frame, in the units that the model was trained on. A
            scanning model takes recordings too, as `hwmad.predict` does.

        Returns
        -------
        list of str
            The label of each row.
        """
        model = self.model
        codes = load_windows(model, data).windows if model.scan else load_rows(model, data).codes
        return model.labels(self.decide(codes))

    def decide(self, codes: Codes | Windows) -> NDArray[np.int64]:
        """Do on the board what `Model.decide` does in software.

        Parameters
        ----------
        codes
            The rows, as the codes of their fields. A scanning model's have the shape (windows,
            samples, fields), or are `Windows`, which take less memory if they overlap.

        Returns
        -------
        ndarray
            The index of each row's class or, for a model with no classes, a row of output bits.
        """
        if isinstance(codes, Windows):
            in_software = window_scores(self.model, codes).argmax(axis=1)
        else:
            in_software = self.model.decide(codes)
        on_board = self._decode(self._results(codes))

        differs = on_board != in_software
        rows_differ = differs if differs.ndim == 1 else differs.any(axis=1)
        self.disagreements += int(rows_differ.sum())
        return on_board

    def load(self, model: ModelSource) -> None:
        """Replace a folded core's weights, until the next load or until the board is switched off.

        Parameters
        ----------
        model
            The new model, or its file. It must have the shape, weight widths, readout, fields and
            cuts of the one that the core was built for.
        """
        model = as_model(model)
        check_loadable(model)
        if self.description.fold is None or self.description.form is None:
            raise HwmadError(
                "the board's weights are part of its logic: "
                "to load others, build it with `--fold auto`"
            )
        check_compatible(model, self.description.form)

        writes = load_writes(model, fold(model, self.description.fold))
        for _ in range(ATTEMPTS):
            # The core shows the new id only after a whole and correct load, so the id decides.
            with suppress(LinkError):
                for done in self.link.write(writes):
                    self._progress("Loading the weights", done / len(writes))
            if self.link.identify().model_id == short_id(model):
                self.model = model
                return
        raise LinkError(
            f"the load was lost or corrupt {ATTEMPTS} times in a row: "
            "check the cable, and load again"
        )

    def _results(self, codes: Codes | Windows) -> NDArray[np.uint8]:
        """The bytes of the board's result for each row."""
        result_bytes = ceil_div(self._result_bits, 8)
        results = np.zeros((len(codes), result_bytes), np.uint8)
        try:
            for done, (row, result) in enumerate(self._classify(codes, result_bytes)):
                results[row] = list(result)
                self._progress("Classifying on the board", done / len(codes))
        except LinkError:
            # The link may be sound: another model's replies fail their CRC, and a board with no
            # model gives no results. Either of those makes a better message.
            with suppress(LinkError):
                self._check_model_id(self.link.identify().model_id)
            raise
        return results

    def _classify(self, codes: Codes | Windows, result_bytes: int) -> Iterator[tuple[int, bytes]]:
        """The index and the result of each row, in the order in which they come back."""
        encoding = self.model.encoding
        model_id = short_id(self.model)
        row_bytes = classify_bytes(self.model)
        batch_rows = ceil_div(_BATCH_BITS, 8 * row_bytes)
        for start in range(0, len(codes), batch_rows):
            rows = slice(start, start + batch_rows)
            batch = codes.codes(rows) if isinstance(codes, Windows) else codes[rows]
            bits = encoding.bits(batch.reshape(-1, len(encoding.fields)))
            packed = np.packbits(bits, axis=1, bitorder="little")
            samples = [bytes(row) for row in packed.reshape(len(batch), row_bytes)]
            replies = self.link.classify(
                samples, result_bytes=result_bytes, model_id=model_id, description=self.description
            )
            for index, result in replies:
                yield start + index, result

    def _decode(self, results: NDArray[np.uint8]) -> NDArray[np.int64]:
        """The bytes of results, in the form that `Model.decide` returns."""
        width = self._result_bits
        bits = np.unpackbits(results, axis=1, count=width, bitorder="little").astype(np.int64)
        if not self.model.classes:
            return bits

        classes: NDArray[np.int64] = bits @ (1 << np.arange(width))
        if (classes >= len(self.model.classes)).any():
            raise HwmadError(
                "the board gave a class that the model lacks, so it is faulty: flash it again"
            )
        return classes

    def _check_model_id(self, on_board: int) -> None:
        if on_board == 0:
            raise HwmadError(
                "the board holds no model, as a load was cut short: run again with --load"
            )
        wanted = short_id(self.model)
        if on_board != wanted:
            can_load = self.description.fold and not self.model.scan
            remedy = "add --load" if can_load else "build and flash this model"
            raise HwmadError(
                f"wrong bitstream: the board holds model {on_board:08x}, and this is {wanted:08x}. "
                f"Give the model that it holds, or {remedy}"
            )


def check_loadable(model: Model) -> None:
    """Raise HwmadError if no board could be loaded with the weights of `model`."""
    if model.scan:
        raise HwmadError(
            "a scanning model's weights are part of its logic, so they cannot be loaded: "
            "leave out --load, and build and flash the model"
        )
