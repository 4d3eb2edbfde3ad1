"""Read the tensors that an ONNX file keeps in another file, as PyTorch writes them by default."""

import stat
from collections.abc import Sequence
from pathlib import Path

import onnx

from hwmad.errors import HwmadError


def load_outside_data(tensors: Sequence[onnx.TensorProto], folder: Path, allowed: int) -> None:
    """Move their outside data into the `tensors`, reading no more than `allowed` bytes in all.

    The model file chooses what is opened, so that must be a plain file in its own `folder`.
    """
    for tensor in tensors:
        if tensor.data_location != onnx.TensorProto.EXTERNAL and not tensor.external_data:
            continue
        place = {entry.key: str(entry.value) for entry in tensor.external_data}
        name = place.get("location", "")
        try:
            content = _read(folder, name, place, allowed)
        except (OSError, ValueError) as error:
            reason = error.strerror if isinstance(error, OSError) else error
            raise HwmadError(
                f"tensor {tensor.name!r} is kept in {name!r}, which cannot be read: {reason}. "
                "Put that file beside the model, or export the model as one file"
            ) from error

        allowed -= len(content)
        tensor.raw_data = content
        tensor.ClearField("external_data")
        tensor.ClearField("data_location")


def _read(folder: Path, name: str, place: dict[str, str], allowed: int) -> bytes:
    path = folder / name
    # `lstat` does not follow a link, so a link is no plain file.
    if Path(name).parts != (path.name,) or not stat.S_ISREG(path.lstat().st_mode):
        raise ValueError("only a plain file in the model's own folder is opened")

    size = path.stat().st_size
    offset = int(place.get("offset", 0))
    length = int(place.get("length", size - offset))
    if not 0 <= offset <= offset + length <= size:
        raise ValueError("it is cut short")
    if length > allowed:
        raise ValueError("it takes the model past the limit on its size")
    with path.open("rb") as file:
        file.seek(offset)
        return file.read(length)
