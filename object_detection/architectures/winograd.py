"""3 x 3 convolutions (stride 1, SAME) by Winograd's method, which a CPU runs up to twice as fast.

A 4 x 4 tile of the result takes 36 products for each pair of channels, in place of 144. Results
are within about 5e-6 of the largest value, so this is for float32 only.
"""

from __future__ import annotations

import numpy as np

from object_detection.system.runtime import tf

_TILE, _PATCH = 4, 6
_POINTS = (0, 1, -1, 0.5, -2)  # And infinity. These lose the least precision.


def _evaluation(terms: int) -> np.ndarray:
    """Returns the matrix that evaluates a 2-D polynomial at each pair of points."""
    line = np.vstack([np.vander(_POINTS, terms, increasing=True), np.eye(terms)[-1]])
    return np.kron(line, line)


_OF_KERNEL, _OF_TILE = _evaluation(3), _evaluation(_TILE)
_OF_PATCH = np.linalg.inv(_evaluation(_PATCH)).T


def suits(x: tf.Tensor, kernel: tf.Tensor) -> bool:
    """Whether a convolution has enough channels and cells for the transforms to pay."""
    sides = (side or _TILE for side in x.shape.as_list()[1:3])
    return bool(kernel.shape[:2] == (3, 3) and min(kernel.shape[2:]) >= 64 and min(sides) >= _TILE)


def _transform(matrix: np.ndarray, x: tf.Tensor, shape: tf.Tensor | list[int]) -> tf.Tensor:
    rows = tf.reshape(x, [matrix.shape[1], -1])
    return tf.reshape(tf.matmul(matrix.astype(np.float32), rows), shape)


class _Tiling:
    """How maps of one size are cut up. Transformed maps are [36, tiles, channels]."""

    def __init__(self, x: tf.Tensor) -> None:
        size = tf.shape(x)[:3]
        self._excess = tf.pad(-size[1:, None] % _TILE, [[0, 0], [1, 0]])
        self._grid = -(-size // [1, _TILE, _TILE])
        self._single = x.shape.as_list()[1:3] == [_TILE, _TILE]

    def tiles(self, x: tf.Tensor, matrix: np.ndarray = _OF_TILE) -> tf.Tensor:
        tiles = tf.space_to_batch_nd(x, [_TILE, _TILE], self._excess)
        return _transform(matrix, tiles, [_PATCH**2, -1, int(x.shape[3])])

    def patches(self, x: tf.Tensor) -> tf.Tensor:
        """Cuts maps into tiles with a border of one."""
        if self._single:  # The border is all zeros.
            inner = _OF_PATCH.reshape(-1, _PATCH, _PATCH)[:, 1:-1, 1:-1]
            return self.tiles(x, inner.reshape(-1, _TILE**2))
        depth, x = int(x.shape[3]), tf.pad(x, tf.pad(self._excess + 1, [[1, 1], [0, 0]]))
        numbers = tf.reshape(tf.range(tf.size(x) // depth), tf.shape(x) // [1, 1, 1, depth])
        sizes, strides = [1, _PATCH, _PATCH, 1], [1, _TILE, _TILE, 1]
        numbers = tf.image.extract_patches(numbers, sizes, strides, [1] * 4, "VALID")
        rows = tf.gather(tf.reshape(x, [-1, depth]), tf.transpose(numbers, [3, 0, 1, 2]))
        return _transform(_OF_PATCH, rows, [_PATCH**2, -1, depth])

    def joined(self, x: tf.Tensor) -> tf.Tensor:
        shape = tf.concat([self._grid * [_TILE**2, 1, 1], [int(x.shape[2])]], 0)
        return tf.batch_to_space_nd(_transform(_OF_TILE.T, x, shape), [_TILE] * 2, self._excess)


def convolve(x: tf.Tensor, kernel: tf.Tensor) -> tf.Tensor:
    tiling, kernels = _Tiling(x), _transform(_OF_KERNEL, kernel, [_PATCH**2, *kernel.shape[2:]])
    result = tiling.joined(tf.matmul(tiling.patches(x), kernels))
    result.set_shape([*x.shape[:3], kernel.shape[3]])
    return result


def gradients(x: tf.Tensor, kernel: tf.Tensor, gradient: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
    """Returns the gradients for x and for the kernel, both from the gradient's patches."""
    tiling, turned = _Tiling(x), _OF_KERNEL[:, ::-1]
    patches = tiling.patches(gradient)
    kernels = _transform(turned, kernel, [_PATCH**2, *kernel.shape[2:]])
    for_x = tiling.joined(tf.matmul(patches, kernels, transpose_b=True))
    for_x.set_shape(x.shape)
    products = tf.matmul(tiling.tiles(x), patches, transpose_a=True)
    return for_x, _transform(turned.T, products, kernel.shape)
