"""Least squares in which blocks of features come and go, by the sweep operator."""

from typing import NamedTuple

import numpy as np

from shapshift.trees.jit import kernel

TARGETS = 2
_RIDGE = 1e-6  # of a feature's own variance; it lets features that say the same be in together


class Sweep(NamedTuple):
    """The targets come first in the matrix, then each block's features."""

    matrix: np.ndarray
    start: np.ndarray  # (blocks + 1,)
    is_in: np.ndarray  # (blocks,)

    @staticmethod
    def of(products: np.ndarray, start: np.ndarray) -> "Sweep":
        matrix, features = products.copy(), np.arange(TARGETS, len(products))
        matrix[features, features] = _ridged(matrix[features, features])
        return Sweep(matrix, start, np.zeros(len(start) - 1, np.bool_))

    def gains(self) -> np.ndarray:
        """`(blocks, 3)`: what a block adds beside the others that are in, to the first target's
        sum of squares, to the targets' sum of products, and to the second's sum of squares."""
        return _gains(self.matrix, self.start, self.is_in)

    def coefficients(self, target: int) -> np.ndarray:
        """By position in the matrix."""
        return np.where(self._swept(), self.matrix[target], 0.0)

    def solved(self, products: np.ndarray) -> np.ndarray:
        """The coefficients for another target, from its products with the features."""
        swept = self._swept()
        return np.where(swept, -self.matrix[:, TARGETS:] @ (products * swept[TARGETS:]), 0.0)

    def toggled(self, block: int) -> "Sweep":
        own, is_in = slice(*self.start[block : block + 2]), self.is_in.copy()
        inverse = np.linalg.inv(self.matrix[own, own])
        scaled = inverse @ self.matrix[own]
        matrix = self.matrix[own].T @ -scaled
        matrix += self.matrix
        matrix[own] = -scaled if is_in[block] else scaled
        matrix[:, own] = matrix[own].T
        matrix[own, own] = -inverse
        is_in[block] = not is_in[block]
        return Sweep(matrix, self.start, is_in)

    def with_blocks(self, wanted: np.ndarray) -> "Sweep":
        sweep = self
        for block in np.flatnonzero(self.is_in != wanted).tolist():
            sweep = sweep.toggled(block)
        return sweep

    def extended(self, products: np.ndarray) -> "Sweep":
        """With one more feature, left out, whose products with the others and itself are given."""
        swept, size = self._swept(), len(self.matrix)
        shared = np.where(swept, products[:-1], 0.0)
        through = self.matrix @ shared
        matrix = np.empty((size + 1, size + 1))
        matrix[:size, :size] = self.matrix
        matrix[size, :size] = matrix[:size, size] = products[:-1] - shared - through
        matrix[size, size] = _ridged(products[-1]) + shared @ through
        return Sweep(matrix, np.append(self.start, size + 1), np.append(self.is_in, False))

    def _swept(self) -> np.ndarray:
        return np.repeat([False, *self.is_in], np.diff(self.start, prepend=0))


def _ridged(variances: np.ndarray) -> np.ndarray:
    return variances * (1 + _RIDGE) + _RIDGE


@kernel
def _gains(matrix: np.ndarray, start: np.ndarray, is_in: np.ndarray) -> np.ndarray:
    """By a Cholesky factorisation of each block, with the targets as two more rows."""
    gains = np.zeros((len(is_in), 3))
    for block in range(len(is_in)):
        first, size = start[block], start[block + 1] - start[block]
        lower, sign = np.zeros((size + TARGETS, size)), -1.0 if is_in[block] else 1.0
        for row in range(size + TARGETS):
            source = matrix[first + row if row < size else row - size]
            for column in range(min(row + 1, size)):
                left = sign * source[first + column]
                for earlier in range(column):
                    left -= lower[row, earlier] * lower[column, earlier]
                if row == column:
                    lower[row, row] = np.sqrt(left) if left > 0 else np.inf
                else:
                    lower[row, column] = left / lower[column, column]
        for column in range(size):
            one, other = lower[size, column], lower[size + 1, column]
            gains[block, 0] += one * one
            gains[block, 1] += one * other
            gains[block, 2] += other * other
    return gains
