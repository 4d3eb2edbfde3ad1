"""build.json: what a build's folder holds, for `flash` and for the simulated board."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from hwmad.errors import HwmadError
from hwmad.files import PathLike, digest
from hwmad.link.protocol import Description

RECORD = "build.json"


@dataclass(frozen=True)
class Build:
    """`bitstream` is a file's name. `cells`, `flip_flops`, `block_rams` and `fmax`, in MHz, are nextpnr's."""

    board: str
    model_id: str
    bitstream: str
    bitstream_digest: str
    link: Description
    cells: int
    flip_flops: int
    block_rams: int
    fmax: float

    def to_json(self) -> bytes:
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def read_build(folder: PathLike) -> Build:
    """The record in `folder`, whose bitstream is checked to be the one that was built."""
    remedy = "give the folder that `hwmad build` wrote, or build again"
    try:
        build = msgspec.json.decode(Path(folder, RECORD).read_bytes(), type=Build)
        bitstream = Path(folder, build.bitstream).read_bytes()
    except OSError as error:
        raise HwmadError(
            f"cannot read {error.filename}: {error.strerror}. To mend it, {remedy}"
        ) from error
    except msgspec.DecodeError as error:
        raise HwmadError(
            f"{Path(folder, RECORD)} is not a build's record ({error}): {remedy}"
        ) from error
    if digest(bitstream) != build.bitstream_digest:
        raise HwmadError(
            f"{Path(folder, build.bitstream)} has changed since it was built: build again"
        )
    return build
