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

_LOADER = "openFPGALoader"
_ADVICE = (
    "Check that the board is plugged in, that no program has its port open, "
    "and that you may use USB devices"
)
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*m")
_ENDS_IN_FAIL = re.compile(r"\bfail\s*$", re.IGNORECASE | re.MULTILINE)


@dataclass(frozen=True, kw_only=True)
class Flashed:
    """The result of `flash`.

    Attributes
    ----------
    board
        The name of the board that was programmed.
    model_id
        The id of the model that it now holds.
    programmer
        What programmed it.
    """

    board: str
    model_id: str
    programmer: str


def flash(folder: PathLike) -> Flashed:
    """Program a board with a build.

    It uses openFPGALoader if that is installed, and otherwise the programmer that the board's
    Amaranth platform names.

    Parameters
    ----------
    folder
        A folder that `build` wrote. Its build.json says which board it is for.

    Returns
    -------
    Flashed
        The board, its model and the programmer.
    """
    folder = Path(folder)
    build = read_build(folder)
    platform = find_board(build.board).platform()
    loader = locate(_LOADER)
    loader_arguments = getattr(platform, "openfpgaloader", None)  # A user's board may have none.

    try:
        if loader and loader_arguments:
            _check_started(loader.run(*loader_arguments, build.bitstream, folder=folder))
            programmer = loader.name
        else:
            platform.toolchain_program(LocalBuildProducts(folder), Path(build.bitstream).stem)
            programmer = "the board's own programmer"
    except FileNotFoundError as error:
        missing = error.filename
        if loader_arguments and missing != _LOADER:
            missing = f"{_LOADER} or {missing}"
        raise MissingToolError(
            f"no programmer was found: install {missing} with the system's package manager"
        ) from error
    except NotImplementedError as error:
        raise MissingToolError(
            f"the board {build.board} names no programmer: give its class `openfpgaloader` "
            f"arguments and install that, or program {folder / build.bitstream} yourself"
        ) from error
    except subprocess.CalledProcessError as error:
        raise ToolError(
            f"{error.cmd[0]} failed with status {error.returncode}. {_ADVICE}"
        ) from error
    except ToolError as error:
        raise ToolError(f"{error}\n{_ADVICE}") from error
    return Flashed(board=build.board, model_id=build.model_id, programmer=programmer)


def _check_started(output: str) -> None:
    """When an iCE40 never raises CDONE, openFPGALoader says so, and yet exits with status 0."""
    if _ENDS_IN_FAIL.search(_COLOUR_CODE.sub("", output)):
        raise ToolError(
            f"{_LOADER} failed: it printed FAIL, so the FPGA has not started with the bitstream"
        )
