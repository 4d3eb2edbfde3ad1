"""onnx_import.py FOLDER: import the TFC networks in FOLDER/models, and compare them with tfc.npz on MNIST."""

import sys
from pathlib import Path

import numpy as np

from hwmad.errors import HwmadError
from hwmad.model.exchange import read_exchange
from hwmad.model.onnx_import import import_onnx

folder = Path(sys.argv[1])
with np.load(folder / "data/mnist.npz") as mnist:
    images, labels = mnist["x_test"].reshape(-1, 784), mnist["y_test"]
reference = read_exchange(folder / "models/tfc.npz").decide((images >= 128).astype(np.uint8))
for name, scale in (("TFC_1W1A", 1 / 255), ("finn_tfc_w1a1", 1), ("TFC_2W2A", 1 / 255)):
    try:
        classes = import_onnx(folder / f"models/{name}.onnx", input_scale=scale).model.decide(
            images
        )
    except HwmadError as error:
        print(error)
    else:
        print(
            f"{name}: {(classes == labels).sum()} right, {(classes == reference).sum()} as tfc.npz"
        )
