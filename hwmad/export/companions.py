"""The files that go with a core's Verilog, each made from the template of the same ending."""

import re
from collections.abc import Sequence
from pathlib import Path

from jinja2 import Environment, PackageLoader, StrictUndefined

from hwmad.export import quoting
from hwmad.export.manifest import MANIFEST, Manifest
from hwmad.targets import find_target

DEFAULT_CLOCK_MHZ = 100.0
_MODEL_ID = re.compile(rb'(?:_MODEL_ID "|from model `)([0-9a-f]+)')
_ENDINGS = (
    ".md",
    ".veo",
    "_tb.v",
    "_vectors.hex",
    ".h",
    ".f",
    ".sdc",
    ".xdc",
    "_vivado.tcl",
    "_quartus.tcl",
)


def companion_files(
    manifest: Manifest,
    vectors: Sequence[tuple[int, int]],
    *,
    clock_mhz: float | None = None,
    **more: object,
) -> dict[str, str]:
    """`vectors` are the bench's input words, each with its output word. A folded core also has its `cost`."""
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
        identifiers=quoting.identifiers,
        bits=_bits,
    )
    source, result = manifest.data_ports
    values = {
        "core": manifest,
        "target": find_target(manifest.family),
        "name": manifest.name,
        "source": source,
        "result": result,
        "vectors": vectors,
        "clock_mhz": clock_mhz or DEFAULT_CLOCK_MHZ,
        **more,
    }
    return {
        manifest.name + end: templates.get_template(f"core{end}.jinja").render(values)
        for end in _ENDINGS
    }


def file_of_another_model(folder: Path, manifest: Manifest, model_id: str) -> Path | None:
    """The manifest, the C header or the datasheet, if one of them bears the id of another model."""
    if manifest.model_id != model_id:
        return folder / MANIFEST
    for path in (folder / f"{manifest.name}.h", folder / f"{manifest.name}.md"):
        found = path.is_file() and _MODEL_ID.search(path.read_bytes())
        if found and not model_id.startswith(found[1].decode()):
            return path
    return None


def _bits(offset: int, width: int) -> str:
    return f"{offset + width - 1}:{offset}" if width > 1 else str(offset)
