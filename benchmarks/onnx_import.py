"""Import each export of FINN's TFC that FOLDER/models holds, and classify MNIST's test images.

python benchmarks/onnx_import.py FOLDER
"""

import sys
from pathlib import Path

import numpy as np

import hwmad

INPUT_SCALES = {"TFC_1W1A.onnx": 1 / 255, "finn_tfc_w1a1.onnx": 1, "TFC_2W2A.onnx": 1 / 255}
"""FINN's own export takes the pixels as they are, and the others take them from 0 to 1."""


def main(folder):
    with np.load(folder / "data/mnist.npz") as mnist:
        images = mnist["x_test"].reshape(-1, 784)
        labels = mnist["y_test"]
    for path in sorted((folder / "models").glob("*.onnx")):
        if path.name not in INPUT_SCALES:
            continue
        try:
            model = hwmad.import_model(path, input_scale=INPUT_SCALES[path.name]).model
        except hwmad.HwmadError as error:
            print(error)
        else:
            print(f"{path.name}: {(model.decide(images) == labels).sum():,} right")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
