"""Download the public data and networks that the benchmarks read.

    python benchmarks/prepare.py FOLDER [NAME ...] [--from DIR]

It writes FOLDER/data, FOLDER/models and FOLDER/nets. With no names it prepares everything.
With --from, it takes the files that you have downloaded into DIR yourself. `tfc` needs the onnx
extra, and `shuttle` the program gzip.

The tables are from the UCI Machine Learning Repository. MNIST is by LeCun, Cortes and Burges.
TFC is by Alessandro Pappalardo and Ussama Zahid, from the QONNX model zoo.
"""

import re
import subprocess
from dataclasses import dataclass
from pathlib import Path
from urllib.request import urlopen

import numpy as np
from common import argument_parser

import hwmad
from hwmad.files import digest, write_file

UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"
MNIST = "https://storage.googleapis.com/tensorflow/tf-keras-datasets/mnist.npz"
ZOO = "https://github.com/fastmachinelearning/QONNX_model_zoo/raw/main/models"
TFC = f"{ZOO}/MNIST/Brevitas_FINN_TFC/TFC/TFC_1W1A.onnx"


@dataclass(frozen=True)
class PublicTable:
    """`files` hold the training rows and then the test rows.

    `rows_digest` is that of the rows that docs/measurements.md was measured on.
    """

    files: tuple[str, ...]
    training_rows: int
    rows_digest: str
    label_first: bool = False


def monks(problem, training_rows, rows_digest):
    files = tuple(f"monks-problems/monks-{problem}.{part}" for part in ("train", "test"))
    return PublicTable(files, training_rows, rows_digest, label_first=True)


TABLES = {
    "pendigits": PublicTable(
        ("pendigits/pendigits.tra", "pendigits/pendigits.tes"), 7494, "536a9ce067ec"
    ),
    "satimage": PublicTable(
        ("statlog/satimage/sat.trn", "statlog/satimage/sat.tst"), 4435, "789485fce9ee"
    ),
    "shuttle": PublicTable(
        ("statlog/shuttle/shuttle.trn.Z", "statlog/shuttle/shuttle.tst"), 43_500, "e325defeaa1f"
    ),
    "letter": PublicTable(
        ("letter-recognition/letter-recognition.data",), 16_000, "23c6aa274169", label_first=True
    ),
    "adult": PublicTable(("adult/adult.data", "adult/adult.test"), 32_561, "8fa00c25ac33"),
    "monks-1": monks(1, 124, "0b7dba1bcdf0"),
    "monks-2": monks(2, 169, "a499709a45b7"),
    "monks-3": monks(3, 122, "4c7a3d06db82"),
}


def fetch(url, local):
    if local:
        content = (local / url.rpartition("/")[2]).read_bytes()
    else:
        with urlopen(url, timeout=120) as response:
            content = response.read()
    if url.endswith(".Z"):
        return subprocess.run(
            ["gzip", "-dc"], input=content, capture_output=True, check=True
        ).stdout
    return content


def rows_of(name, text):
    """Each row as a list of cells, with its label last."""
    for line in text.splitlines():
        if not line.strip() or line.startswith("|"):  # adult.test begins with a comment.
            continue
        # adult.test also ends each row with a full stop.
        cells = re.split(r"[,\s]+", line.strip().removesuffix("."))
        if name.startswith("monks"):
            # The last cell names the row. The attributes are categories, so they become letters.
            cells = [cells[0], *("abcd"[int(cell) - 1] for cell in cells[1:-1])]
        yield [*cells[1:], cells[0]] if TABLES[name].label_first else cells


def prepare_table(name, folder, local):
    table = TABLES[name]
    texts = [fetch(f"{UCI}/{file}", local).decode() for file in table.files]
    rows = [row for text in texts for row in rows_of(name, text)]
    lines = [",".join(row) + "\n" for row in rows]
    if digest("".join(lines))[:12] != table.rows_digest:
        print(f"{name} has other rows than were measured on, or another order.")

    header = ",".join([*(f"x{column}" for column in range(1, len(rows[0]))), "label"]) + "\n"
    parts = {"train": lines[: table.training_rows], "test": lines[table.training_rows :]}
    for part, own in parts.items():
        write_file(folder / "data" / name / f"{part}.csv", header + "".join(own))


def prepare_tfc(folder, local):
    """The ONNX file, the same network in the .npz form, and two of its layers on their own."""
    graph = folder / "models" / "TFC_1W1A.onnx"
    write_file(graph, fetch(TFC, local))
    layers = hwmad.import_model(graph, input_scale=1 / 255).model.integer.layers
    (folder / "nets").mkdir(exist_ok=True)
    for path, chosen, readout in (
        ("models/tfc.npz", layers, "argmax"),
        ("nets/tfc_hidden.npz", layers[1:2], "sign"),
        ("nets/tfc_readout.npz", layers[-1:], "argmax"),
    ):
        weights = {f"w{index}": layer.weights for index, layer in enumerate(chosen)}
        biases = {f"b{index}": layer.biases for index, layer in enumerate(chosen)}
        np.savez(folder / path, **weights, **biases, readout=readout)


def main():
    everything = [*TABLES, "mnist", "tfc"]
    parser = argument_parser(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", help=", ".join(everything))
    parser.add_argument("--from", dest="local", type=Path, metavar="DIR")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - set(everything):
        parser.error(f"there is no {min(unknown)}: choose from {', '.join(everything)}")

    for name in arguments.names or everything:
        try:
            if name == "mnist":
                write_file(arguments.folder / "data" / "mnist.npz", fetch(MNIST, arguments.local))
            elif name == "tfc":
                prepare_tfc(arguments.folder, arguments.local)
            else:
                prepare_table(name, arguments.folder, arguments.local)
        except OSError as error:
            raise SystemExit(
                f"cannot get {name}: {error}. Download it yourself, and give --from"
            ) from None
        print(f"{name} is ready.")


if __name__ == "__main__":
    main()
