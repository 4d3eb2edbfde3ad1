"""The *views* of an image: copies that are shifted and distorted a little, to learn from."""

import numpy as np

from hwmad.learning.margin.kernel_types import Array

_VIEWS = 512
_SHIFT = 0.6
"""The standard deviation of an image's shift along each axis, in pixels."""
_DISTORTION = 0.07
"""The standard deviation of its stretch and shear along each axis, as a share of its size."""


def view_sources(image: tuple[int, ...]) -> Array:
    """For each view and pixel of an `image`, the pixel that it shows, or -1 for the background.

    A view is a small random affine map, rounded to whole pixels. View 0 is the image as it is.
    """
    random = np.random.default_rng(0)
    distortions = random.normal(0, _DISTORTION, (_VIEWS, 2, 2))
    shifts = random.normal(0, _SHIFT, (_VIEWS, 2, 1))
    distortions[0] = shifts[0] = 0

    # A coordinate moves by a share of the image's size along its own axis, so that a long, thin
    # image stays in its frame.
    size = np.array(image)[:, None]
    places = np.indices(image).reshape(2, -1)
    from_centre = (places + 0.5) / size - 0.5
    moves = size * (distortions @ from_centre) + shifts
    moved = places + np.rint(moves).astype(np.int64)

    is_inside = ((moved >= 0) & (moved < size)).all(axis=1)
    pixels = np.ravel_multi_index((moved[:, 0], moved[:, 1]), image, mode="clip")
    return np.where(is_inside, pixels, -1)
