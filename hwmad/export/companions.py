"""The files that go with a core's Verilog: its datasheet, bench, C header and scripts.

The file `NAME.h` is made from `templates/core.h.jinja`, and so on for each ending.
"""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Protocol

from jinja2 import Environment, PackageLoader, StrictUndefined

from hwmad import __version__
from hwmad.arithmetic import ceil_div
from hwmad.cost.size import Size
from hwmad.export import quoting
from hwmad.export.field_runs import MOST_LISTED, field_runs
from hwmad.export.manifest import MANIFEST, Manifest
from hwmad.folded.image import Register
from hwmad.model.scan import Scan
from hwmad.targets import find_target

DEFAULT_CLOCK_MHZ = 100.0

_MODEL_ID = re.compile(rb'(?:_MODEL_ID "|from model `)([0-9a-f]+)')
"""Finds the model's id in the C header, or its first digits in the datasheet."""
_ENDINGS = (
    ".md",
    ".veo",
    "_pkg.vhd",
    ".core",
    "_tb.v",
    "_vectors.hex",
    ".h",
    ".f",
    ".sdc",
    ".xdc",
    "_vivado.tcl",
    "_quartus.tcl",
)
_PRIMITIVE_MODELS = ".vlib"
"""The ending of one more file, for a mapped family. A script that takes `*.v` passes over it."""


class Measurement(Protocol):
    """What the datasheet reads of a `hwmad.fpga.report.Measured`, which it may not import."""

    @property
    def device(self) -> str: ...
    @property
    def cells(self) -> int: ...
    @property
    def flip_flops(self) -> int: ...
    @property
    def block_rams(self) -> int: ...
    @property
    def fmax(self) -> float | None: ...


def companion_files(
    manifest: Manifest,
    vectors: Sequence[tuple[int, int]],
    *,
    clock_mhz: float | None = None,
    size: Size | None = None,
    memory_bits: int = 0,
    measured: Measurement | None = None,
    image: object = None,
    scan: Scan | None = None,
) -> dict[str, str]:
    """The text of each file, by its name.

    Parameters
    ----------
    manifest
        The core to describe.
    vectors
        The bench's rows. Each is an input word, and the output word that it must give.
    clock_mhz
        The clock for the timing constraints. By default, `DEFAULT_CLOCK_MHZ`.
    size, memory_bits
        For a folded core's datasheet: its estimated size, and the bits in its memories.
    measured
        What synthesis found, for the datasheet.
    image
        The height and width of the image whose pixels the fields are, for the datasheet. It is
        `model.training.get("image")`, which may hold anything, so any other value is ignored.
    scan
        A scanning model's window and taps. `vectors` is then what `bench_stream` gives.
    """
    target = find_target(manifest.family)
    image = _image_shape(image, len(manifest.fields))
    sample_port, result_port = manifest.data_ports
    values = {
        "core": manifest,
        "version": __version__,
        "target": target,
        "name": manifest.name,
        "sample_port": sample_port,
        "result_port": result_port,
        "clocks_per_sample": max(manifest.beats, manifest.interval),
        "vectors": vectors,
        "clock_mhz": clock_mhz or DEFAULT_CLOCK_MHZ,
        "size": size,
        "memory_bits": memory_bits,
        "measured": measured,
        "image": image,
        "scan": scan,
        "runs": field_runs(manifest.fields, are_pixels=image is not None),
        "most_listed": MOST_LISTED,
        "registers": list(Register),
    }
    endings = _ENDINGS if target.is_portable else (*_ENDINGS, _PRIMITIVE_MODELS)
    templates = _environment()
    return {
        manifest.name + ending: templates.get_template(f"core{ending}.jinja").render(values)
        for ending in endings
    }


def file_of_another_model(folder: Path, manifest: Manifest, model_id: str) -> Path | None:
    """A file of the core in `folder` that bears an id other than `model_id`, if there is one.

    It looks at the folder's `manifest`, its C header and its datasheet.
    """
    if manifest.model_id != model_id:
        return folder / MANIFEST
    for path in (folder / f"{manifest.name}.h", folder / f"{manifest.name}.md"):
        if not path.is_file():
            continue
        found = _MODEL_ID.search(path.read_bytes())
        if found and not model_id.startswith(found[1].decode()):
            return path
    return None


def _image_shape(recorded: object, pixels: int) -> tuple[int, int] | None:
    match recorded:
        case [int(height), int(width)] if height > 0 and height * width == pixels:
            return height, width
    return None


def _environment() -> Environment:
    templates = Environment(
        loader=PackageLoader("hwmad.export"),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    templates.filters.update(
        comment=quoting.comment,
        markdown=quoting.markdown,
        c_string=quoting.c_string,
        vhdl_name=quoting.vhdl_name,
        identifiers=quoting.identifiers,
    )
    templates.globals.update(bit_range=_bit_range, ceil_div=ceil_div, hex_word=_hex_word)
    return templates


def _bit_range(offset: int, width: int) -> str:
    """As in Verilog: "7:4", or "4" for one bit."""
    return f"{offset + width - 1}:{offset}" if width > 1 else str(offset)


def _hex_word(word: int, width: int) -> str:
    """With as many digits as `width` bits need."""
    return f"{word:0{ceil_div(width, 4)}x}"
