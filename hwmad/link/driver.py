"""The host driver: rows in, labels out, over any port."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hwmad.data.encoding import Codes
from hwmad.data.readers.table import DataSource
from hwmad.errors import HwmadError
from hwmad.folded.folding import fold
from hwmad.folded.image import check_compatible, load_writes, short_id
from hwmad.link.host import ATTEMPTS, ByteStream, HostLink, LinkError
from hwmad.model.file import ModelSource, as_model
from hwmad.model.rows import load_rows
from hwmad.progress import Progress, silent

_BATCH_BITS = 1 << 24


class Driver:
    """A board that holds `model`: it is checked to, or with `load`, made to. A `with` block closes the port.

    Every label comes from the board. `disagreements` counts those that differ from the software model's.
    """

    def __init__(
        self,
        port: ByteStream,
        model: ModelSource,
        *,
        load: bool = False,
        progress: Progress = silent,
    ) -> None:
        self.link = HostLink(port)
        self.model = as_model(model)
        self.disagreements = 0
        self._result_bits = self.model.hardware.output_width
        self.port, self._progress = port, progress
        held, self.description = self.link.identify()
        if load:
            self.load(self.model)
        else:
            self._check(held)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.port.close()

    def predict(self, data: DataSource) -> list[str]:
        """The label of each row of a file, an array or a data frame, in the units that the model was trained on."""
        return self.model.labels(self.decide(load_rows(self.model, data).codes))

    def decide(self, codes: Codes) -> NDArray[np.int64]:
        """The board's answer to `Model.decide`."""
        wanted = self.model.decide(codes)
        width = self._result_bits
        results = np.zeros((len(codes), -(-width // 8)), np.uint8)
        try:
            for done, (row, result) in enumerate(self._classify(codes, results.shape[1])):
                results[row] = list(result)
                self._progress("Classifying on the board", done / len(codes))
        except LinkError:
            with suppress(
                LinkError
            ):  # Another model's replies fail their CRC, and an unloaded board is silent.
                self._check(self.link.identify()[0])
            raise
        decisions = np.unpackbits(results, axis=1, count=width, bitorder="little").astype(np.int64)
        if self.model.classes:
            decisions = decisions @ (1 << np.arange(width))
            if (decisions >= len(self.model.classes)).any():
                raise HwmadError(
                    "the board gave a class that the model lacks, so it is faulty: flash it again"
                )
        self.disagreements += int(
            (decisions != wanted).any(axis=tuple(range(1, wanted.ndim))).sum()
        )
        return decisions

    def load(self, model: ModelSource) -> None:
        """Replace a folded core's weights. They last until the next load, or until the board is switched off."""
        model = as_model(model)
        if self.description.fold is None or self.description.form is None:
            raise HwmadError(
                "the board's weights are part of its logic: to load others, build it with `--fold auto`"
            )
        check_compatible(model, self.description.form)
        writes = load_writes(model, fold(model, self.description.fold))
        for _ in range(ATTEMPTS):
            with suppress(LinkError):
                for done in self.link.write(writes):
                    self._progress("Loading the weights", done / len(writes))
            if self.link.identify()[0] == short_id(model):
                self.model = model
                return
        raise LinkError(
            f"the load was lost or corrupt {ATTEMPTS} times in a row: check the cable, and load again"
        )

    def _classify(self, codes: Codes, result_bytes: int) -> Iterator[tuple[int, bytes]]:
        encoding, model_id = self.model.encoding, short_id(self.model)
        size = -(-_BATCH_BITS // encoding.width)
        for start in range(0, len(codes), size):
            packed = np.packbits(
                encoding.bits(codes[start : start + size]), axis=1, bitorder="little"
            )
            for index, result in self.link.classify(
                list(map(bytes, packed)),
                result_bytes=result_bytes,
                model_id=model_id,
                description=self.description,
            ):
                yield start + index, result

    def _check(self, held: int) -> None:
        if held == 0:
            raise HwmadError(
                "the board holds no model, as a load was cut short: run again with --load"
            )
        if held != short_id(self.model):
            remedy = "add --load" if self.description.fold else "build and flash this model"
            raise HwmadError(
                f"wrong bitstream: the board holds model {held:08x}, and this is {short_id(self.model):08x}. "
                f"Give the model that it holds, or {remedy}"
            )
