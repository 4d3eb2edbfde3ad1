"""build.json: what a build's folder holds, for `flash` and for the simulated board."""

from dataclasses import dataclass
from pathlib import Path

import msgspec

from hwmad.errors import HwmadError
from hwmad.files import PathLike, digest
from hwmad.link.protocol import Description

RECORD = "build.json"


@dataclass(frozen=True)
class BuildRecord:
    """The content of build.json.

    Attributes
    ----------
    board
        The board's name, as `--board` takes it.
    model_id
        The id of the model that was built.
    bitstream
        The name of the bitstream's file.
    bitstream_digest
        That file's digest, by which a changed bitstream is noticed.
    link
        What the host must know to talk to the board.
    cells, flip_flops, block_rams
        What the whole design takes, according to nextpnr.
    fmax
        The fastest clock that it can follow, in MHz, according to nextpnr.
    """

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
        """The bytes of the file."""
        return msgspec.json.format(msgspec.json.encode(self)) + b"\n"


def read_build(folder: PathLike) -> BuildRecord:
    """The record in `folder`. It is refused if the bitstream is not the one that was built."""
    path = Path(folder, RECORD)
    remedy = "give the folder that `hwmad build` wrote, or build again"
    try:
        build = msgspec.json.decode(path.read_bytes(), type=BuildRecord)
        bitstream_path = Path(folder, build.bitstream)
        bitstream = bitstream_path.read_bytes()
    except OSError as error:
        raise HwmadError(
            f"cannot read {error.filename}: {error.strerror}. To mend it, {remedy}"
        ) from error
    except msgspec.DecodeError as error:
        raise HwmadError(f"{path} is not a build's record ({error}): {remedy}") from error

    if digest(bitstream) != build.bitstream_digest:
        raise HwmadError(f"{bitstream_path} has changed since it was built: build again")
    return build
