"""A core's Verilog and manifest: made from a model, or read back from a folder."""

import re
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from amaranth.lib.wiring import In

from hwmad import __version__
from hwmad.circuit.circuit import Circuit
from hwmad.circuit.options import CoreOptions
from hwmad.circuit.plan import plan
from hwmad.circuit.scanning.machine import Machine, plan_machine
from hwmad.errors import HwmadError
from hwmad.export.datapath import PrintedDatapath, combinational_module, streaming_module
from hwmad.export.manifest import Manifest, PlacedField, Port, combinational_ports, read_manifest
from hwmad.export.module import ModuleText
from hwmad.export.plain import print_plain
from hwmad.export.scanning import print_scanning
from hwmad.export.small import print_small
from hwmad.export.verilog import module_text
from hwmad.files import PathLike, digest
from hwmad.folded.core import FoldedCore
from hwmad.folded.image import compatibility
from hwmad.gateware.axis import AxisPorts
from hwmad.gateware.core import CombinationalCore, Core
from hwmad.gateware.madaline import Madaline
from hwmad.gateware.scanning.datapath import windowed_members
from hwmad.gateware.socket import Socket
from hwmad.gateware.stream import StreamShell
from hwmad.model.file import model_id
from hwmad.model.model import Model
from hwmad.model.output import OutputLayout

_COMMENT = re.compile(r"//.*|/\*[\s\S]*?\*/")


@dataclass(frozen=True, eq=False, kw_only=True)
class Design:
    """A core as it is emitted: its `manifest`, and the text of its `verilog`."""

    manifest: Manifest
    verilog: str

    @property
    def is_edited(self) -> bool:
        """Whether the Verilog's code has changed since the manifest was written."""
        return code_digest(self.verilog) != self.manifest.verilog_digest


@dataclass(frozen=True, eq=False, kw_only=True)
class GeneratedDesign(Design):
    """A design that was just made from a model.

    Attributes
    ----------
    core
        The streaming core that its handshake came from, or None if it is combinational.
    circuit
        Its planned logic, or None if it is plain, folded or scanning.
    machine
        A scanning core's registers and planned logic, or None for any other.
    """

    core: StreamShell | None
    circuit: Circuit | None
    machine: Machine | None = None


def code_digest(verilog: str) -> str:
    """A digest of the text `verilog` that ignores its comments and its spacing."""
    words = _COMMENT.sub(" ", verilog).split()
    return digest(" ".join(words))


def make_streaming_core(model: Model, options: CoreOptions) -> Core | FoldedCore:
    """The parallel or the folded core of `model`, whichever `options` ask for."""
    options.check_suits(model)
    if options.fold is None:
        return Core.from_options(model, options)
    return FoldedCore.from_options(model, options)


def top_component(model: Model, options: CoreOptions) -> CombinationalCore | Madaline | AxisPorts:
    """The core of `model` with these `options`, as a component with the Verilog module's ports."""
    options.check_suits(model)
    if options.stages == 0 and options.fold is None:
        if options.is_plain:
            return Madaline(model, scores=options.scores)
        return CombinationalCore.from_options(model, options)
    return _with_axi_ports(make_streaming_core(model, options))


def make_design(model: Model, options: CoreOptions) -> GeneratedDesign:
    """The Verilog and the manifest of the core of `model` with these `options`."""
    options.check_suits(model)
    if model.scan:
        return _scanning_design(plan_machine(model, options))
    if options.fold is not None:
        core = FoldedCore.from_options(model, options)
        top = _with_axi_ports(core)
        return _design(model, options, module_text(top), top)

    stages = options.stages_for(model)
    circuit = None
    if options.is_plain:
        datapath = print_plain(Madaline(model, stages=stages, scores=options.scores))
    else:
        circuit = plan(model, family=options.family, stages=stages, scores=options.scores)
        datapath = print_small(model, circuit)

    if stages == 0:
        return _design(model, options, combinational_module(datapath), None, circuit)
    top = _with_axi_ports(_shell(datapath, stages, options.bus_width))
    return _design(model, options, streaming_module(top, datapath), top, circuit)


def _scanning_design(machine: Machine) -> GeneratedDesign:
    datapath = print_scanning(machine)
    ports = windowed_members(video=machine.options.framing is not None)
    socket = Socket(datapath.encoding, datapath.fields, datapath.result_width, ports)
    top = AxisPorts(StreamShell(socket, latency=machine.latency, used_inputs=()))
    design = _design(machine.model, machine.options, streaming_module(top, datapath), top)
    return replace(design, machine=machine)


def _shell(datapath: PrintedDatapath, stages: int, bus_width: int | None) -> StreamShell:
    socket = Socket(datapath.encoding, datapath.fields, datapath.result_width, {})
    return StreamShell(
        socket, latency=stages, used_inputs=datapath.used_inputs, bus_width=bus_width
    )


def _with_axi_ports(core: StreamShell) -> AxisPorts:
    if isinstance(core, FoldedCore):
        return AxisPorts(core, s_axil=core.axil)
    return AxisPorts(core)


def _design(
    model: Model,
    options: CoreOptions,
    module: ModuleText,
    top: AxisPorts | None,
    circuit: Circuit | None = None,
) -> GeneratedDesign:
    """Name and describe the `module`, which has the ports of `top` or else is combinational."""
    shape = "-".join(map(str, model.hardware.shape))
    identifier = model_id(model)
    # A comment that began with the module's name could be taken for a tool's pragma.
    verilog = (
        f"// Module {options.name}: a Madaline classifier of shape {shape}, "
        f"generated by hwmad {__version__}.\n"
        f"// Model {identifier[:16]}. {options.name}.md describes the ports.\n"
        f"{module.named(options.name)}"
    )

    core = top.core if top else None
    if isinstance(core, FoldedCore):
        stages = options.stages  # None lets each layer choose its own number.
        output = core.folding.layout
        loadable = compatibility(model)
    else:
        stages = options.stages_for(model)
        output = OutputLayout.of_model(model, scores=options.scores)
        loadable = None

    manifest = Manifest(
        **asdict(replace(options, stages=stages)),
        hwmad_version=__version__,
        model_id=identifier,
        verilog_digest=code_digest(verilog),
        latency=core.latency if core else 0,
        interval=core.interval if core else 1,
        beats=core.beats if core else 1,
        window=model.scan.window if model.scan else None,
        hop=model.scan.hop if model.scan else None,
        ports=_ports(top) if top else combinational_ports(model.encoding.width, output.width),
        input_width=model.encoding.width,
        output=output,
        readout=model.hardware.readout,
        classes=model.classes,
        loadable=loadable,
        fields=_placed_fields(model),
    )
    return GeneratedDesign(manifest=manifest, verilog=verilog, core=core, circuit=circuit)


def read_design(folder: PathLike) -> Design:
    """The design that `hwmad emit` wrote into `folder`."""
    manifest = read_manifest(folder)
    path = Path(folder) / manifest.verilog_file
    try:
        verilog = path.read_text(encoding="utf-8-sig", errors="replace")
    except OSError as error:
        raise HwmadError(f"cannot read {path}: {error.strerror}. Run `hwmad emit` again") from error
    return Design(manifest=manifest, verilog=verilog)


def _ports(top: AxisPorts) -> tuple[Port, ...]:
    return tuple(
        Port(name=name, direction="input" if member.flow == In else "output", width=len(signal))
        for (name,), member, signal in top.signature.flatten(top)
    )


def _placed_fields(model: Model) -> tuple[PlacedField, ...]:
    encoding = model.encoding
    return tuple(
        PlacedField(**vars(field), offset=offset)
        for field, offset in zip(encoding.fields, encoding.offsets, strict=True)
    )
