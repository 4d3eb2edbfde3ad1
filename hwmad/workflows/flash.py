"""Put a build on its board."""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

from amaranth.build.run import LocalBuildProducts

from hwmad.errors import MissingToolError
from hwmad.files import PathLike
from hwmad.fpga.boards import find_board
from hwmad.fpga.record import read_build
from hwmad.fpga.tools import ToolError, locate

_ADVICE = "Check that the board is plugged in, that no program has its port open, and that you may use USB devices"


@dataclass(frozen=True)
class Flashed:
    board: str
    model_id: str
    programmer: str


def flash(folder: PathLike) -> Flashed:
    """Program the board that `folder` was built for, with openFPGALoader or else with the platform's own programmer."""
    build = read_build(folder)
    platform = find_board(build.board).platform()
    loader, arguments = locate("openFPGALoader"), getattr(platform, "openfpgaloader", None)
    try:
        if loader and arguments:
            _check_started(loader.run(*arguments, build.bitstream, folder=Path(folder)))
            return Flashed(build.board, build.model_id, loader.name)
        platform.toolchain_program(LocalBuildProducts(Path(folder)), Path(build.bitstream).stem)
    except FileNotFoundError as error:
        names = dict.fromkeys([*["openFPGALoader"] * bool(arguments), error.filename])
        raise MissingToolError(
            f"no programmer was found: install {' or '.join(names)} with the system's package manager"
        ) from error
    except NotImplementedError as error:
        raise MissingToolError(
            f"the board {build.board} names no programmer: give its class `openfpgaloader` arguments and install that, "
            f"or program {Path(folder, build.bitstream)} yourself"
        ) from error
    except subprocess.CalledProcessError as error:
        raise ToolError(
            f"{error.cmd[0]} failed with status {error.returncode}. {_ADVICE}"
        ) from error
    except ToolError as error:
        raise ToolError(f"{error}\n{_ADVICE}") from error
    return Flashed(build.board, build.model_id, "the board's own programmer")


def _check_started(output: str) -> None:
    """When an iCE40 never raises CDONE, openFPGALoader says so, and yet exits with status 0."""
    plain = re.sub(r"\x1b\[[\d;]*m", "", output)  # Without its colours.
    if re.search(r"(?im)\bfail\s*$", plain):
        raise ToolError(
            "openFPGALoader failed: it printed FAIL, so the FPGA has not started with the bitstream"
        )
