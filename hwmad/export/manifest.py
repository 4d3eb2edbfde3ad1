"""manifest.json: what an emitted folder holds, for programs to read."""

import dataclasses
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
    name: str
    direction: Literal["input", "output"]
    width: int


@dataclass(frozen=True, kw_only=True)
class PlacedField(Field):
    """A field, and the position of its lowest bit in the input word."""

    offset: int


@dataclass(frozen=True, kw_only=True)
class Manifest(CoreOptions):
    """The options that a core was made with, and what came of them.

    A sample of `input_width` bits takes `beats` beats. Its result is offered `latency` clocks after its last beat
    was taken, and last beats are taken at least `interval` clocks apart. A combinational core has latency 0.
    `verilog_digest` tells whether the Verilog's code is still as it was written. `loadable` is what a model must share
    with this one to be loaded into a folded core.
    """

    format: Literal["hwmad-core-1"] = "hwmad-core-1"
    model_id: str
    verilog_digest: str
    latency: int
    interval: int
    beats: int
    ports: tuple[Port, ...]
    input_width: int
    output: OutputLayout
    readout: Readout
    classes: tuple[str, ...]
    loadable: dict[str, Any] | None = None
    fields: tuple[PlacedField, ...]

    @property
    def options(self) -> CoreOptions:
        """The options that give this core again."""
        return CoreOptions(
            **{
                option.name: getattr(self, option.name)
                for option in dataclasses.fields(CoreOptions)
            }
        )

    @property
    def verilog_file(self) -> str:
        return f"{self.name}.v"

    @property
    def is_stream(self) -> bool:
        return self.latency > 0

    @property
    def data_ports(self) -> tuple[Port, Port]:
        """The ports that carry samples and results."""
        named = {port.name: port for port in self.ports}
        return (
            (named["s_axis_tdata"], named["m_axis_tdata"])
            if self.is_stream
            else (named["x"], named["y"])
        )

    def to_json(self) -> str:
        return json.dumps({"format": self.format} | asdict(self), indent=2) + "\n"


def read_manifest(folder: PathLike) -> Manifest:
    path = Path(folder) / MANIFEST
    try:
        return msgspec.json.decode(
            path.read_text(encoding="utf-8-sig", errors="replace"), type=Manifest
        )
    except OSError as error:
        raise HwmadError(
            f"cannot read {path}: {error.strerror}. Give a folder that `hwmad emit` wrote"
        ) from error
    except msgspec.DecodeError as error:
        raise HwmadError(
            f"{path} is not a core's manifest ({error}). Run `hwmad emit` again"
        ) from error
