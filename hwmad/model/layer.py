"""A layer of Adalines, with integer or real weights.

SciPy takes longer to import than a small network takes to predict, so only sparse layers load it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hwmad.arithmetic import signed_width
from hwmad.data.encoding import Signals, as_signals
from hwmad.errors import HwmadError

if TYPE_CHECKING:
    from scipy.sparse import csr_array, sparray


MAX_WEIGHT_BITS = 24
MAX_BIAS = 1 << 48

# Single precision holds every integer below this exactly.
_FLOAT32_INTEGER_LIMIT = 1 << 24

# A layer is multiplied as a dense matrix if it has no more weights than this, zeros included,
_SMALL_LAYER = 1 << 12
# or if its zeros do not outweigh how much quicker BLAS is for each weight than a sparse product.
_BLAS_SPEEDUP = 12


def sign(sums: NDArray[Any]) -> Signals:
    """+1 where one of the `sums` is at least zero, and -1 elsewhere."""
    return as_signals(sums >= 0)


@dataclass(frozen=True, eq=False, init=False)
class Layer:
    """Adalines, or *units*, that read the same ±1 inputs x. Each gives +1 if `w·x + b >= 0`.

    It is an integer layer if both arrays have an integer type, and otherwise a real one. It keeps
    read-only copies of them. A weight that is not 0 is a *connection*.

    Parameters
    ----------
    weights
        The weights w, of shape (units, inputs): a dense array, or any SciPy sparse one. Of a
        sparse one, only the connections are stored.
    biases
        The bias b of each unit. In an integer layer, its magnitude is at most 2**48.
    weight_bits
        The declared width of an integer layer's weights, in two's complement, up to 24. A width
        of 1 means that every weight is -1 or +1. The default is the narrowest width that holds
        the weights. A real layer has none.

    Raises
    ------
    HwmadError
        If the shapes do not match, or a value is not finite or does not fit.
    """

    biases: NDArray[Any]
    weight_bits: int | None
    _stored: Any
    """The weights, dense or sparse as they were given."""

    def __init__(
        self, weights: "ArrayLike | sparray", biases: ArrayLike, weight_bits: int | None = None
    ) -> None:
        matrix: Any = weights if hasattr(weights, "tocsr") else np.asarray(weights)
        biases = np.asarray(biases)
        if matrix.ndim != 2 or 0 in matrix.shape or biases.shape != matrix.shape[:1]:
            raise HwmadError(
                f"a layer needs weights of shape (units, inputs) and a bias for each unit, "
                f"not shapes {matrix.shape} and {biases.shape}"
            )

        is_integer = matrix.dtype.kind in "iu" and biases.dtype.kind in "iu"
        if is_integer and max(int(biases.max()), -int(biases.min())) > MAX_BIAS:
            raise HwmadError(f"a bias is past the limit of ±{MAX_BIAS}: scale the layer down")

        number_type = np.int64 if is_integer else np.float64
        biases = _read_only(biases.astype(number_type))
        if isinstance(matrix, np.ndarray):
            stored = values = _read_only(matrix.astype(number_type))
        else:
            stored = _canonical(matrix.astype(number_type))
            values = stored.data

        if is_integer:
            # The largest unsigned weights wrap round in `stored`, so those are checked as given.
            given = stored if matrix.dtype != np.uint64 else _canonical(matrix.copy())
            weight_bits = _checked_width(given, weight_bits)
        elif not (np.isfinite(values).all() and np.isfinite(biases).all()):
            raise HwmadError("a layer's weights and biases must be finite numbers")

        # The dataclass is frozen, so its attributes can only be set through `object`.
        object.__setattr__(self, "_stored", stored)
        object.__setattr__(self, "biases", biases)
        object.__setattr__(self, "weight_bits", weight_bits)

    @property
    def units(self) -> int:
        """The number of units."""
        return int(self._stored.shape[0])

    @property
    def inputs(self) -> int:
        """The number of inputs."""
        return int(self._stored.shape[1])

    @property
    def is_integer(self) -> bool:
        """Whether the weights and biases are integers."""
        return bool(self.biases.dtype.kind == "i")

    @cached_property
    def connection_count(self) -> int:
        """The number of weights that are not 0."""
        return _count_nonzero(self._stored)

    @property
    def has_negative_zero(self) -> bool:
        """Whether real weights came as a dense array with a -0.0 in it.

        That changes no sum, but a model's id covers the sign, so the model file must keep it.
        """
        if self.is_integer or not isinstance(self._stored, np.ndarray):
            return False
        return bool(np.signbit(self._stored[self._stored == 0]).any())

    @property
    def is_sparse(self) -> bool:
        """Whether the layer has so many zeros that it pays to work on its connections alone."""
        size = self.units * self.inputs
        return size > max(_SMALL_LAYER, _BLAS_SPEEDUP * self.connection_count)

    @cached_property
    def connections(self) -> "csr_array":
        """The weights as a read-only SciPy CSR array, with no zero and each row's inputs rising."""
        return _canonical(self._stored) if isinstance(self._stored, np.ndarray) else self._stored

    @cached_property
    def weights(self) -> NDArray[Any]:
        """The weights as a dense array of shape (units, inputs), which is built on first use.

        It takes 8 bytes for every zero too, so use `connections` or `row` on a large layer.
        """
        return _read_only(_dense(self._stored))

    @cached_property
    def reach(self) -> NDArray[Any]:
        """For each unit, the largest magnitude that `w·x` can have: the sum of every `|w|`."""
        return _read_only(abs(self._stored).sum(axis=1))

    @cached_property
    def fan_ins(self) -> NDArray[Any]:
        """For each unit, the number of its connections."""
        return _read_only(np.diff(self.connections.indptr))

    @cached_property
    def lengths(self) -> NDArray[np.float64]:
        """For each unit, the Euclidean length of its weights."""
        squares = self.connections.astype(np.float64).power(2)
        return _read_only(np.sqrt(squares.sum(axis=1)))

    def row(self, unit: int) -> tuple[NDArray[Any], NDArray[Any]]:
        """List one unit's connections.

        Parameters
        ----------
        unit
            The unit's index, from 0.

        Returns
        -------
        The indices of the inputs that it reads, in rising order, and its weight on each.
        """
        span = slice(self.connections.indptr[unit], self.connections.indptr[unit + 1])
        return self.connections.indices[span], self.connections.data[span]

    def real_matrix(self) -> Any:
        """The weights as doubles, for products with real numbers: sparse if `is_sparse`."""
        return (self.connections if self.is_sparse else _dense(self._stored)).astype(np.float64)

    def sums(self, signals: Signals) -> NDArray[Any]:
        """Compute each unit's sum, before its sign is taken.

        Parameters
        ----------
        signals
            The ±1 inputs x, of shape (rows, inputs).

        Returns
        -------
        `w·x + b`, of shape (rows, units). For an integer layer, it is exact.
        """
        sums: NDArray[Any] = self._products(signals).astype(self.biases.dtype, copy=False)
        sums += self.biases
        return sums

    def signs(self, signals: Signals) -> Signals:
        """Compute each unit's output. It equals `sign(sums(signals))`, and is quicker.

        Parameters
        ----------
        signals
            As for `sums`.

        Returns
        -------
        The ±1 outputs, of shape (rows, units).
        """
        return as_signals(self._products(signals) >= self._thresholds)

    def _products(self, signals: Signals) -> NDArray[Any]:
        """`w·x` for each row of `signals` and each unit, in the number type of `_matrix`."""
        if self.is_sparse:
            # SciPy adds whole rows of the dense operand, so each input's values must be adjacent.
            by_input = np.ascontiguousarray(signals.T, dtype=self._matrix.dtype)
            return np.asarray(self._matrix @ by_input).T
        return np.asarray(signals.astype(self._matrix.dtype) @ self._matrix.T)

    @cached_property
    def _matrix(self) -> Any:
        """The weights in the form that multiplies quickest, and still exactly."""
        largest_sum = self.reach.max()
        if self.is_sparse:
            if not self.is_integer:
                return self.connections
            # The type also holds a threshold, which is at most one past the largest sum.
            return self.connections.astype(np.min_scalar_type(-int(largest_sum) - 2))

        # BLAS multiplies only floats. They add integers exactly: below 2**24 in single
        # precision, and 2**53 in double.
        fits_single = self.is_integer and largest_sum < _FLOAT32_INTEGER_LIMIT
        return _dense(self._stored).astype(np.float32 if fits_single else np.float64)

    @cached_property
    def _thresholds(self) -> NDArray[Any]:
        """The value of `w·x` from which each unit gives +1, in the number type of `_matrix`."""
        if not self.is_integer:
            return -self.biases
        # Any threshold out of reach acts like the first one that is.
        clipped = np.clip(-self.biases, -self.reach, self.reach + 1)
        thresholds: NDArray[Any] = clipped.astype(self._matrix.dtype)
        return thresholds


def _read_only(array: NDArray[Any]) -> NDArray[Any]:
    array.flags.writeable = False
    return array


def _canonical(matrix: Any) -> "csr_array":
    """`matrix` in the form of `Layer.connections`. A sparse one may be changed in place."""
    from scipy.sparse import csr_array

    connections = csr_array(matrix)
    connections.sum_duplicates()
    connections.eliminate_zeros()
    for array in (connections.data, connections.indices, connections.indptr):
        _read_only(array)
    return connections


def _dense(matrix: Any) -> NDArray[Any]:
    return matrix if isinstance(matrix, np.ndarray) else np.asarray(matrix.toarray())


def _count_nonzero(matrix: Any) -> int:
    return int(np.count_nonzero(matrix) if isinstance(matrix, np.ndarray) else matrix.nnz)


def _checked_width(matrix: Any, declared: int | None) -> int:
    """The declared width of the weights if it holds them, or the narrowest if there is none."""
    low, high = int(matrix.min()), int(matrix.max())
    # One bit means ±1, so weights of 0 and -1 take two.
    has_no_zero = _count_nonzero(matrix) == matrix.shape[0] * matrix.shape[1]
    is_bipolar = has_no_zero and low >= -1 and high <= 1
    needed = 1 if is_bipolar else max(2, signed_width(low, high))

    bits = needed if declared is None else declared
    if bits < needed:
        raise HwmadError(
            f"weights from {low} to {high} need {needed} bits, but the layer declares {bits}"
        )
    if bits > MAX_WEIGHT_BITS:
        raise HwmadError(
            f"weights of {bits} bits are past the limit of {MAX_WEIGHT_BITS}: scale them down"
        )
    return bits
