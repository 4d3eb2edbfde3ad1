"""manifest.json: what an emitted folder holds, for programs to read.

The classes here are the file's format: each attribute is a key, and they are written in order.
"""

import json
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

import msgspec

from hwmad.circuit.options import CoreOptions
from hwmad.data.encoding import Field
from hwmad.errors import HwmadError
from hwmad.files import PathLike
from hwmad.model.network import Readout
from hwmad.model.output import OutputLayout

MANIFEST = "manifest.json"


@dataclass(frozen=True)
class Port:
    """A port of the Verilog module: its `name`, its `direction`, and its `width` in bits."""

    name: str
    direction: Literal["input", "output"]
    width: int


def combinational_ports(sample_width: int, result_width: int) -> tuple[Port, Port]:
    """The two ports of a core with no clock, for a sample and a result of these widths."""
    return (
        Port(name="x", direction="input", width=sample_width),
        Port(name="y", direction="output", width=result_width),
    )


@dataclass(frozen=True, kw_only=True)
class PlacedField(Field):
    """A field, and the `offset` of its lowest bit in the input word."""

    offset: int


@dataclass(frozen=True, kw_only=True)
class Manifest:
    """The options that a core was made with, and what came of them.

    Attributes
    ----------
    name, family, stages, bus_width, scores, fold, style, framing
        The core's options, as in `CoreOptions`. A parallel core's `stages` is never None.
    format
        The version of this file's format.
    hwmad_version
        The version of hwmad that emitted the core. The first release recorded none.
    model_id
        The id of the model that the core was made from.
    verilog_digest
        The digest of the Verilog's code as it was written, by which an edit is noticed.
    latency
        The clocks from a sample's last beat being taken to its result being offered. It is 0 for a
        combinational core. In a scanning core, the sample is its window's last.
    interval
        The fewest clocks from one sample's last beat to the next sample's.
    beats
        The beats in a sample.
    window, hop
        For a scanning core, the samples of a window along each axis, and those from the start of
        one window to the start of the next.
    ports
        The module's ports, in order.
    input_width
        The bits in a sample.
    output
        The layout of a result.
    readout
        "argmax" if the decision is the index of the largest sum, or "sign" if it is the signs.
    classes
        The label of each class code.
    loadable
        For a folded core, all that another model must share with this one to be loaded into it.
    fields
        The fields of a sample, and where each one lies.
    """

    name: str = "madaline"
    family: str = "generic"
    stages: int | None = None
    bus_width: int | None = None
    scores: bool = False
    fold: int | None = None
    style: str = "small"
    framing: str | None = None

    format: Literal["hwmad-core-1"] = "hwmad-core-1"
    hwmad_version: str | None = None
    model_id: str
    verilog_digest: str
    latency: int
    interval: int
    beats: int
    window: tuple[int, ...] | None = None
    hop: int | None = None
    ports: tuple[Port, ...]
    input_width: int
    output: OutputLayout
    readout: Readout
    classes: tuple[str, ...]
    loadable: dict[str, Any] | None = None
    fields: tuple[PlacedField, ...]

    def __post_init__(self) -> None:
        # Making the options validates them. That matters, since `name` becomes part of a path.
        _ = self.options

    @property
    def options(self) -> CoreOptions:
        """The options that give this core again."""
        return CoreOptions(
            name=self.name,
            family=self.family,
            stages=self.stages,
            bus_width=self.bus_width,
            scores=self.scores,
            fold=self.fold,
            style=self.style,
            framing=self.framing,
        )

    @property
    def verilog_file(self) -> str:
        """The name of the core's Verilog file."""
        return f"{self.name}.v"

    @property
    def certificate_file(self) -> str:
        """The name of the file that a parallel core's certificate is saved in."""
        return f"{self.name}.certificate.json"

    @property
    def is_stream(self) -> bool:
        """Whether the core has a clock and AXI4-Stream ports. If not, it is combinational."""
        return self.latency > 0

    @property
    def may_have_memories(self) -> bool:
        """Whether the core is folded or scanning, which are the kinds that keep bits in RAM."""
        return bool(self.fold or self.window)

    @property
    def data_ports(self) -> tuple[Port, Port]:
        """The port that carries samples, and the one that carries results."""
        named = {port.name: port for port in self.ports}
        if self.is_stream:
            return named["s_axis_tdata"], named["m_axis_tdata"]
        return named["x"], named["y"]

    def to_json(self) -> str:
        """The text of the file, in which `format` comes first."""
        return json.dumps({"format": self.format} | asdict(self), indent=2) + "\n"


def read_manifest(folder: PathLike) -> Manifest:
    """Read the description of an emitted core.

    Parameters
    ----------
    folder
        A folder that `emit` wrote.

    Returns
    -------
    Manifest
        The core's options, ports, timing and layout.

    Raises
    ------
    HwmadError
        If the folder's manifest.json is missing or damaged.
    """
    path = Path(folder) / MANIFEST
    try:
        text = path.read_text(encoding="utf-8-sig", errors="replace")
        return msgspec.json.decode(text, type=Manifest)
    except OSError as error:
        raise HwmadError(
            f"cannot read {path}: {error.strerror}. Give a folder that `hwmad emit` wrote"
        ) from error
    except msgspec.DecodeError as error:
        raise HwmadError(
            f"{path} is not a core's manifest ({error}). Run `hwmad emit` again"
        ) from error
