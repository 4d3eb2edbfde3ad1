"""Train Madaline networks and turn them into tiny, proved Verilog classifier cores."""

from importlib import import_module
from typing import Any

__version__ = "0.3.0"  # The build reads the package's version from this line.

# The module of each public name. They load on first use, so `hwmad --help` imports nothing heavy.
_MODULES = {
    "Adaline": "gateware.adaline",
    "CombinationalCore": "gateware.core",
    "Core": "gateware.core",
    "Field": "data.encoding",
    "FoldedCore": "folded.core",
    "HwmadError": "errors",
    "Layer": "model.layer",
    "Madaline": "gateware.madaline",
    "MadalineClassifier": "learning.estimator",
    "Model": "model.model",
    "Network": "model.network",
    "Quantizer": "data.quantizer",
    "TableOptions": "data.readers.table",
    "build": "workflows.build",
    "check": "workflows.check",
    "connect": "workflows.run",
    "cosim": "workflows.cosim",
    "demo": "workflows.demo",
    "doctor": "workflows.doctor",
    "emit": "workflows.emit",
    "encode": "workflows.predict",
    "flash": "workflows.flash",
    "import_model": "workflows.import_model",
    "load_model": "model.file",
    "model_id": "model.file",
    "predict": "workflows.predict",
    "prove": "workflows.prove",
    "quantize": "workflows.quantize",
    "read_manifest": "export.manifest",
    "report": "workflows.report",
    "run": "workflows.run",
    "save_model": "model.file",
    "study": "workflows.study",
    "sweep": "workflows.sweep",
    "train": "workflows.train",
    "weights": "workflows.weights",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'hwmad' has no attribute {name!r}")
    module = import_module(f"hwmad.{_MODULES[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
    return __all__
