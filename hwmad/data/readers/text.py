"""From a file or a pipe to its text: unpack it, bound its size, and find its encoding."""

import re
import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import chardet
import numpy as np
import pyarrow as pa

from hwmad.data.limits import MAX_CELLS, MAX_FILE_BYTES, MAX_ROWS, check_limit, check_shape
from hwmad.errors import HwmadError

BLOCK_BYTES = 1 << 20

_BYTE_ENCODINGS = ("utf-8", "utf-8-sig", "cp1252")
_WIDE_ENCODINGS = ("utf-16", "utf-16-le", "utf-16-be")
# The first four bytes of a packed file.
_MAGIC = {"gzip": re.compile(rb"\x1f\x8b"), "bz2": re.compile(rb"BZh[1-9]")}
_PRINTABLE = bytes(range(32, 127)) + b"\t\r\n"

# Every cell takes at least a byte, so a file below this size cannot have too many cells.
_SMALL_FILE_BYTES = MAX_CELLS


@dataclass(frozen=True)
class TextFile:
    """Bytes that can be read more than once.

    Attributes
    ----------
    source
        What messages call them.
    open
        Opens a new Arrow stream of the unpacked bytes, from their start.
    """

    source: str
    open: Callable[[], Any]

    @cached_property
    def head(self) -> bytes:
        """The first block."""
        with self.open() as stream:
            return bytes(stream.read(BLOCK_BYTES))

    @cached_property
    def encoding(self) -> str:
        """The encoding that suits the first block."""
        return find_encoding(self.source, self.head)

    @cached_property
    def start(self) -> str:
        """The text of the first block."""
        return self.head.decode(self.encoding, "replace")

    def with_text(self, text: str) -> "TextFile":
        """A file of the same name that holds `text`."""
        content = text.encode()
        return TextFile(self.source, lambda: pa.BufferReader(content))

    def text(self, columns: int = 1) -> str:
        """All of the text, with \\n at the ends of its lines. `columns` is as for `check_size`."""
        self.check_size(columns)
        content = self.open().read()
        text = content.decode(find_encoding(self.source, content), "replace")
        return str(text.replace("\r\n", "\n").replace("\r", "\n"))

    def check_size(self, columns: int) -> None:
        """Refuse a table of so many `columns` if it is past the limits. That takes no memory."""
        with self.open() as stream:
            if stream.seekable() and stream.size() < min(_SMALL_FILE_BYTES, MAX_ROWS * columns):
                return

            size = 0
            lines = 0
            while block := stream.read(BLOCK_BYTES):
                line_end = ord("\n" if b"\n" in block else "\r")
                size += len(block)
                lines += int(np.count_nonzero(np.frombuffer(block, np.uint8) == line_end))
                check_limit(self.source, size, MAX_FILE_BYTES, "bytes")
                check_shape(self.source, lines - 1, columns)


def open_text(path: Path) -> TextFile:
    """The file at `path`, or standard input for "-"."""
    source = "standard input" if str(path) == "-" else str(path)
    raw = path
    if not path.is_file():
        pipe = sys.stdin.buffer if str(path) == "-" else path.open("rb")
        content = bytearray()
        while len(content) <= MAX_FILE_BYTES and (block := pipe.read(BLOCK_BYTES)):
            content += block
        raw = pa.py_buffer(content)

    with pa.input_stream(raw, compression=None) as stream:
        check_limit(source, stream.size(), MAX_FILE_BYTES, "bytes")
        start = stream.read(4)
    compression = next((name for name, magic in _MAGIC.items() if magic.match(start)), None)

    if compression:
        # A file of ordinary size is unpacked just once. A huge one is unpacked again for each
        # reading, so that it is not held in memory before its size has been checked.
        unpacked = np.empty(_SMALL_FILE_BYTES, np.uint8)
        size = pa.input_stream(raw, compression).readinto(unpacked)
        if size < _SMALL_FILE_BYTES:
            raw = pa.py_buffer(unpacked[:size])
            compression = None
    return TextFile(source, lambda: pa.input_stream(raw, compression))


def find_encoding(source: str, content: bytes) -> str:
    """The encoding that suits all of `content`, which is from `source`."""
    # UTF-16 with no byte order mark can pass for ASCII, but for its zero bytes.
    if content.isascii() and b"\0" not in content:
        return "utf-8"

    # Text may have a little noise in it, as a serial port gives at a reset. That is no UTF-16.
    start = content[:BLOCK_BYTES]
    if 5 * len(start.translate(None, _PRINTABLE)) < len(start):
        return _detect(content.replace(b"\0", b""), _BYTE_ENCODINGS) or "utf-8"
    encoding = _detect(content, _BYTE_ENCODINGS + _WIDE_ENCODINGS)
    if encoding and "\0" not in start.decode(encoding, "replace"):
        return encoding
    raise HwmadError(
        f"{source} is not text: give a CSV, or an .xlsx, .parquet, .mat or .npz file named as "
        "what it is"
    )


def _detect(content: bytes, encodings: tuple[str, ...]) -> str | None:
    return chardet.detect(content, max_bytes=len(content), include_encodings=encodings)["encoding"]
